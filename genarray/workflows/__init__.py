"""The ways to load: each runs `ingest`, then updates the catalog and writes any combined gVCF."""
