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
    - setuptools >=64
  run:
    - python >=3.12
    - qiime2 >=2022.11
    - q2-types >=2022.11
    - decorator >=5.1
    - gensim >=4.3
    - h5py >=3.7
    - jinja2 >=3.1
    - numba >=0.59
    - numpy >=1.24
    - pandas >=1.5
    - plotly >=5.24
    - psutil >=5.9
    - python-edlib >=1.3
    - python-isal >=1.6
    - scikit-learn >=1.2
    - scipy >=1.10
    - threadpoolctl >=3.1
    - tqdm >=4.60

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
    - q2_kmer_embed/example_data/README.md
  summary: QIIME 2 plugin for k-mer embeddings, pseudo-OTUs, ICO features and sample classification
