"""The entry point. Importing a module of formats or actions registers what it holds.

QIIME 2 imports this for every command, so the modules reached from here import numba, gensim,
scikit-learn and plotly only inside their functions.
"""

import pkgutil
from importlib import import_module

from . import actions, formats
from .registry import plugin

__all__ = ["plugin"]

for package in (formats, actions):
    for module in pkgutil.iter_modules(package.__path__):
        import_module(f"{package.__name__}.{module.name}")
