"""The package, the conda recipe, the environment files and the set-up agree with each other.

`make check-package` installs and runs the package itself.
"""

import os
import re
import shutil
import subprocess
import warnings
from argparse import ArgumentTypeError

import pytest
import yaml
from packaging.requirements import Requirement

from tools import environment_files
from tools.environment_files import PROJECT, RELEASES, ROOT

RANGES = {need.name: need.specifier for need in map(Requirement, PROJECT["dependencies"])}
CONDA_NAMES = {"edlib": "python-edlib", "isal": "python-isal"}

# What the released linux-64 environments of rachis-qiime2 hold.
PINS = {
    "2026.4": (ROOT / "tools" / "distribution-2026.4.txt").read_text(),
    "2026.10": "decorator==5.3.1 isal==1.9.0 jinja2==3.1.6 numba==0.68.1 numpy==2.4.2 "
    "pandas==2.3.3 plotly==6.9.0 psutil==7.2.2 scikit-learn==1.7.1 scipy==1.17.1 "
    "threadpoolctl==3.7.0 tqdm==4.67.3",
}


@pytest.mark.parametrize("release", RELEASES)
def test_installing_changes_nothing_in_a_distribution(release):
    pins = dict(re.findall(r"(\S+)==(\S+)", PINS[release]))
    shared = RANGES.keys() & pins.keys()
    assert "numpy" in shared
    assert [name for name in shared if pins[name] not in RANGES[name]] == []


def environment(folder, release):
    return yaml.safe_load((folder / f"q2-kmer-embed-rachis-qiime2-{release}.yml").read_text())


@pytest.mark.parametrize("release", RELEASES)
def test_environment_files_from_a_url_have_the_form_that_the_library_expects(release, tmp_path):
    url = environment_files.repository_url("git+https://example.org/lab/plugin.git@v1")
    environment_files.write(tmp_path, url)
    written = environment(tmp_path, release)
    assert list(written) == ["channels", "dependencies"]
    assert written["channels"][0].endswith(f"/{release}/qiime2/released")
    distribution, *extras, pip, from_pip = written["dependencies"]
    assert (distribution, pip) == ("rachis-qiime2", "pip")
    assert extras and set(extras) <= set(PROJECT["dependencies"])
    (plugin,) = map(Requirement, from_pip["pip"])
    assert plugin.name == "q2-kmer-embed"
    assert plugin.url == "git+https://example.org/lab/plugin.git@v1"

    committed = environment(ROOT / "environment-files", release)
    committed["dependencies"][-1] = from_pip
    assert committed == written, "Run `make environment-files`."


def test_an_address_that_pip_cannot_clone_is_refused():
    with pytest.raises(ArgumentTypeError, match="must begin with https://"):
        environment_files.repository_url("git@example.org:lab/plugin.git")


def test_the_recipe_needs_what_the_package_needs():
    recipe = re.sub(r"{%.*%}|{{.*?}}", "", (ROOT / "recipe" / "meta.yaml").read_text())
    needs = dict(need.split() for need in yaml.safe_load(recipe)["requirements"]["run"])
    del needs["rachis"], needs["q2-types"]
    assert needs.pop("python") == PROJECT["requires-python"]
    assert needs == {CONDA_NAMES.get(name, name): str(spec) for name, spec in RANGES.items()}


def test_without_conda_the_set_up_prints_the_command_to_run(tmp_path):
    for program in ("bash", "cat", "cksum", "dirname", "ls", "sed", "sort", "tail"):
        (tmp_path / program).symlink_to(shutil.which(program))
    attempt = subprocess.run(
        [ROOT / "tools" / "with-qiime", "true"],
        env={"PATH": os.fspath(tmp_path), "ENVIRONMENTS": os.fspath(tmp_path / "environments")},
        capture_output=True,
        text=True,
    )
    assert attempt.returncode == 1
    assert "micromamba, mamba or conda" in attempt.stderr
    assert attempt.stderr.endswith(f"q2-kmer-embed-rachis-qiime2-{RELEASES[-1]}.yml\n")


@pytest.mark.parametrize("category", [DeprecationWarning, FutureWarning])
def test_a_deprecation_in_our_own_code_is_an_error(category):
    with pytest.raises(category):
        warnings.warn_explicit("old", category, "any.py", 1, module="q2_kmer_embed.models.any")
