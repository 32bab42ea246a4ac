"""The cohort's quality report: one HTML page that needs nothing else."""
