"""Show a store's samples, contigs, fields, partitions, size and TileDB arrays."""

import argparse
import json

import genarray
from genarray.cli import arguments
from genarray.cli.messages import counted, size_text
from genarray.core.errors import abridged

EXAMPLE = "genarray info cohort --json"

_MOST_ARRAYS = 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_store(parser)
    arguments.add_json(parser)


def run(options: argparse.Namespace) -> None:
    info = genarray.open(options.store, array=options.array, snapshot=options.snapshot).info()
    if options.json:
        print(json.dumps(info, indent=2))
        return
    for workspace, commit in info["snapshots"].items():
        print(f"Workspace: {workspace} (snapshot {commit}, format {info['format_version']})")
    print(f"Size: {size_text(info['bytes'])}")
    print(f"Samples ({len(info['samples']):,}): {abridged(info['samples'])}")
    print(f"Contigs ({len(info['contigs']):,}): {abridged(c['name'] for c in info['contigs'])}")
    print(f"Fields ({len(info['fields']):,}): {abridged((f['key'] for f in info['fields']), 60)}")
    print(f"Partitions ({len(info['partitions']):,}):")
    for each in info["partitions"]:
        extent = f"{each['from']} to {each['to']}"
        if rows := each["rows"]:
            extent = f"rows {rows[0]} to {'the last' if rows[1] is None else rows[1]}"
        print(
            f"  rank {each['rank']}, array {each['array']}: {extent}, "
            f"{counted(each['records'], 'record')}, {size_text(each['bytes'])}"
            + ("" if each["complete"] else ", INCOMPLETE")
        )
    if catalog := info["catalog"]:
        standing = "" if catalog["is_current"] else ", BEHIND THE STORE"
        print(f"Catalog: on {catalog['reference']}, {size_text(catalog['bytes'])}{standing}")
        for source in catalog["annotations"]:
            standing = "" if source["is_current"] else "; BEHIND THE CATALOG"
            columns = abridged(source["columns"], 20)
            print(f"  {source['name']} {source['version']}: {columns}{standing}")
    print(f"TileDB arrays ({len(info['arrays']):,}):")
    for uri in info["arrays"][:_MOST_ARRAYS]:
        print(f"  {uri}")
    if len(info["arrays"]) > _MOST_ARRAYS:
        print("  ... (--json lists them all)")
