"""`family`: one pass over the members' calls, and the cohort's counts for what that finds."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.catalog.genotyper import Genotyper
from genarray.catalog.listing import Variants
from genarray.catalog.own_calls import OwnCalls, call_schema, own_fields
from genarray.catalog.reader import Catalog, Found
from genarray.catalog.variants import row_filter, scan_variants
from genarray.catalog.zygosity import Calls, Zygosity
from genarray.core.arrow import as_lists
from genarray.core.errors import GenarrayWarning, QueryError
from genarray.core.intervals import Int64s, Intervals
from genarray.core.mitochondrion import mitochondrial
from genarray.core.ragged import Array
from genarray.families.evidence import Genotypes, Limits, Locus, lacks_reads
from genarray.families.members import Family, find_families
from genarray.families.models import COMPOUND_HET, DE_NOVO, ORIGINS, X_LINKED, find_model
from genarray.families.notes import Notes, check_parents
from genarray.families.overlaps import Overlaps
from genarray.families.pairs import (
    DOUBTERS,
    GENE,
    GENE_KEY,
    ORIGIN,
    Pairing,
    doubters,
    gene_column,
    gene_keys,
    gene_names,
    paired,
)
from genarray.scan.request import Names, Selection, listed
from genarray.sites._resolve import Evidence

_PLACE = "contig", "pos", "ref", "alt"
_OVERRULED = "overruled"
_NO_X = "no contig is known to be X; if one is, genarray catalog --aliases can name it"
_TEXTS = pa.list_(pa.string())
_MEMBERS = pa.schema(
    [
        *call_schema(["proband"]),
        ("father", pa.string()),
        *call_schema(["father"]),
        ("mother", pa.string()),
        *call_schema(["mother"]),
        ("relatives", _TEXTS),
        *(each.with_type(pa.list_(each.type)) for each in call_schema(["relatives"])),
    ]
)


@dataclass(frozen=True)
class Question:
    model: str
    proband: Names
    limits: Limits
    genes: str | None = None
    parents_only: bool = False


class Search:
    """It checks the question at once, and reads only as its rows are used."""

    def __init__(self, catalog: Catalog, selection: Selection, question: Question) -> None:
        self._catalog, self._question, snapshot = catalog, question, catalog.snapshot
        self._model = model = find_model(question.model)
        if question.genes is not None and model is not COMPOUND_HET:
            raise QueryError("genes are only for the model compound-het")
        self._genes = gene_column(catalog, question.genes) if model is COMPOUND_HET else None
        self._linked = snapshot.sex_chromosomes.linked(catalog.genome)
        self._mitochondrial = mitochondrial(catalog.genome)
        self._columns = columns = catalog.columns(selection.region)
        if model is X_LINKED:
            if not self._linked.x:
                warnings.warn(_NO_X, GenarrayWarning, stacklevel=2)
            self._columns &= self._linked.x
        probands = None if question.proband is None else [*dict.fromkeys(listed(question.proband))]
        if probands == []:
            raise QueryError("the list of probands is empty")
        catalog.samples(columns, probands or [], True)
        everyone = catalog.ready(columns, None)
        self._families = find_families(snapshot.sample_table, everyone, probands)
        self.members = [*dict.fromkeys(n for each in self._families for n in each.members)]
        self.members = catalog.samples(columns, self.members)
        places = {name: place for place, name in enumerate(self.members)}
        self._places = [np.array([places[n] for n in each.members]) for each in self._families]
        self._cohort = Selection(samples=catalog.samples(columns, selection.samples, True))
        self._notes = Notes(model, question.limits, snapshot.sex_chromosomes.pars is not None)
        counted = scan_variants(catalog, Found(columns, [], is_share=True), self._cohort).schema
        self.schema = pa.schema(
            [
                ("proband", pa.string()),
                *map(counted.field, _PLACE),
                *[(GENE, _TEXTS)] * (model is COMPOUND_HET),
                (ORIGIN, pa.string()),
                *_MEMBERS,
                *(field for field in counted if field.name not in _PLACE),
            ]
        )
        self._filter = row_filter(catalog, self.schema, selection)
        check_parents(model, self._families)

    def rows(self) -> pa.RecordBatchReader:
        return pa.RecordBatchReader.from_batches(self.schema, self._batches())

    def _batches(self) -> Iterator[pa.RecordBatch]:
        catalog, heeds = self._catalog, not self._question.parents_only
        genotyper = Genotyper(catalog, self.members, own_fields(catalog).values())
        steps = catalog.listing.steps(self._columns)
        tables: Iterator[pa.Table]
        tables = (rows for step in steps for rows in self._found_in(step, genotyper))
        if self._genes:
            tables = Pairing(catalog, self._genes).whole_genes(tables)
        for rows in filter(len, tables):
            fitting = paired(rows, False) if self._genes else rows
            kept = fitting.filter(pc.invert(fitting[_OVERRULED])) if heeds else fitting
            kept = paired(kept, True) if self._genes and heeds and len(kept) else kept
            self._notes.on_relatives(
                *(each["proband"].unique().to_pylist() for each in (fitting, kept))
            )
            yield from (
                kept.select(self.schema.names).cast(self.schema).combine_chunks().to_batches()
            )
        self._notes.tell()

    def _found_in(self, step: Variants, genotyper: Genotyper) -> Iterator[pa.Table]:
        """A large store's calls come in many pieces, whose few rows are counted together."""
        parts, done = list[pa.Table](), 0
        for calls in genotyper.warning_of_repeats([step]):
            parts += self._fitting(calls, done, genotyper)
            done += len(calls.variants)
            if parts and (
                done == len(step) or sum(map(len, parts)) > self._catalog.tuning.page_rows
            ):
                yield self._filter(self._counted(step, pa.concat_tables(parts).sort_by("variant")))
                parts = []

    def _counted(self, step: Variants, rows: pa.Table) -> pa.Table:
        used, place = np.unique(rows["variant"], return_inverse=True)
        chosen = step.where(np.isin(np.arange(len(step)), used))
        found = Found(Intervals.points(chosen.columns), [chosen], is_share=True)
        counted = scan_variants(self._catalog, found, self._cohort).read_all().take(place)
        names = [*rows.column_names, *counted.column_names]
        return pa.table([*rows.columns, *counted.columns], names)

    def _fitting(self, calls: Calls, first: int, genotyper: Genotyper) -> Iterator[pa.Table]:
        """For each family, the rows that fit the proband and the parents."""
        variants, listing = calls.variants, self._catalog.listing
        genes = gene_keys(listing, variants.rows, self._genes) if self._genes else None
        is_wanted = np.ones(len(variants), bool) if genes is None else np.asarray(genes.is_valid())
        for variant, genotypes, own in self._judged(calls, is_wanted, genotyper):
            fits, origin = self._model.fits(genotypes)
            against, relatives = self._model.contradicts(genotypes), genotypes.family.relatives
            if len(rows := np.flatnonzero(fits & ~against[:, : relatives.start].any(axis=1))):
                columns = _member_columns(genotypes.family, own.take(rows)) | {
                    "variant": first + variant[rows],
                    ORIGIN: pa.array(ORIGINS, pa.string()).take(origin[rows]),
                    _OVERRULED: against[rows, relatives].any(axis=1),
                }
                if genes is not None:
                    columns[GENE_KEY] = genes.take(variant[rows])
                    columns[GENE] = gene_names(columns[GENE_KEY])
                    columns[DOUBTERS] = doubters(genotypes.take(rows))
                yield pa.table(columns)

    def _judged(
        self, calls: Calls, is_wanted: Array, genotyper: Genotyper
    ) -> Iterator[tuple[Int64s, Genotypes, OwnCalls]]:
        """For each family, the variants that fit as called. Only their depths are looked at."""
        locus = self._loci(calls.variants.columns)
        overlaps = Overlaps(self._catalog, genotyper, calls, self._columns)
        is_deleted = calls.batch.record_evidence == Evidence.DELETION
        candidates, asked = [], []
        for family, places in zip(self._families, self._places, strict=True):
            carried, family_calls = overlaps.read(places, family.relatives.start)
            called = Genotypes.as_called(
                family, locus[carried], family_calls, is_deleted[np.ix_(carried, places)]
            )
            self._notes.on_called(called, calls.zygosities[:, places])
            fits = self._model.fits(called)[0]
            self._note_uncertain(called, ~fits & is_wanted[carried], calls.variants, carried)
            if len(rows := np.flatnonzero(fits & is_wanted[carried])):
                candidates.append((carried[rows], called.take(rows)))
                sources = family_calls.source[rows].ravel(), family_calls.second[rows].ravel()
                asked.append(np.array([*sources, np.tile(places, len(rows))]))
        if not candidates:
            return
        first, read = 0, overlaps.own_calls(*np.concatenate(asked, axis=1))
        for variant, called in candidates:
            grid = first + np.arange(called.zygosity.size).reshape(called.zygosity.shape)
            own_calls, first = read.take(grid), first + grid.size
            self._notes.on_judged(called, own_calls)
            judged = called.judged(own_calls, self._question.limits, self._model is DE_NOVO)
            if self._model is DE_NOVO:
                judged = self._over_whole_variants(judged, own_calls, calls, variant)
            yield variant, judged, own_calls

    def _note_uncertain(
        self, g: Genotypes, is_left_out: Array, variants: Variants, variant: Int64s
    ) -> None:
        """Of those that might fit, but for another allele over their bases."""
        is_unknown = (g.zygosity == Zygosity.NO_CALL) | (self._model is DE_NOVO)
        is_open = g.may_carry | (~g.proves_absence & ~g.is_called_carrier & is_unknown)
        if len(rows := np.flatnonzero(is_left_out & is_open.any(axis=1))):
            guesses = g.take(rows).guesses(is_open[rows])
            rows = rows[np.any([self._model.fits(each)[0] for each in guesses], axis=0)]
        if len(rows):
            identity = self._catalog.identity(variants)
            parts = (identity[key].take(variant[rows]).to_pylist() for key in _PLACE)
            names = [":".join(map(str, each)) for each in zip(*parts, strict=True)]
            self._notes.on_uncertain(g.family, names)

    def _over_whole_variants(
        self, g: Genotypes, own: OwnCalls, calls: Calls, variant: Int64s
    ) -> Genotypes:
        """A parent's call is that of a variant's first base, which may say little of the rest."""
        variants, fits = calls.variants, DE_NOVO.fits(g)[0]
        is_symbolic = np.asarray(pc.starts_with(variants.rows["alt"], "<"))[variant]
        # Neither a block nor a deletion with other ends shows that a structural variant is absent.
        proves = g.proves_absence & (own.is_of_site | ~is_symbolic[:, None])
        spans = self._spelled_spans(variants)
        are_long = fits & ~is_symbolic & (spans[variant] > 1)
        for parent in g.family.parents:
            if len(rows := np.flatnonzero(are_long & (own.block_bases[:, parent] > 0))):
                name, chosen = g.family.members[parent], variant[rows]
                stretches = variants.columns[chosen], spans[chosen]
                proves[rows, parent] &= ~lacks_reads(self._catalog, name, *stretches)
        stricter = replace(g, proves_absence=proves)
        self._notes.on_structural(g.family, fits & is_symbolic & ~DE_NOVO.fits(stricter)[0])
        return stricter

    def _spelled_spans(self, variants: Variants) -> Int64s:
        """Up to the end of each one's last spelling, which in a repeat lies further right."""
        is_own, spans = variants.spelled >= 0, variants.spans.copy()
        spellings = variants.spellings.filter(is_own)
        normalised = self._catalog.genome.locate(spellings["column"].to_numpy())[1]
        stops = spellings["at_pos"].to_numpy() + np.asarray(pc.binary_length(spellings["at_ref"]))
        np.maximum.at(spans, variants.spelled[is_own], stops - normalised)
        return spans

    def _loci(self, columns: Int64s) -> Array:
        is_mitochondrial = self._mitochondrial.contain(columns)
        return np.where(is_mitochondrial, Locus.MITOCHONDRIAL, self._linked.linkage(columns))


def _member_columns(family: Family, calls: OwnCalls) -> dict[str, pa.Array]:
    count, size = calls.dp.shape
    grid, columns = np.arange(count * size).reshape(count, size), {}
    flat = {"": pa.array(family.members).take(grid.ravel() % size)}
    flat |= {f"_{key}": each for key, each in calls.columns().items()}
    for suffix, values in flat.items():
        for role, place in ("proband", 0), ("father", family.father), ("mother", family.mother):
            is_absent = place is None
            columns[role + suffix] = (
                pa.nulls(count, values.type) if is_absent else values.take(grid[:, place])
            )
        others = grid[:, family.relatives]
        lengths = np.full(count, others.shape[1])
        columns[f"relatives{suffix}"] = as_lists(values.take(others.ravel()), lengths)
    return columns
