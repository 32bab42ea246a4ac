"""Which fields and contigs a load keeps, and what it learns about them from the data."""

import re
from collections.abc import Container, Iterable, Mapping, Sequence

import numpy as np

from genarray.core._ragged import has_longer
from genarray.core.batch import FILTER, BlockShape, Records, default_cells
from genarray.core.contigs import Contig, ContigMap
from genarray.core.errors import OutsidePartitionError
from genarray.core.fields import Field, FieldType, is_per_call

_BARE_KEY = ord(";")
_ROUNDED_FROM = 2**24
_DOUBLE = re.compile(r"\.?|[-+]?([0-9]{1,15}|[0-9]*\.[0-9]+)(e[-+]?[0-9]{1,2})?", re.I)


class SchemaLearner:
    """One for each reader, so that threads share nothing that changes."""

    def __init__(
        self,
        contigs: ContigMap,
        fields: Mapping[str, Field],
        keep_all: bool,
        lengths: Mapping[str, int | None] | None = None,
    ) -> None:
        """`lengths` are the headers', by which a contig under another name is known."""
        self._lengths = lengths or {}
        self._spellings: dict[str, dict[str, int]] = {}
        self.contigs, self.declared, self._keep_all = contigs, fields, keep_all
        self.learnt: dict[str, Field] = {}
        """Fields that are undeclared or wider than declared, and as `FILTER/<id>`, the filters."""
        self.dropped: set[str] = set()
        """Field keys, and `contig/<name>`."""
        self.miscounted: set[str] = set()
        """List fields of which a block has more or fewer values than declared."""

    def contig_for(self, name: str) -> Contig | None:
        contig = self.contigs.get(name, self._lengths.get(name))
        if contig is None:
            if self._keep_all:
                raise OutsidePartitionError(
                    f"contig {name} is not in the vid; add it, or run genarray init again"
                )
            self.dropped.add(f"contig/{name}")
        return contig

    def place_of(self, name: str) -> tuple[Contig, int] | None:
        """The contig, and how many other names the source has used for it before this one."""
        if not (contig := self.contig_for(name)):
            return None
        spellings = self._spellings.setdefault(contig.name, {})
        return contig, spellings.setdefault(name, len(spellings))

    def field_for(self, key: str) -> Field | None:
        if field := self.learnt.get(key) or self.declared.get(key):
            return field
        if key.partition("/")[2] in ("", "."):
            return None
        if not self._keep_all:
            self.dropped.add(key)
            return None
        if is_per_call(key):
            return self.learnt.setdefault(key, Field(key, FieldType.STRING, "1"))
        return self.learnt.setdefault(key, Field(key, FieldType.FLAG, "0"))

    def observe(self, records: Records, shapes: Iterable[BlockShape]) -> None:
        if FILTER in records.columns:
            self._learn_filters(records.columns[FILTER].text_set())
        sizes = records.cells["size"]
        for key, column in records.columns.items():
            field = self.field_for(key)
            if field is None:
                continue
            if field.type is FieldType.FLAG and (column.values != _BARE_KEY).any():
                self._widen(field, FieldType.STRING, "1")
            elif field.type is FieldType.DOUBLE and column.is_text:
                self._observe_digits(field, "\t".join(column.text_set()))
            elif not field.type.is_text:
                if column.values.dtype.kind == "f":
                    self._widen(field, FieldType.FLOAT, field.number)
                elif column.values.itemsize == 8:
                    self._widen(field, FieldType.INTEGER64, field.number)
                if not field.is_list and has_longer(column, sizes if is_per_call(key) else None):
                    self._widen(field, field.type, ".")
        for shape in shapes:
            self._learn_filters([shape.filter])
            alts, ploidy = int(bool(shape.alt)), len(shape.gt) or 2
            for key, count in shape.integers:
                field = self.field_for(key) if count > 1 else None
                if field and not field.is_list:
                    self._widen(field, field.type, ".")
                elif field and field.count(alts, ploidy) not in (None, count):
                    self.miscounted.add(key)

    def observe_columns(
        self, batches: Sequence[Records], shapes: Sequence[BlockShape], former: Mapping[str, Field]
    ) -> None:
        """The same, of what was parsed under the `former` declarations, which may be others."""
        numeric = {key for each in batches for key, c in each.columns.items() if not c.is_text}
        numeric |= {key for shape in shapes for key, _ in shape.integers}
        for key in sorted(numeric & former.keys() - self.declared.keys()):
            self.learnt.setdefault(key, Field(key, former[key].type, former[key].number))
        for key in (key for shape in shapes for key in (*shape.flags, *dict(shape.integers))):
            self.field_for(key)
        for records in batches:
            for key, column in records.columns.items():
                field = self.field_for(key)
                if field and column.is_text and not field.type.is_text and len(column.values):
                    self._widen(field, FieldType.DOUBLE, field.number)
                elif field and not column.is_text and field.type is FieldType.FLAG:
                    self._widen(field, FieldType.STRING, "1")
            self.observe(records, ())
        self.observe(Records(default_cells(0), {}), shapes)

    def rounded(self, records: Records, spared: Container[str]) -> list[str]:
        """The Integer fields that fractions have turned to floats too coarse for their values."""
        return [
            key
            for key, field in self.learnt.items()
            if field.type is FieldType.FLOAT and key in records.columns and key not in spared
            if self.declared[key].type.is_integer
            and (np.abs(records.columns[key].values) >= _ROUNDED_FROM).any()
        ]

    def keep_digits(self, keys: Iterable[str]) -> None:
        """From now on, these fields are read as text."""
        for key in keys:
            self._widen(self.learnt[key], FieldType.DOUBLE, self.learnt[key].number)

    def _observe_digits(self, field: Field, text: str) -> None:
        if "," in text and not field.is_list:
            self._widen(field, field.type, ".")
        if not all(map(_DOUBLE.fullmatch, re.split("[\t,]", text))):
            self._widen(field, FieldType.STRING, field.number)

    def _learn_filters(self, texts: Iterable[str]) -> None:
        for name in {name for text in texts for name in text.split(";")} - {"", "PASS"}:
            self.learnt.setdefault(f"FILTER/{name}", Field(f"FILTER/{name}", FieldType.FLAG, "0"))

    def _widen(self, field: Field, field_type: FieldType, number: str) -> None:
        if (field_type, number) != (field.type, field.number):
            known = self.learnt.get(field.key, field)
            self.learnt[field.key] = known.widened(Field(field.key, field_type, number))
