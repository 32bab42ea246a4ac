"""Decides what each sample has at each site."""
