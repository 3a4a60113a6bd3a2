"""Settings and fixtures for every test."""

import os
import sys
from pathlib import Path

# Kernels are compiled with bounds checks here, into a cache for each environment. This has to
# be set before numba is imported.
os.environ["NUMBA_BOUNDSCHECK"] = "1"
os.environ["NUMBA_CACHE_DIR"] = str(Path(__file__).parents[1] / "build" / Path(sys.prefix).name)

import numpy as np
import pytest

from helpers import SHARED


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def shared():
    """The public data beside the repository, where there is any."""
    if not (SHARED / "data").is_dir():
        pytest.skip("../shared is absent")
    return SHARED
