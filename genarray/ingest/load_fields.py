"""The fields that a load keeps, and how each of its sources has them."""

from msgspec.structs import replace

from genarray.core.field_numbers import Numbers, numbers_of
from genarray.core.fields import END, END_FIELD, Field, FieldType, merge_fields
from genarray.genomicsdb.config.settings import Vid
from genarray.ingest.headers import HeaderUnion


class LoadFields:
    """A source's own header counts, but where the vid says text or gives the Number it lacks."""

    def __init__(self, headers: HeaderUnion, vid: Vid) -> None:
        self._headers = headers
        self._listed = merge_fields(field for entry in vid.fields for field in entry.declarations)
        self._listed[END] = END_FIELD
        self.kept = {
            key: self._under_vid(field)
            for key, field in headers.fields.items()
            if vid.keep_unlisted_fields or key in self._listed or key in headers.length_keys
        }
        self.made_text = [k for k, f in self.kept.items() if f.type is not headers.fields[k].type]
        self.kept |= {key: field for key, field in self._listed.items() if key not in self.kept}
        self._settled: dict[int, tuple[dict[str, Field], Numbers]] = {}

    @property
    def partly_numeric(self) -> list[str]:
        distinct = {id(each): each for each in self._headers.own_fields.values()}.values()
        numeric = {field.key for each in distinct for field in each if not field.type.is_text}
        texts = {key for key in self.kept if self._headers.fields.get(key, END_FIELD).type.is_text}
        return sorted(numeric & texts)

    def read_as(self, origin: str) -> dict[str, Field]:
        """What the source does not declare, it has as the others do."""
        return self._of(origin)[0]

    def numbers(self, origin: str) -> Numbers:
        return self._of(origin)[1]

    def _of(self, origin: str) -> tuple[dict[str, Field], Numbers]:
        declared = self._headers.own_fields.get(origin, ())
        if id(declared) not in self._settled:
            own = {f.key: self._under_vid(f) for f in declared if f.key in self.kept}
            # RD tells what AD counts, even if the vid drops it.
            numbers = numbers_of([*declared, *own.values()])
            self._settled[id(declared)] = self.kept | own, numbers
        return self._settled[id(declared)]

    def _under_vid(self, field: Field) -> Field:
        listed = self._listed.get(field.key, field)
        is_text = listed.type is FieldType.STRING and field.key not in self._headers.length_keys
        if is_text and not field.type.is_text:
            # If another header has it as text, the vid may only be repeating that one.
            is_repeated = self._headers.fields[field.key].type.is_text
            return replace(
                field, type=listed.type, number=(field if is_repeated else listed).number
            )
        if field.number == "." and listed.number in ("A", "R", "G"):
            return replace(field, number=listed.number)
        return field
