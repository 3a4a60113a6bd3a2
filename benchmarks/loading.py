"""What the plugin adds to every `qiime` command, once q2-types is loaded."""

import compileall
import sys
from statistics import median

import q2_kmer_embed
from benchmarks.common import print_table, run_measured

RUNS = 9
PROGRAM = """
import time
import q2_types.plugin_setup
start = time.perf_counter()
import q2_kmer_embed.plugin.plugin_setup
print(time.perf_counter() - start)
"""

if __name__ == "__main__":
    # pip does this on installing, but not for an editable install.
    compileall.compile_dir(q2_kmer_embed.__path__[0], quiet=1)
    seconds = [float(run_measured([sys.executable, "-c", PROGRAM])[2]) for _ in range(RUNS)]
    print_table([{"Runs": RUNS, "Median seconds": median(seconds), "Most": max(seconds)}])
