channels:
  - https://packages.qiime2.org/qiime2/2026.4/qiime2/released
  - conda-forge
  - bioconda
dependencies:
  - rachis-qiime2
  - gensim>=4.3
  - plotly>=5.24
  - pip
  - pip:
      # conda runs pip in this file's folder, so this is the checkout.
      - ..
