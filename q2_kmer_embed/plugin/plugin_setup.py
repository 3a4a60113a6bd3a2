"""The entry point. Importing a module of actions registers its actions and types.

QIIME 2 imports this for every command, so the modules reached from here import numba, gensim,
scikit-learn and plotly only inside their functions.
"""

import pkgutil
from importlib import import_module

from . import actions
from .registry import plugin

__all__ = ["plugin"]

for module in pkgutil.iter_modules(actions.__path__):
    import_module(f"{actions.__name__}.{module.name}")
