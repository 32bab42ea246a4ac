"""The report's section on duplicates and related pairs."""

import warnings
from collections import Counter
from collections.abc import Iterator
from xml.etree.ElementTree import Element

import pyarrow as pa
import pyarrow.compute as pc

from genarray.core.errors import GenarrayWarning
from genarray.core.markup import tag
from genarray.quality.kinship import SCHEMA, Pairs, autosomal, scan_kinship
from genarray.quality.relations import DEGREES, UNCERTAIN
from genarray.quality.report.markup import Marked, table
from genarray.runtime.tuning import Tuning
from genarray.samples.values import FAMILY, PARENTS
from genarray.scan.request import Request
from genarray.scan.snapshot import Snapshot

_MOST_SAMPLES, _MOST_ROWS = 10_000, 1000
_DUPLICATE = DEGREES[0].name


class Relatives:
    def __init__(self, snapshot: Snapshot, request: Request, tuning: Tuning) -> None:
        self._snapshot, self._closest = snapshot, SCHEMA.empty_table()
        self._counts, self._notes = Counter[str](), list[str]()
        self.duplicates: dict[str, str] = {}
        """For each sample that has any, the first."""
        if len(request.samples) > _MOST_SAMPLES:
            self._notes = [f"over {_MOST_SAMPLES:,} samples take long; run genarray kinship"]
        elif not autosomal(snapshot, request.columns):
            self._notes = ["kinship is of the autosomes, of which this region has nothing"]
        else:
            with warnings.catch_warnings(record=True) as notes:
                warnings.simplefilter("always", GenarrayWarning)
                for batch in scan_kinship(snapshot, request, tuning, Pairs()):
                    self._add(batch)
            self._notes = [str(each.message) for each in notes]

    def section(self) -> Iterator[Element]:
        yield tag("h2", "Related samples")
        yield from (tag("p", f"Note: {note}.") for note in self._notes)
        counts = [f"{n:,} {each.name}" for each in DEGREES if (n := self._counts[each.name])]
        if counts or not self._notes:
            found = tag("strong", f"Pairs: {', '.join(counts) or 'none'}.")
            yield tag("p", "By KING-robust kinship on the autosomes, whatever the filters. ", found)
        if unsure := self._counts[UNCERTAIN]:
            yield tag("p", f"Pairs that look related, but on too few sites to tell: {unsure:,}.")
        if len(self._closest):
            heading = "Sample", "Sample", "Relation", "In the sample table", "Kinship", "Sites"
            yield table(heading, self._lines())
        if self._counts.total() - unsure > _MOST_ROWS:
            yield tag(
                "p", f"These are the {_MOST_ROWS:,} closest; genarray kinship lists them all."
            )

    def _add(self, batch: pa.RecordBatch) -> None:
        for each in pc.value_counts(batch["relation"]).to_pylist():
            self._counts[each["values"]] += each["counts"]
        copies = batch.filter(pc.equal(batch["relation"], _DUPLICATE))
        for first, second in zip(*(copies[n].to_pylist() for n in (0, 1)), strict=True):
            self.duplicates.setdefault(first, second)
            self.duplicates.setdefault(second, first)
        sure = pa.table(batch.filter(pc.not_equal(batch["relation"], UNCERTAIN)))
        pairs = pa.concat_tables([self._closest, sure])
        self._closest = pairs.sort_by([("kinship", "descending")])[:_MOST_ROWS]

    def _lines(self) -> Iterator[list[object]]:
        pairs = self._closest.to_pylist()
        names = [*{pair[key] for pair in pairs for key in ("sample1", "sample2")}]
        known = self._snapshot.sample_table.of(names)
        parents = dict(
            zip(names, zip(*(known.text(c).to_pylist() for c in PARENTS), strict=True), strict=True)
        )
        family = dict(zip(names, known.text(FAMILY).to_pylist(), strict=True))

        def declared(first: str, second: str) -> str:
            if first in parents[second] or second in parents[first]:
                return "parent-child"
            if shared := len({*parents[first]} & {*parents[second]} - {None}):
                return "siblings" if shared == len(PARENTS) else "a parent in common"
            return "one family" if family[first] and family[first] == family[second] else ""

        for pair in pairs:
            both, relation = (pair["sample1"], pair["sample2"]), pair["relation"]
            named = f"{relation}, {pair['kind']}" if pair["kind"] else relation
            marked = (Marked(each, relation == _DUPLICATE) for each in (*both, named))
            yield [*marked, declared(*both), pair["kinship"], pair["sites"]]
