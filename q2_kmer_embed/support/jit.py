"""The one way that kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache

Kernel = Callable[..., Any]


class _OptionalCache(FunctionCache):
    """numba's cache, except that a full or unreadable disk costs only the time to compile."""

    def __init__(self, function: Kernel) -> None:
        super().__init__(function)
        self._index_pattern = f"*.{function.__name__}-*.nbi"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with suppress(OSError):
            return super().load_overload(sig, target_context)
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except OSError:
            # The index is written first, and could now name the code of an earlier release.
            with suppress(OSError):
                for index in Path(self.cache_path).glob(self._index_pattern):
                    index.unlink()


def kernel(**options: Any) -> Callable[[Kernel], Kernel]:
    """Compile a function to run without the GIL, and keep the result on disk.

    Kernels do not check bounds, so their Python callers check sizes first. Ctrl-C is seen
    only between calls, so one call should take well under a second.
    """

    def compile_(function: Kernel) -> Kernel:
        compiled = numba.njit(**{"nogil": True, "error_model": "numpy", **options})(function)
        # numba raises this if neither the install folder nor the home folder can be written.
        with suppress(RuntimeError):
            compiled._cache = _OptionalCache(function)
        return compiled

    return compile_
