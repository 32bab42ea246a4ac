"""GenomicsDB's loader, vid and callset JSON, as typed settings."""
