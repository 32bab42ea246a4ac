"""GATK's GenotypeGVCFs."""
