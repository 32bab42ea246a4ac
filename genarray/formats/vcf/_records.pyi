from genarray.formats.parsing._columns import RecordColumns

class TextRecords(RecordColumns):
    """Fills the columns from VCF lines."""
