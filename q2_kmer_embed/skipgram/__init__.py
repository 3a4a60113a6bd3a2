"""The k-mer model: its vocabulary, its training and its files."""
