"""The board's benchmarks. `make bench` runs them."""
