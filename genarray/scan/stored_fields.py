"""The fields of a snapshot: declarations that cover every source, and each source's own Number."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
from msgspec.structs import astuple, replace

from genarray.core.field_numbers import ALT_DEPTH, REF_DEPTHS, Numbers, common_number
from genarray.core.fields import Field, FieldType, PartlyNumeric, merge_fields
from genarray.core.intervals import distinct
from genarray.core.ragged import Array
from genarray.formats.vcf.declarations import RESERVED_NUMBERS
from genarray.storage.log.commits import Log
from genarray.storage.log.entries import Load, Schema, SegmentRef, partly_numeric
from genarray.storage.log.extents import PartitionExtent
from genarray.storage.log.source_numbers import SourceNumbers
from genarray.storage.segment.reader import Segment

_DOUBLE_BITS = 53


class StoredFields:
    def __init__(
        self,
        logs: Iterable[Log],
        schemas: Mapping[str, Schema],
        extents: Sequence[PartitionExtent],
        segment: Callable[[PartitionExtent, SegmentRef], Segment],
    ) -> None:
        """`schemas` are those in use, and `extents` the committed ones."""
        logs = list(logs)
        finder, loads = SourceNumbers(logs), {each.load.id: each.load for each in extents}
        self._sources = {
            name: finder.of(each, schemas[each.schema]) for name, each in loads.items()
        }
        live = (own for load in loads.values() for own in _of_live(load, self._sources[load.id]))
        self.numbers: defaultdict[str, set[str]] = defaultdict(set)
        """By key: all that the sources give."""
        for own in {id(each): each for each in live}.values():
            for key, number in own.items():
                self.numbers[key].add(number)

        learnt = [f for extent in extents if extent.part for f in extent.part.fields]
        learnt = [field for field in learnt if not field.key.startswith("FILTER/")]
        self.fields = merge_fields([*(f for s in schemas.values() for f in s.fields), *learnt])
        for key, numbers in self.numbers.items():
            # The records may have made a list or a value of what is declared as less.
            if (number := common_number(key, numbers)) not in ("0", "1"):
                self.fields[key] = replace(self.fields[key], number=number)
        self._keep_integers_whole(logs, extents, segment)
        for key in partly_numeric(schemas.values(), self.fields.values()):
            self.fields[key] = PartlyNumeric(*astuple(self.fields[key]))

    def is_disputed(self, key: str) -> bool:
        return len(self.numbers.get(key, ())) > 1

    def lacks_ref(self, key: str) -> bool:
        """Whether it is a depth that some sources give for all alleles, and others for the ALTs."""
        numbers = self.numbers.get(key, set())
        return key in REF_DEPTHS and "R" in numbers and bool(numbers & {"A", ALT_DEPTH})

    def ref_depths(self, fields: Sequence[Field]) -> list[Field]:
        """Those that complete these fields, and are not among them."""
        keys = {field.key for field in fields}
        wanted = {REF_DEPTHS[key] for key in keys if self.lacks_ref(key)} - keys
        return [field for key, field in self.fields.items() if key in wanted]

    def by_callset(self, loads: Iterable[Load], key: str) -> Array:
        """The field's Number, for the callsets of those loads end to end."""
        usual = RESERVED_NUMBERS.get(key, ".") if self.is_disputed(key) else self.fields[key].number
        numbers = [np.empty(0, str)]
        for load in loads:
            by_source = np.array([own.get(key, usual) for own in self._sources[load.id]], str)
            numbers.append(by_source[load.callsets.source_of])
        return np.concatenate(numbers)

    def _keep_integers_whole(
        self,
        logs: list[Log],
        extents: Sequence[PartitionExtent],
        segment: Callable[[PartitionExtent, SegmentRef], Segment],
    ) -> None:
        """A Float that some sources have large integers in needs a type that holds them."""
        floats = {
            key
            for key, field in self.fields.items()
            if field.type in (FieldType.FLOAT, FieldType.DOUBLE)
        }
        declared = (f for log in logs for each in log.state.schemas.values() for f in each.fields)
        mixed = floats & {field.key for field in declared if field.type.is_integer}
        for extent in extents:
            assert extent.part
            large = extent.part.large_integers
            if large is None:
                large = []
                for each in extent.part.segments:
                    if each.large_integers is not None:
                        large += each.large_integers
                    elif mixed:
                        large += segment(extent, each).large_integers(mixed)
            for key, bits in large:
                if key in floats:
                    wide = FieldType.DOUBLE if bits <= _DOUBLE_BITS else FieldType.STRING
                    field = self.fields[key]
                    self.fields[key] = replace(field, type=field.type.widened(wide))


def _of_live(load: Load, numbers: list[Numbers]) -> list[Numbers]:
    """Of the sources that the load still has a callset of."""
    if load.table.live_count and all(each is numbers[0] for each in numbers):
        return numbers[:1]
    return [numbers[source] for source in distinct(load.callsets.live.source_of).tolist()]
