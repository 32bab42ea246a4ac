"""Regions, contigs, fields, columnar batches and errors: the words every layer shares."""
