"""Joint genotyping: from the gVCFs in a store to one callset."""
