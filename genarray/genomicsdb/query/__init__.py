"""GenomicsDB's queries: its calls, variants, CSV and combined gVCF."""
