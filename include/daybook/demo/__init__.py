"""Stand-in services with generated data, for the demo, the tests and the benchmarks."""
