"""genarray beside its peers, on simulated cohorts. Run `python -m benchmarks --help`."""
