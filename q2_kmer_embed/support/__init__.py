"""What every layer needs: error wording, compiled kernels, threads and memory limits."""
