"""Stored formats and their views, one module for each family of types."""
