"""Threads whose number changes the speed of a job but not its result.

Actions hold BLAS to one thread. Work is cut into pieces that do not depend on `n_jobs`, and the
pieces are spread over threads by `thread_map`.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor

_worker = threading.local()
# Where Slurm, Grid Engine, PBS and LSF state a job's cores, whether or not they bind it to them.
_SCHEDULER_VARIABLES = (
    "SLURM_CPUS_PER_TASK",
    "SLURM_CPUS_ON_NODE",
    "NSLOTS",
    "NCPUS",
    "LSB_DJOB_NUMPROC",
)


def thread_count(n_jobs: int) -> int:
    """The number of threads that `n_jobs` asks for; 0 is every core this process may use."""
    if n_jobs > 0:
        return n_jobs
    # joblib heeds the process's affinity and a container's quota, but is slow to import.
    from joblib import cpu_count

    stated = (os.environ.get(name, "") for name in _SCHEDULER_VARIABLES)
    return min([cpu_count(), *(int(text) for text in stated if text.isdecimal() and int(text))])


def checkpoint() -> None:
    """End the calling task if its `thread_map` was interrupted or has failed elsewhere."""
    if any(stop.is_set() for stop in getattr(_worker, "stops", ())):
        raise CancelledError


def thread_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], n_jobs: int
) -> Iterator[Result]:
    """Yield `function(item)` in order, with only a few items and results in memory at a time.

    A task that runs for more than a moment calls `checkpoint` as it goes.
    """
    threads = thread_count(n_jobs)
    if threads == 1:
        for item in items:
            checkpoint()
            yield function(item)
        return

    stop = threading.Event()
    stops = (*getattr(_worker, "stops", ()), stop)

    def task(item: Item) -> Result:
        _worker.stops = stops
        checkpoint()
        return function(item)

    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        try:
            for item in items:
                pending.append(pool.submit(task, item))
                if len(pending) > 2 * threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            stop.set()


def spans(total: int, size: int) -> list[slice]:
    """Cut `range(total)` into consecutive pieces of at most `size`."""
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]
