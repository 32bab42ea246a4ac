"""Scans of a store, as calls and as genotype slices."""
