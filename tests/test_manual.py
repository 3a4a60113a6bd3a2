"""The manual is true: its tutorial runs, its reference is current, and its links lead somewhere."""

import re
import runpy
import shlex
import subprocess
import sys
from importlib.metadata import entry_points
from pathlib import Path

import pandas as pd
import rachis

ROOT = Path(__file__).parents[1]


def test_the_tutorial_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    # The command line keeps its list of actions here, and a stale one would hide a change.
    monkeypatch.setenv("CONDA_PREFIX", str(tmp_path))
    # Calling the `qiime` command in this process spares a start-up for each line.
    qiime = next(iter(entry_points(group="console_scripts", name="qiime"))).load()

    page = (ROOT / "docs" / "tutorial.md").read_text("utf-8")
    names = {}
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
        if language == "python":
            exec(code, names)
            continue
        for command in code.replace("\\\n", "").splitlines():
            if command.startswith("qiime "):
                assert not qiime.main(shlex.split(command)[1:], standalone_mode=False), command
            else:
                subprocess.run(command, shell=True, check=True)

    for name in ("", "meta/", "lasso/", "dectico/"):
        held_out = rachis.Artifact.load(f"{name}predictions.qza").view(pd.DataFrame)
        assert len(held_out) == (12 if name == "meta/" else 16)
        assert (held_out["prediction"] == held_out["truth"]).mean() >= 0.75, name
    sites = rachis.Metadata.load("data/metadata.tsv").to_dataframe()["body-site"]
    for name in ("new-predictions.qza", "cohort/predictions.qza", "lasso-predictions.qza"):
        predicted = rachis.Artifact.load(name).view(pd.DataFrame)["prediction"]
        assert (predicted == sites[predicted.index]).mean() >= 0.75, name


def test_the_reference_is_current():
    reference = runpy.run_path(str(ROOT / "tools" / "reference.py"))
    assert reference["PAGE"].read_text("utf-8") == reference["page"](), "Run `make reference`."


def test_links_between_pages_lead_to_files():
    links = [
        (page, target)
        for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    ]
    assert links
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
