"""Compound hets: of the variants that one parent passed on, those that have a partner in a gene."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.catalog.listing import Listing
from genarray.catalog.reader import Catalog
from genarray.core.arrow import as_arrow_strings, as_lists, in_one_piece, lengths_of, number_keys
from genarray.core.errors import QueryError, abridged, nearest_hint
from genarray.core.fields import FieldType
from genarray.core.intervals import Int64s
from genarray.core.ragged import Array, Ragged, expand, first_appearances
from genarray.families.evidence import Genotypes

GENE, ORIGIN, DOUBTERS = "gene", "inherited_from", "doubters"
GENE_KEY = "gene_key"  # a name, and after a tab the id, if that tells genes of one name apart


def gene_column(catalog: Catalog, asked: str | None) -> str:
    """`asked` is a source of genes, or any annotation's column of text."""
    listing = catalog.listing
    if asked is None and listing.gene_columns:
        return _default_genes(listing)
    if asked is None:
        raise QueryError(
            f"compound hets need genes: run genarray annotate {catalog.snapshot.path} genes.gtf "
            "--name genes, or name a column that has them with --genes"
        )
    texts = [key for key, field in listing.fields.items() if field.type is FieldType.STRING]
    if found := [key for key in (asked, f"{asked}.name") if key in texts]:
        return found[0]
    raise QueryError(f"no annotation has genes as {asked!r}{nearest_hint(asked, texts)}")


def _default_genes(listing: Listing) -> str:
    """A BED's names may as well be those of repeats or of baits."""
    columns = listing.gene_columns
    if found := [key for key in columns if key == "genes.name"] or [*listing.gene_ids]:
        return found[0]
    if len(columns) > 1:
        sources = abridged(key.removesuffix(".name") for key in columns)
        raise QueryError(f"any of {sources} may have the genes; name one with --genes")
    return columns[0]


def gene_keys(listing: Listing, rows: pa.Table, key: str) -> pa.Array:
    """For GENE_KEY. Hundreds of genes are called Y_RNA, and two of them make no pair."""
    names = in_one_piece(rows[key])
    if key in listing.gene_ids:
        ids = in_one_piece(rows[listing.gene_ids[key]]).flatten().fill_null("")
        keys = pc.binary_join_element_wise(names.flatten(), ids, pa.scalar("\t", ids.type))
        names = as_lists(keys, lengths_of(names))
    return _distinct(names)


def gene_names(keys: pa.Array) -> pa.Array:
    names = pc.replace_substring_regex(keys.flatten(), r"\t.*", "")
    return _distinct(as_lists(names, lengths_of(keys)))


def _distinct(column: pa.Array) -> pa.Array:
    """As lists without repeats; null for a variant in no gene."""
    if pa.types.is_list(column.type):
        row, names = expand(lengths_of(column))[0], column.flatten()
    else:
        row, names = np.arange(len(column)), column
    is_named = np.asarray(pc.is_in(names.fill_null(""), pa.array(["", "."]))) == 0
    row, names = row[is_named], names.filter(is_named)
    firsts = np.sort(first_appearances([row, number_keys(names)[0]])[1])
    return as_lists(names.take(firsts), np.bincount(row[firsts], minlength=len(column)))


def doubters(g: Genotypes) -> pa.Array:
    """A binary digit for each member. One who has a 1 at both variants rules the pair out."""
    marks = (g.carries & g.family.is_unaffected) | (g.lacks & g.family.is_affected)
    digits = marks.astype(np.uint8).ravel() + ord("0")
    texts = Ragged(np.arange(len(marks) + 1) * marks.shape[1], digits)
    return as_arrow_strings(texts).cast(pa.string())


class Pairing:
    def __init__(self, catalog: Catalog, key: str) -> None:
        self._catalog, self._genome = catalog, catalog.genome
        self._stops: dict[tuple[int, str], int] = {}
        if key in catalog.listing.gene_columns:
            loci = catalog.snapshot.genes.features(key.partition(".")[0])
            loci = loci.filter(pc.greater_equal(loci["column"], 0)).sort_by("stop")
            contigs = self._genome.locate(loci["column"].to_numpy())[0].tolist()
            genes = zip(contigs, loci[".name"].to_pylist(), strict=True)
            self._stops.update(zip(genes, loci["stop"].to_pylist(), strict=True))

    def whole_genes(self, tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
        """The same rows, cut only where no gene is cut."""
        held, reach = list[pa.Table](), 0
        for rows in filter(len, tables):
            contig, columns = self._catalog.places(rows)
            reaches = np.maximum.accumulate(np.append(reach, self._reaches(rows, contig)))
            if len(cuts := np.flatnonzero(reaches[:-1] <= columns)):
                yield pa.concat_tables([*held, rows[: cuts[-1]]])
                held, rows = [], rows[cuts[-1] :]
            held, reach = [*held, rows], reaches[-1]
        if held:
            yield pa.concat_tables(held)

    def _reaches(self, rows: pa.Table, contig: Int64s) -> Int64s:
        """Where each row's last gene stops. One without known bounds may fill its contig."""
        row, names, number = _genes_of(rows, GENE)
        group, firsts, _ = first_appearances([contig[row], number])
        genes = zip(contig[row[firsts]].tolist(), names.take(firsts).to_pylist(), strict=True)
        stops = np.array([self._stops.get(g, self._genome.stops[g[0]]) for g in genes], np.int64)
        reaches = np.zeros(len(rows), np.int64)
        np.maximum.at(reaches, row, stops[group])
        return reaches


def paired(rows: pa.Table, heeds_relatives: bool) -> pa.Table:
    """Those with a partner from the other parent, and with only the genes in which they have it."""
    row, keys, number = _genes_of(rows, GENE_KEY)
    proband, contig, origin, pattern = (
        number_keys(in_one_piece(rows[key]))[0][row]
        for key in ("proband", "contig", ORIGIN, DOUBTERS)
    )
    gene = first_appearances([proband, contig, number])[0]
    # A large gene has many variants, but few patterns in which a family can have one.
    kind, firsts, _ = first_appearances([gene, origin, pattern])
    masks = [
        int(each, 2) * heeds_relatives for each in rows[DOUBTERS].take(row[firsts]).to_pylist()
    ]
    kinds = [*zip(gene[firsts].tolist(), origin[firsts].tolist(), masks, strict=True)]
    in_gene = defaultdict(list)
    for own, side, mask in kinds:
        in_gene[own].append((side, mask))
    has_partner = [
        any(other != side and not mask & theirs for other, theirs in in_gene[own])
        for own, side, mask in kinds
    ]
    kept: Array = np.array(has_partner, bool)[kind]
    genes = as_lists(keys.filter(kept), np.bincount(row[kept], minlength=len(rows)))
    for key, column in (GENE_KEY, genes), (GENE, gene_names(genes)):
        rows = rows.set_column(rows.schema.get_field_index(key), key, column)
    return rows.filter(genes.is_valid())


def _genes_of(rows: pa.Table, key: str) -> tuple[Int64s, pa.Array, Int64s]:
    """For each gene of each row: that row, its name, and a number for the name."""
    lists = in_one_piece(rows[key])
    names = lists.flatten()
    return expand(lengths_of(lists))[0], names, number_keys(names)[0]
