"""Segments and the log. No other package imports tiledb."""
