{% set source = load_file_regex(load_file="q2_kmer_embed/__init__.py", regex_pattern='__version__ = "(.+)"') %}

package:
  name: q2-kmer-embed
  version: {{ source[1] }}

source:
  # The last commit, so that venvs and outputs in the checkout stay out of the build.
  git_url: ..

build:
  noarch: python
  script: {{ PYTHON }} -m pip install --no-deps --no-build-isolation .

requirements:
  host:
    - python >=3.12
    - pip
    - setuptools >=80
  run:
    - python >=3.12
    - rachis >=2026.4
    - q2-types >=2026.4
    - biom-format >=2.1.17
    - decorator >=5.2.1
    - dnaio >=1.2.2
    - gensim >=4.4
    - h5py >=3.15
    - jinja2 >=3.1.6
    - joblib >=1.5.3
    - numba >=0.65
    - numpy >=2.4.2
    - pandas >=2.3.3
    - plotly >=6.9
    - psutil >=7.2.2
    - python-edlib >=1.3.9
    - python-isal >=1.8
    - scikit-learn >=1.7.1
    - scipy >=1.17.1
    - threadpoolctl >=3.6
    - tqdm >=4.67.3
    - xopen >=2.0.2

test:
  requires:
    - pytest
  imports:
    - q2_kmer_embed.plugin.plugin_setup
  source_files:
    - tests/test_examples.py
  commands:
    - python -m pytest tests/test_examples.py

about:
  license: BSD-3-Clause AND CC-BY-SA-3.0
  license_file:
    - LICENSE
    - q2_kmer_embed/atlas/greengenes/LICENSE.md
    - q2_kmer_embed/example_data/README.md
    - q2_kmer_embed/skipgram/greengenes/LICENSE.md
  summary: QIIME 2 plugin for k-mer embeddings, pseudo-OTUs, ICO features and sample classification
