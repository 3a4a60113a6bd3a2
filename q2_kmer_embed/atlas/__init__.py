"""Whole reference genes, their k-mer index, and the placement of sequences on them."""
