"""Refusing a job that cannot fit in memory before it starts."""

import resource
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import psutil

_MEMBERSHIP = Path("/proc/self/cgroup")
_CGROUPS = Path("/sys/fs/cgroup")


def _container_limits() -> Iterator[int]:
    """The memory limits of this process's control groups and of their parents."""
    if not _MEMBERSHIP.exists():
        return
    for line in _MEMBERSHIP.read_text().splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        inner = PurePosixPath(group.lstrip("/"))
        for folder in (inner, *inner.parents):
            file = _CGROUPS / controllers / folder / name
            if file.exists() and (limit := file.read_text().strip()).isdigit():
                yield int(limit)


def free_memory() -> int:
    """The bytes that this process may still take, under every limit that applies to it."""
    used = psutil.Process().memory_info()
    room = [limit - used.rss for limit in (psutil.virtual_memory().total, *_container_limits())]
    address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
    if address_space != resource.RLIM_INFINITY:
        room.append(address_space - used.vms)
    return max(0, min(room))


def require_memory(needed: float, job: str, advice: str) -> None:
    """Raise unless `needed` more bytes fit; `advice` names the parameter to change."""
    free = free_memory()
    if needed > free:
        raise ValueError(
            f"{job} would need about {needed / 1e9:,.1f} GB of memory, "
            f"and {free / 1e9:,.1f} GB can be had. {advice}"
        )


class Growth:
    """A result that grows sample by sample, and is refused as soon as it is seen not to fit."""

    def __init__(self, n_samples: int, job: str, advice: str) -> None:
        self._n_samples, self._job, self._advice = n_samples, job, advice
        self._done, self._needed, self._held = 0, 0.0, 0.0

    def add(self, needed: float, held: float) -> None:
        """Count one more sample, which needs these bytes in the end and holds some already."""
        self._done += 1
        self._needed += needed
        self._held += held
        if self._done.bit_count() == 1 or self._done == self._n_samples:
            # Until a few samples are known, the rest are not guessed at.
            scale = self._n_samples / self._done if self._done >= 8 else 1
            require_memory(self._needed * scale - self._held, self._job, self._advice)
