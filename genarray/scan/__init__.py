"""Reads the stored records and reference blocks that a request covers."""
