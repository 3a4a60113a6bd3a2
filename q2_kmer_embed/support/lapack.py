"""LAPACK without the GIL. SciPy's wrappers hold it, so folds could not run side by side."""

import ctypes

import numpy as np

from .errors import require


def _in_place(name: str, matrix: np.ndarray, *options: bytes) -> np.ndarray:
    """Run a routine on the lower triangle, which is copied unless it is in Fortran's order."""
    from numba.extending import get_cython_function_address

    n, matrix = len(matrix), np.require(matrix, np.float32, ["F", "A", "W"])
    require(matrix.shape == (n, n), "The matrix must be square.")
    size, failure = ctypes.byref(ctypes.c_int(n)), ctypes.c_int()
    arguments = [b"L", *options, size, matrix.ctypes.data, size, ctypes.byref(failure)]
    routine = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * len(arguments))
    routine(get_cython_function_address("scipy.linalg.cython_lapack", name))(*arguments)
    if failure.value:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")
    return matrix


def cholesky(matrix: np.ndarray) -> np.ndarray:
    """The factor, in the lower triangle alone; a symmetric `matrix` may be overwritten."""
    return _in_place("spotrf", matrix.T)


def inverse_of_triangle(factor: np.ndarray) -> np.ndarray:
    return _in_place("strtri", np.triu(factor.T).T, b"N")
