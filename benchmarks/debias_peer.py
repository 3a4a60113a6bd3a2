"""One fit of DEBIAS-M, which `studies.py` runs under that package's own Python.

Usage: python debias_peer.py SEED THREADS, in a folder that has task.npz
"""

import sys
import time

import numpy as np
import torch
from debiasm import DebiasMClassifier

if __name__ == "__main__":
    seed, threads = map(int, sys.argv[1:])
    torch.set_num_threads(threads)
    # The classifier takes a random_state, but does not use it.
    torch.manual_seed(seed)
    task = dict(np.load("task.npz"))
    start = time.perf_counter()
    model = DebiasMClassifier(x_val=task["test"])
    model.fit(task["train"], task["y"])
    probabilities = model.predict_proba(task["test"])
    np.savez("result.npz", probabilities=probabilities, seconds=time.perf_counter() - start)
