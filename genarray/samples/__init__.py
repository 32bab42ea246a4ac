"""The sample table: what is known of each sample, and who its parents are."""
