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
    task = dict(np.load("task.npz"))
    start = time.perf_counter()
    model = DebiasMClassifier(x_val=task["test"], random_state=seed)
    model.fit(task["train"], task["y"])
    probabilities = model.predict_proba(task["test"])
    np.savez("result.npz", probabilities=probabilities, seconds=time.perf_counter() - start)
