"""Gives Python the constants of _bcf.pxd."""
