"""The package, the conda recipe and the environment files agree with each other.

`make check-package` installs and runs the package itself.
"""

import re
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement

tomllib = pytest.importorskip("tomllib")

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
RANGES = {need.name: need.specifier for need in map(Requirement, PROJECT["dependencies"])}
CONDA_NAMES = {"edlib": "python-edlib", "isal": "python-isal"}

# What the released linux-64 environments of rachis-qiime2 hold.
PINS = {
    "2026.4": "decorator=5.2.1 isal=1.8.0 jinja2=3.1.6 numba=0.65.0 numpy=2.4.2 "
    "pandas=2.3.3 psutil=7.2.2 scikit-learn=1.7.1 scipy=1.17.1 threadpoolctl=3.6.0 tqdm=4.67.3",
    "2026.10": "decorator=5.3.1 isal=1.9.0 jinja2=3.1.6 numba=0.68.1 numpy=2.4.2 "
    "pandas=2.3.3 plotly=6.9.0 psutil=7.2.2 scikit-learn=1.7.1 scipy=1.17.1 threadpoolctl=3.7.0 "
    "tqdm=4.67.3",
}


@pytest.mark.parametrize("epoch", PINS)
def test_installing_changes_nothing_in_a_distribution(epoch):
    pins = dict(pin.split("=") for pin in PINS[epoch].split())
    assert [name for name, version in pins.items() if version not in RANGES[name]] == []


@pytest.mark.parametrize("epoch", PINS)
def test_environment_files_have_the_form_that_the_library_expects(epoch):
    path = ROOT / "environment-files" / f"q2-kmer-embed-rachis-qiime2-{epoch}.yml"
    environment = yaml.safe_load(path.read_text())
    assert list(environment) == ["channels", "dependencies"]
    assert environment["channels"][0].endswith(f"/{epoch}/qiime2/released")
    distribution, *extras, pip, _ = environment["dependencies"]
    assert (distribution, pip) == ("rachis-qiime2", "pip")
    assert set(extras) <= set(PROJECT["dependencies"])


def test_the_recipe_needs_what_the_package_needs():
    recipe = re.sub(r"{%.*%}|{{.*?}}", "", (ROOT / "recipe" / "meta.yaml").read_text())
    needs = dict(need.split() for need in yaml.safe_load(recipe)["requirements"]["run"])
    del needs["qiime2"], needs["q2-types"]
    assert needs.pop("python") == PROJECT["requires-python"]
    assert needs == {CONDA_NAMES.get(name, name): str(spec) for name, spec in RANGES.items()}
