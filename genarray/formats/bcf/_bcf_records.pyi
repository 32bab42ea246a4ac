from genarray.formats.parsing._columns import RecordColumns

class BcfRecords(RecordColumns):
    def __init__(self, names: dict[int, str], *layout: object) -> None:
        """The header's dictionary of fields and filters, then the arguments of any columns."""
