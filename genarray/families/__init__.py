"""Variants that fit a model of inheritance in a family."""
