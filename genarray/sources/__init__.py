"""Input files to columnar batches."""
