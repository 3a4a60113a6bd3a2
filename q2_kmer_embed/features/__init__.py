"""Numeric features of sequences and samples."""
