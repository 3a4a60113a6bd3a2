"""LAPACK without the GIL. SciPy's wrappers hold it, so folds could not run side by side."""

import ctypes

import numpy as np

from .errors import require


def inverse_cholesky(matrix: np.ndarray) -> np.ndarray:
    """The lower triangular `root` for which `root.T @ root` inverts a positive definite matrix.

    The matrix is in single precision and in C's order, and is overwritten.
    """
    from numba.extending import get_cython_function_address

    n = len(matrix)
    require(
        matrix.shape == (n, n) and matrix.dtype == np.float32 and matrix.flags.carray,
        "The matrix must be square, contiguous and in single precision.",
    )
    size, failure = ctypes.byref(ctypes.c_int(n)), ctypes.c_int()
    # To Fortran, this is the transpose.
    for name, options in ("spotrf", [b"L"]), ("strtri", [b"L", b"N"]):
        arguments = [*options, size, matrix.ctypes.data, size, ctypes.byref(failure)]
        routine = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * len(arguments))
        routine(get_cython_function_address("scipy.linalg.cython_lapack", name))(*arguments)
        if failure.value:
            raise np.linalg.LinAlgError("The matrix is not positive definite.")
    matrix[np.tri(n, k=-1, dtype=bool)] = 0
    return matrix.T
