"""Gives Python the constants of `_layout.pxd`."""
