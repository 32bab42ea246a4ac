"""GenomicsDB's CSV input."""
