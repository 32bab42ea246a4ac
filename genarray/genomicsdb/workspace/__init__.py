"""GenomicsDB workspaces, read from their files."""
