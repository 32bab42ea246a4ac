"""The versions of the package and of its parsers."""

VERSION = "0.1.0"
__version__ = VERSION

PARSER_VERSION = 2
"""Rises whenever the same input would be stored as other values."""
