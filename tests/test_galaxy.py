"""The real q2galaxy makes a tool of every action, and each tool passes the test that it carries.

These run where q2galaxy is installed; tests/test_signatures.py holds the rules that always run.
"""

import json
import os
import re
import subprocess
import sys
import zipfile
from xml.etree import ElementTree

import pytest
from rachis.sdk import PluginManager

q2galaxy = pytest.importorskip("q2galaxy.__main__")

ACTIONS = list(PluginManager().plugins["kmer-embed"].actions)


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    folder = tmp_path_factory.mktemp("galaxy")
    (folder / "conda-meta").mkdir()
    subprocess.run(
        [sys.executable, "-m", "q2galaxy", "template", "plugin", "kmer_embed", folder],
        env={**os.environ, "CONDA_PREFIX": str(folder)},
        check=True,
    )
    return folder / "suite_qiime2__kmer_embed"


def tool_path(suite, action):
    return suite / f"qiime2__kmer_embed__{action}.xml"


@pytest.mark.parametrize("action", ACTIONS)
def test_every_field_is_implemented_and_accepts_its_default(suite, action):
    assert "NOT YET IMPLEMENTED" not in tool_path(suite, action).read_text()
    for field in ElementTree.parse(tool_path(suite, action)).iterfind("inputs//param[@value]"):
        if field.get("type") in ("integer", "float") and field.get("value"):
            low, high = float(field.get("min", "-inf")), float(field.get("max", "inf"))
            assert low <= float(field.get("value")) <= high, field.get("name")


@pytest.mark.parametrize("action", ACTIONS)
def test_tool_passes_the_linter(suite, action):
    lint = pytest.importorskip("galaxy.tool_util.lint")
    from galaxy.tool_util.parser import get_tool_source

    call_the_internet = ["BioToolsValid", "EDAMTermsValid"]
    # q2galaxy's own markup fails these: its filter on types, and its names that start with `_`.
    q2galaxys_own = [
        "InputsDataOptionsFilterAttribFiltersType",
        "InputsDataOptionsFiltersRef",
        "TestsCaseValidation",
    ]
    found = lint.get_lint_context_for_tool_source(
        get_tool_source(str(tool_path(suite, action))), skip_types=call_the_internet + q2galaxys_own
    )
    assert [str(message) for message in found.error_messages + found.warn_messages] == []


def field_value(field, text, data):
    """What Galaxy sends for a field that holds this text, or its default if that is None."""
    kind = field.get("type")
    if kind == "data":
        files = [str(data / name) for name in text.split(",")] if text else [None]
        paths = [{"source_path": file, "staging_path": file} for file in files]
        return paths if field.get("multiple") else paths[0]
    if kind == "data_column":
        return [text]
    if kind == "boolean":
        return text == field.get("truevalue") if text else field.get("checked") == "true"
    if kind == "select":
        return text or field.find("option[@selected]").get("value")
    text = text or field.get("value")
    return {"integer": int, "float": float}.get(kind, str)(text) if text else None


def fill_in(form, test, data):
    """The JSON that Galaxy hands to a tool once its form holds the values of a tool test."""
    values = {}
    for field in form:
        name = field.get("name")
        given = test.findall(f"*[@name='{name}']")
        if field.tag == "param":
            values[name] = field_value(field, given[0].get("value") if given else None, data)
        elif field.tag == "repeat":
            values[name] = [fill_in(field, entry, data) for entry in given]
        elif field.tag == "section":
            values[name] = fill_in(field, test, data)
        elif field.tag == "conditional":
            inner = given[0] if given else test
            values[name] = fill_in(field.findall("param"), inner, data)
            (choice,) = values[name].values()
            branch = field.find(f"when[@value='{choice}']")
            values[name] |= fill_in(branch, inner, data)
    return values


@pytest.mark.parametrize("action", ACTIONS)
def test_tool_passes_its_own_tests(suite, action, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tool = ElementTree.parse(tool_path(suite, action))
    assert tool.findall("tests/test")
    for test in tool.findall("tests/test"):
        inputs = fill_in(tool.find("inputs"), test, suite / "test-data")
        (tmp_path / "inputs.json").write_text(json.dumps(inputs))
        q2galaxy.root.main(["run", "kmer_embed", action, "inputs.json"], standalone_mode=False)
        for output in test.findall("output"):
            (member,) = output.findall("assert_contents/has_archive_member")
            with zipfile.ZipFile(f"{output.get('name')}.{output.get('ftype')}") as archive:
                (name,) = filter(re.compile(member.get("path")).fullmatch, archive.namelist())
                lines = archive.read(name).decode().splitlines()
            # Galaxy's has_line_matching wants the whole line.
            assert any(map(re.compile(member[0].get("expression")).fullmatch, lines)), name
