"""Cohorts, files and servers that the tests share."""
