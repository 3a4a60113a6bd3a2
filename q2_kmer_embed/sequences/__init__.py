"""Reading sequences, 2-bit k-mer codes, counting and orientation."""
