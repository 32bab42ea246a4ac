"""Planning, writing and committing loads."""
