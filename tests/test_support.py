"""Threads, memory limits and stored records."""

import json
import os
import resource
import runpy
import threading
from contextlib import contextmanager
from dataclasses import dataclass

import joblib
import numba
import numpy as np
import pandas as pd
import pytest

from q2_kmer_embed.sequences.reading import split_by_sample
from q2_kmer_embed.support import memory, storage
from q2_kmer_embed.support.threads import checkpoint, thread_count, thread_map


def test_threads_keep_the_order():
    assert list(thread_map(lambda x: x * x, range(50), 3)) == [x * x for x in range(50)]


def test_an_interrupt_stops_the_other_tasks():
    started, pause, finished = threading.Event(), threading.Event(), []

    def task(number):
        if not number:
            started.wait(10)
            raise KeyboardInterrupt
        started.set()
        for _ in range(2000):
            pause.wait(0.005)
            checkpoint()
        finished.append(number)

    with pytest.raises(KeyboardInterrupt):
        list(thread_map(task, range(4), 2))
    assert not finished


@pytest.mark.parametrize(
    ("membership", "file"),
    [("0::/job/step", "job/memory.max"), ("3:memory:/job", "memory/job/memory.limit_in_bytes")],
)
def test_a_containers_limit_is_heeded(tmp_path, monkeypatch, membership, file):
    (tmp_path / "cgroup").write_text(f"2:cpu:/other\n{membership}\n")
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text("3000000000\n")
    (tmp_path / "memory.max").write_text("max\n")
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    memory.require_memory(1e6, "A small job", "")
    with pytest.raises(ValueError, match=r"This would need about 3\.0 GB .* Lower k\."):
        memory.require_memory(3e9, "This", "Lower k.")


@dataclass(frozen=True)
class Part:
    values: np.ndarray


@dataclass(frozen=True)
class Whole:
    parts: tuple[Part, ...]
    table: pd.DataFrame
    notes: dict[str, str]


@pytest.fixture
def saved(tmp_path, rng):
    ids = ["001", "NA", "é", 'a"\tb', "1e5", "x\ny"]
    table = pd.DataFrame(
        {"text": ids[::-1], "real": rng.normal(size=6), "whole": range(6), "flag": True},
        pd.Index(ids, name="id"),
    )
    record = Whole((Part(rng.normal(size=(3, 4))),), table, {"$array": "../x", "ü": "=1"})
    storage.save(record, tmp_path)
    return record


def test_a_record_comes_back_as_it_was(tmp_path, saved):
    loaded = storage.load(Whole, tmp_path)
    np.testing.assert_array_equal(loaded.parts[0].values, saved.parts[0].values)
    pd.testing.assert_frame_equal(loaded.table, saved.table, check_exact=True)
    assert loaded.notes == saved.notes


def test_any_damage_to_a_data_file_is_named(tmp_path, saved, rng):
    for path in [tmp_path / "parts.0.values.npy", tmp_path / "table.tsv"]:
        intact = path.read_bytes()
        for at in rng.integers(0, len(intact), 20):
            for damaged in (intact[:at], intact[:at] + bytes([intact[at] ^ 1]) + intact[at + 1 :]):
                path.write_bytes(damaged)
                with pytest.raises(ValueError, match=f"{path.name} fails its checksum"):
                    storage.load(Whole, tmp_path)
        path.write_bytes(intact)
    path.unlink()
    with pytest.raises(ValueError, match=r"table\.tsv is missing"):
        storage.load(Whole, tmp_path)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text[:-9], "is not JSON"),
        (lambda text: json.dumps({**json.loads(text), "format_version": 99}), "Upgrade the plugin"),
        (lambda text: text.replace('"Part"', '"Popen"'), "a Popen where a Part belongs"),
        (lambda text: text.replace('"notes"', '"other"'), "does not fit its files"),
    ],
)
def test_a_bad_manifest_is_named(tmp_path, saved, edit, message):
    manifest = tmp_path / storage.MANIFEST
    manifest.write_text(edit(manifest.read_text()))
    with pytest.raises(ValueError, match=message):
        storage.load(Whole, tmp_path)


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, 16),
        ({"SLURM_CPUS_PER_TASK": "4", "SLURM_CPUS_ON_NODE": "8"}, 4),
        ({"SLURM_CPUS_ON_NODE": "64"}, 16),
        ({"NSLOTS": "3", "NCPUS": ""}, 3),
    ],
)
def test_all_cores_are_the_jobs_share(monkeypatch, variables, expected):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 16)
    monkeypatch.setattr(os, "environ", variables)
    assert (thread_count(0), thread_count(5)) == (expected, 5)


@contextmanager
def files_limited_to(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_failed_write_names_the_full_folder(tmp_path):
    (reads := tmp_path / "seqs.fna").write_text(">s_1\n" + "ACGT" * 10_000)
    for write in (
        lambda: storage.save(Part(np.ones(10_000)), tmp_path),
        lambda: split_by_sample(reads, tmp_path, lambda number: True),
    ):
        with pytest.raises(RuntimeError, match="is full") as error, files_limited_to(1000):
            write()
        assert str(tmp_path) in str(error.value)


def test_a_kernel_runs_when_its_cache_is_full_and_leaves_no_stale_code(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))

    def compiled(factor):
        (path := tmp_path / "kernels.py").write_text(
            "from q2_kmer_embed.support.jit import kernel\n"
            f"@kernel()\ndef scale(x):\n    return {factor} * x\n"
        )
        return runpy.run_path(str(path), run_name="__main__")["scale"]

    assert compiled(2)(1) == 2
    (index,) = tmp_path.rglob("*.nbi")
    with files_limited_to(index.stat().st_size + 100):
        assert compiled(30)(1) == 30
    assert not index.exists()
    assert compiled(30)(1) == 30
    assert index.exists()
