"""The one expression engine, behind `where=`, `view -i` and `query_filter`."""
