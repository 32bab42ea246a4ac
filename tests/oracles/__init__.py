"""Slow twins, written from the docs, that the product is compared with."""
