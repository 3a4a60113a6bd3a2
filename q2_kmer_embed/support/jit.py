"""The one way that kernels are compiled."""

from collections.abc import Callable
from typing import Any

import numba

Kernel = Callable[..., Any]


def kernel(**options: Any) -> Callable[[Kernel], Kernel]:
    """Compile a function to run without the GIL, and keep the result on disk.

    Kernels do not check bounds, so their Python callers check sizes first. Ctrl-C is seen
    only between calls, so one call should take well under a second.
    """

    def compile_(function: Kernel) -> Kernel:
        settings = {"nogil": True, "error_model": "numpy", **options}
        try:
            return numba.njit(cache=True, **settings)(function)
        except RuntimeError:
            # Neither the install directory nor the home directory can be written.
            return numba.njit(**settings)(function)

    return compile_
