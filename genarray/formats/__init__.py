"""The file formats that are read and written."""
