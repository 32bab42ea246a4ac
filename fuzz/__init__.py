"""A seeded mutation fuzzer for genarray's parsers: `python -m fuzz --help`."""
