"""The Numbers that the sources of stored loads gave their fields."""

from collections.abc import Iterable
from functools import cached_property, lru_cache

from genarray.core.field_numbers import Numbers, numbers_of
from genarray.formats.vcf.declarations import read_declarations
from genarray.storage.log.commits import Log
from genarray.storage.log.entries import Load, Schema
from genarray.storage.log.headers import HeaderFinder, field_lines


class SourceNumbers:
    def __init__(self, logs: Iterable[Log]) -> None:
        self._logs = list(logs)
        self._common: dict[str, Numbers] = {}

    def of(self, load: Load, schema: Schema) -> list[Numbers]:
        """For each source. Those that are alike share one mapping."""
        if load.schema not in self._common:
            self._common[load.schema] = {field.key: field.number for field in schema.fields}
        forms, count = load.table.forms, load.table.source_count
        stated = [each.numbers for each in forms if each.numbers is not None]
        if are_unstated := len(stated) < len(forms):
            stated = self._from_headers(load, schema)
        common, keys = self._common[load.schema], {key for each in stated for key in each}
        if not keys:
            return [common] * count
        agreed = {key: number for key, number in common.items() if key not in keys}
        whole = lru_cache(None)(lambda pairs: agreed | dict(pairs))
        distinct: list[Numbers] = [whole(tuple(each.items())) for each in stated]
        if are_unstated:
            return distinct
        return [distinct[form] for form in load.sources.columns.form_of.tolist()]

    @cached_property
    def _finder(self) -> HeaderFinder:
        return HeaderFinder(self._logs)

    def _from_headers(self, load: Load, schema: Schema) -> list[dict[str, str]]:
        """For a load that does not state them."""
        declared = [numbers_of(schema.fields)]
        if len(load.sources) > 1 or not load.command:  # a merged load has no command
            fingerprints = load.sources.columns.fingerprints.texts()
            texts = self._finder.headers(fingerprints, field_lines)
            read = lru_cache(None)(lambda text: numbers_of(read_declarations(text).fields))
            declared = [read(texts[each]) for each in fingerprints]
        common = self._common[load.schema]
        pairs = {pair for each in {id(d): d for d in declared}.values() for pair in each.items()}
        # A Number that no header has is the vid's, for those that say `.`.
        keys = {
            key
            for key, number in pairs
            if common.get(key, number) != number and (number != "." or (key, common[key]) in pairs)
        }
        return [{key: each[key] for key in keys if key in each} for each in declared]
