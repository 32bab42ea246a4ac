"""The commit log, and the state that it adds up to."""
