from genarray.core.ragged import Ragged
from genarray.formats.parsing._columns import RecordColumns

class BcfRecords(RecordColumns):
    def use_names(self, names: Ragged) -> None:
        """Give it the header's dictionary of fields and filters."""
