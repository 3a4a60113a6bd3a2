"""K-mer embeddings, pseudo-OTUs, ICO features and sample classification for QIIME 2."""

__version__ = "0.1.0"
