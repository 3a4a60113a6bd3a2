"""Make `qiime2` another name for `rachis`, as it is in the conda distributions but not on PyPI.

The 2024.5 plugins and command line import that name. tools/with-qiime installs this as `qiime2.py`.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec

import rachis


class Alias:
    """Resolves `qiime2.x` to the very module `rachis.x`, so that no class is defined twice."""

    def find_spec(self, name, path=None, target=None):
        return ModuleSpec(name, self) if name.startswith("qiime2.") else None

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        sys.modules[module.__name__] = import_module(module.__name__.replace("qiime2", "rachis", 1))


sys.meta_path.insert(0, Alias())
sys.modules["qiime2"] = rachis
