store: cohort
partitions: 4
# Sample maps, in the order of loading. To add samples, add a line and run Snakemake again.
batches:
  first: first.sample_map
  # second: second.sample_map
