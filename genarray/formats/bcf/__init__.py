"""The BCF reader."""
