"""Classifiers, their validation and the attribution of their predictions."""
