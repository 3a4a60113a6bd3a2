"""Representations: the features of sequences and samples."""
