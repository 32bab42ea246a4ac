"""Segments: folders of TileDB arrays that are written once."""
