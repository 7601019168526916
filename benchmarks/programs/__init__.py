"""The programs that the benchmarks time."""
