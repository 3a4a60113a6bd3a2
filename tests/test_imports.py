"""Imports run one way, and loading the plugin stays cheap."""

import ast
import json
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


LOAD = """
import json, sys
import gensim.models, q2_types.plugin_setup
before = set(sys.modules)
import q2_kmer_embed.plugin.plugin_setup
print(json.dumps(sorted(set(sys.modules) - before)))
"""


def test_loading_the_plugin_adds_only_gensim_to_the_libraries_of_qiime():
    """QIIME 2 loads every plugin for every command. It needs gensim's class to offer that view."""
    output = subprocess.run([sys.executable, "-c", LOAD], capture_output=True, check=True).stdout
    added = {name.split(".")[0] for name in json.loads(output)}
    assert "q2_kmer_embed" in added
    assert added - sys.stdlib_module_names - FRAMEWORK <= {"q2_kmer_embed", "decorator"}
