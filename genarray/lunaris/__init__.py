"""Lunaris's requests: streaming joins of tabix files, and of a store."""
