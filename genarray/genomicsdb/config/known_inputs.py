"""What `init` and `add` know of the inputs, and GenomicsDB's three files have no place for."""

from collections.abc import Container, Mapping
from typing import NamedTuple

import msgspec

from genarray.core.errors import ConfigError
from genarray.fs.locations import Location, backend

KNOWN_INPUTS = "loader.inputs.json"


class FolderChoice(NamedTuple):
    """What one command took of a store or a workspace."""

    edition: str
    samples: tuple[str, ...] | None  # None for all


class KnownInput(msgspec.Struct, frozen=True, omit_defaults=True):
    outline: str = ""  # as `InputFile` has it, by which a staged copy is known
    index: str = ""  # its path, if a sample map gave one
    index_outline: str = ""
    choices: tuple[FolderChoice, ...] = ()  # if it is a folder; the latest last


def read_known_inputs(folder: Location) -> dict[str, KnownInput]:
    """By path."""
    if not (path := folder / KNOWN_INPUTS).is_file():
        return {}
    try:
        return msgspec.json.decode(path.read_bytes(), type=dict[str, KnownInput])
    except msgspec.DecodeError as error:
        raise ConfigError(f"{path}: {error}; delete it, or run genarray init again") from None


def write_known_inputs(
    folder: Location, inputs: Mapping[str, KnownInput], kept: Container[str] | None = None
) -> None:
    """Of the earlier ones, those at the `kept` paths stay; by default, all."""
    earlier = read_known_inputs(folder) if kept is None or kept else {}
    known = {p: each for p, each in earlier.items() if kept is None or p in kept or each.choices}
    for path, each in inputs.items():
        older = (c for c in known.get(path, each).choices if each.choices and c not in each.choices)
        known[path] = msgspec.structs.replace(each, choices=(*older, *each.choices))
    if known != earlier or not known:
        lines = (msgspec.json.encode({path: each})[1:-1] for path, each in known.items())
        backend(folder / KNOWN_INPUTS).overwrite(b"{\n  " + b",\n  ".join(lines) + b"\n}\n")
