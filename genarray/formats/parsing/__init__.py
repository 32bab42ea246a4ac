"""The loops that the VCF, BCF and CSV readers share."""
