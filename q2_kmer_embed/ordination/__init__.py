"""Distances and maps."""
