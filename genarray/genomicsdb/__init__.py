"""GenomicsDB's configuration files, CSV and queries."""
