"""What shared machines ask for: read-only installs, commands that start together, and parsl."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import biom
import pandas as pd
import pytest
from rachis.plugins import kmer_embed
from rachis.sdk import parallel_config

import q2_kmer_embed
from q2_kmer_embed.plugin.examples import READS

ROOT = Path(__file__).parents[1]

COUNT = """
import biom
from rachis.plugins import kmer_embed
from q2_kmer_embed.plugin import examples
table = kmer_embed.actions.count_kmers(examples.READS.make(), kmer_size=4).kmer_table
print(examples.__file__)
print(table.view(biom.Table).sum("observation").tolist())
"""


def copy_of_the_package(folder):
    shutil.copytree(
        Path(q2_kmer_embed.__file__).parent,
        folder / "q2_kmer_embed",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    (folder / "home").mkdir()
    return folder


def start_counting(folder, launcher=()):
    """Start a job that uses the package and the home directory in this folder."""
    kept = {key: value for key, value in os.environ.items() if not key.startswith(("NUMBA", "XDG"))}
    return subprocess.Popen(
        [*launcher, sys.executable, "-c", COUNT],
        cwd=folder,
        env={**kept, "HOME": str(folder / "home")},
        stdout=subprocess.PIPE,
        text=True,
    )


def assert_counts_right(job, folder):
    output, _ = job.communicate()
    assert job.returncode == 0
    source, counts = output.splitlines()
    assert folder in Path(source).parents
    expected = kmer_embed.actions.count_kmers(READS.make(), kmer_size=4).kmer_table
    assert counts == str(expected.view(biom.Table).sum("observation").tolist())


def test_works_where_the_install_and_the_home_directory_are_read_only(tmp_path):
    # Root ignores permissions until it gives up that privilege.
    launcher = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if launcher and not shutil.which("setpriv"):
        pytest.skip("root needs setpriv to be held to permissions")
    folder = copy_of_the_package(tmp_path)
    before = sorted(folder.rglob("*"))
    subprocess.run(["chmod", "-R", "a-w", folder], check=True)
    try:
        assert_counts_right(start_counting(folder, launcher), folder)
    finally:
        subprocess.run(["chmod", "-R", "u+w", folder], check=True)
    assert sorted(folder.rglob("*")) == before


def test_commands_that_start_together_share_one_empty_kernel_cache(tmp_path):
    folder = copy_of_the_package(tmp_path)
    for job in [start_counting(folder) for _ in range(2)]:
        assert_counts_right(job, folder)
    kernels = {path: path.stat().st_mtime_ns for path in folder.rglob("*.nbc")}
    assert kernels

    assert_counts_right(start_counting(folder), folder)
    assert {path: path.stat().st_mtime_ns for path in folder.rglob("*.nbc")} == kernels


def documented_config(heading):
    """The parsl configuration under this heading of the manual."""
    page = (ROOT / "docs" / "clusters.md").read_text("utf-8")
    text = page.split(f"# {heading}\n")[1].split("```toml\n")[1].split("```")[0]
    settings = tomllib.loads(text)
    for executor in settings["parsl"]["executors"]:
        # Without an address, parsl asks other hosts for this machine's.
        executor["address"] = "127.0.0.1"
    config, _ = parallel_config.load_config_from_dict(settings)
    return parallel_config.ParallelConfig(config)


def test_parsl_accepts_the_slurm_configuration():
    (executor,) = documented_config("On Slurm").parallel_config.executors
    assert type(executor.provider).__name__ == "SlurmProvider"


def test_shards_in_worker_processes_equal_a_single_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # parsl starts its workers by name.
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    profile = kmer_embed.actions.profile_reads
    with documented_config("On one machine"):
        spread = profile.parallel(READS.make(), n_shards=3)._result()
    single = profile(READS.make(), n_shards=1)

    assert list(tmp_path.glob("runinfo/*/default/*/*/worker_*.log"))
    for ours, expected in zip(spread, single, strict=True):
        pd.testing.assert_frame_equal(ours.view(pd.DataFrame), expected.view(pd.DataFrame))
