# Written by `make environment-files`.
channels:
- https://packages.qiime2.org/qiime2/2026.10/qiime2/released
- conda-forge
- bioconda
dependencies:
- rachis-qiime2
- gensim>=4.4
- plotly>=6.9
- pip
- pip:
  - ..
