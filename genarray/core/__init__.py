"""Contigs, intervals, regions, fields, batches, genotype codes and errors."""
