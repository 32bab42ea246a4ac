"""What the commands that read the catalog share."""

import argparse
from typing import TYPE_CHECKING

from genarray.cli import selection

if TYPE_CHECKING:
    from genarray.catalog.reader import Catalog


def add_min_gq(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--min-gq",
        metavar="N",
        type=float,
        help="count a call or a reference block below this GQ as not called",
    )


def open_catalog(options: argparse.Namespace) -> "Catalog":
    from genarray.catalog.reader import Catalog
    from genarray.runtime.tuning import DEFAULT_TUNING

    return Catalog(selection.open_snapshot(options), DEFAULT_TUNING)


def chosen(
    options: argparse.Namespace, catalog: "Catalog"
) -> tuple[list[str] | None, list[str] | None]:
    """The regions and the samples."""
    regions = selection.regions(options, catalog.genome.get) if "regions" in options else None
    return regions, selection.samples(
        options, catalog.snapshot, lambda: catalog.ready(catalog.columns(regions), None)
    )
