"""Write environment-files/: `make environment-files URL=https://HOST/OWNER/REPOSITORY.git`.

The QIIME 2 Library installs a file by its URL, so the file must name the repository. Without a
URL, the files install the clone that they lie in.
"""

import argparse
import tomllib
from pathlib import Path
from urllib.parse import urlsplit

import yaml
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
RELEASES = ("2026.4", "2026.10")
# The distributions lack these, and conda has them ready built.
FROM_CONDA = ("gensim", "plotly")


def environment(release, url):
    added = [need for need in PROJECT["dependencies"] if Requirement(need).name in FROM_CONDA]
    # conda runs pip in the folder of the file, so `..` is the clone.
    plugin = f"{PROJECT['name']}@git+{url}" if url else ".."
    return {
        "channels": [
            f"https://packages.qiime2.org/qiime2/{release}/qiime2/released",
            "conda-forge",
            "bioconda",
        ],
        "dependencies": ["rachis-qiime2", *added, "pip", {"pip": [plugin]}],
    }


def write(folder, url=None):
    for release in RELEASES:
        text = yaml.safe_dump(environment(release, url), sort_keys=False)
        path = folder / f"{PROJECT['name']}-rachis-qiime2-{release}.yml"
        path.write_text(f"# Written by `make environment-files`.\n{text}", "utf-8")


def repository_url(text):
    url = text.removeprefix("git+")
    if urlsplit(url).scheme not in ("https", "ssh", "file"):
        raise argparse.ArgumentTypeError(f"{text} must begin with https://, ssh:// or file://")
    return url


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", nargs="?", type=repository_url, help="may end in @TAG")
    write(ROOT / "environment-files", parser.parse_args().url)
