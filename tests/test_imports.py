"""Imports run one way, and loading the plugin stays cheap."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

import q2_kmer_embed

PACKAGE = Path(q2_kmer_embed.__file__).parent
LAYERS = [
    *("support", "sequences", "skipgram", "atlas", "representations", "models", "evaluation"),
    *("explanation", "ordination", "reports", "plugin"),
]
FRAMEWORK = {"qiime2", "rachis", "q2_types", "q2templates", "q2cli"}


def imported_names(source, package):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def forbidden_imports(source, package):
    layer = package.split(".")[1]
    above = LAYERS[LAYERS.index(layer) + 1 :]
    for name in imported_names(source, package):
        top, second, *_ = [*name.split("."), ""]
        if (
            (top == "q2_kmer_embed" and second in above)
            or (top in FRAMEWORK and layer != "plugin")
            # Its private modules move between releases.
            or (top == "q2_types" and "._" in name)
            # Postponed annotations hide the view types from the framework.
            or name == "__future__.annotations"
        ):
            yield name


def test_imports_run_one_way():
    modules = [path.relative_to(PACKAGE.parent) for path in PACKAGE.glob("*/**/*.py")]
    assert {path.parts[1] for path in modules} == set(LAYERS)
    faults = [
        f"{path} imports {name}"
        for path in modules
        for name in forbidden_imports(
            (PACKAGE.parent / path).read_text("utf-8"), ".".join(path.parent.parts)
        )
    ]
    assert faults == []


@pytest.mark.parametrize(
    "source",
    [
        "from ..models.folds import split",
        "from .. import reports",
        "def f():\n    import q2_kmer_embed.plugin.types",
        "import qiime2",
        "from __future__ import annotations",
    ],
)
def test_a_wrong_import_is_noticed(source):
    assert list(forbidden_imports(source, "q2_kmer_embed.representations"))


def modules_added(before, after):
    """The modules that the code `after` imports in a new process, once `before` has run."""
    lines = [before, "import sys", "known = set(sys.modules)", after]
    script = "\n".join([*lines, "print(*set(sys.modules) - known)"])
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, check=True, text=True
    )
    return set(done.stdout.split())


def libraries(modules):
    return {name.split(".")[0] for name in modules} - sys.stdlib_module_names


def test_loading_the_plugin_adds_only_the_classes_of_its_views():
    """QIIME 2 loads every plugin for every command, and needs a class to offer it as a view."""
    added = modules_added(
        "import gensim.models, q2_types.plugin_setup, sklearn.base, sklearn.utils.multiclass",
        "import q2_kmer_embed.plugin.plugin_setup",
    )
    assert libraries(added) - FRAMEWORK - {"decorator"} == {"q2_kmer_embed"}


def test_the_public_names_need_no_qiime():
    added = libraries(modules_added("", "from q2_kmer_embed import *"))
    assert "sklearn" in added
    assert not added & {*FRAMEWORK, "plotly"}


def test_the_package_itself_imports_nothing():
    assert libraries(modules_added("", "import q2_kmer_embed")) == {"q2_kmer_embed"}
