from genarray.model.ragged import Ragged
from genarray.sources._columns import RecordColumns

class BcfRecords(RecordColumns):
    def use_names(self, names: Ragged) -> None:
        """Give it the header's dictionary of fields and filters."""
