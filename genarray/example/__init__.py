"""The small simulated cohort that the manual uses."""
