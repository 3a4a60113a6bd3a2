"""K-mer embeddings, and models of microbiome samples that hold across protocols.

The names here work without QIIME 2, and each is imported when it is first used.
"""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

_MODULES = {
    "SampleClassifier": "models.estimators",
    "SampleRegressor": "models.estimators",
    "Settings": "models.settings",
    "KmerCounts": "models.transformers",
    "SampleEmbedding": "models.transformers",
    "PseudoOtus": "models.transformers",
    "Ico": "models.transformers",
    "Lasso": "models.lasso.estimator",
    "DectICO": "models.dectico.estimator",
    "read_table": "sequences.readers",
    "read_reads": "sequences.readers",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
