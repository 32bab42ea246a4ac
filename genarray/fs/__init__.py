"""Local folders and buckets, and writes that appear whole or not at all."""
