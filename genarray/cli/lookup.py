"""Look a variant up in the catalog: has it been seen, and in whom?"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from genarray.cli import arguments, selection, table_output
from genarray.cli.messages import say

if TYPE_CHECKING:
    import pyarrow as pa

EXAMPLE = "genarray lookup cohort chr7:117559590:ATCT:A"

_COUNTS = "het", "hom_alt", "hom_ref", "other_alt", "no_call", "ac", "an", "af"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_store(parser)
    parser.add_argument(
        "variants",
        metavar="VARIANT",
        nargs="+",
        help="CHROM:POS:REF:ALT in any spelling, or a variant_id",
    )
    selection.add_samples(parser)
    parser.add_argument(
        "--all", action="store_true", help="also list the samples that are not carriers"
    )
    selection.add_thresholds(parser)
    table_output.add_output(parser, "table")


def run(options: argparse.Namespace) -> None:
    from genarray.catalog.lookup import find_variants
    from genarray.catalog.reader import IDENTITY
    from genarray.catalog.variants import EVERY_KIND
    from genarray.export.tables import json_texts

    form = table_output.format_of(options)
    reader = selection.open_reader(options)
    catalog, chosen = reader.catalog, selection.chosen(options, reader, in_catalog=True)
    found = find_variants(catalog, options.variants)
    calls = reader.carriers(chosen, EVERY_KIND if options.all else "carrier", found).read_all()
    for text in found.unseen:
        say(options, f"{text} has not been seen")
    if form == "tsv":
        return table_output.write_rows(options, form, calls.to_reader())
    counted = reader.variants(chosen, None, found)
    variants, rows = counted.read_all().to_pylist(), defaultdict(list)
    for row, number in enumerate(calls["variant_id"].to_pylist()):
        rows[number].append(row)
    details = calls.drop_columns([*IDENTITY.names, "end"])
    tables = [
        details.take(own) if (own := rows[each["variant_id"]]) else details[:0] for each in variants
    ]
    pairs = zip(variants, tables, strict=True)
    if form == "json":
        texts = json_texts(each | {"carriers": table.to_pylist()} for each, table in pairs)
    else:
        texts = (text for n, pair in enumerate(pairs) for text in (b"\n" * (n > 0), *_shown(*pair)))
    table_output.write(options, texts)


def _shown(variant: dict[str, Any], calls: "pa.Table") -> Iterator[bytes]:
    from genarray.export.tables import aligned_text, shown

    end = f"-{variant['end']}" if variant["alt"].startswith("<") else ""
    lines = ["{contig}:{pos}{0}:{ref}:{alt}  id {variant_id}".format(end, **variant)]
    lines.append("  ".join(f"{name} {shown(variant[name])}" for name in _COUNTS))
    lines += [f"{key} {shown(value)}" for key, value in variant.items() if "." in key]
    yield "".join(f"{line}\n" for line in lines).encode()
    if len(calls):
        filled = [name for name in calls.column_names if calls[name].null_count < len(calls)]
        yield aligned_text(calls.select([name for name in filled if name != "file"]))
