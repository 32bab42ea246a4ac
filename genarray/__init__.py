"""A columnar store for the variant calls of a cohort."""
