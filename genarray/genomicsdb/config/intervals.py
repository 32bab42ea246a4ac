"""The intervals that a load is asked for, by -L or by its loader file."""

import base64

import deflate
import msgspec
import numpy as np

from genarray.core.contigs import ContigMap
from genarray.core.errors import ConfigError, GenarrayError, QueryError, abridged
from genarray.core.intervals import Intervals
from genarray.core.regions import THE_FILES, Regions, parse_regions
from genarray.formats.region_files import IntervalsLike, read_intervals
from genarray.genomicsdb.config.document import Section

INTERVAL_KEYS = "intervals", "interval_padding", "packed_intervals"
_MOST_LISTED = 1000


def asked_columns(intervals: IntervalsLike, padding: int, contigs: ContigMap) -> Intervals:
    """They are never empty."""
    try:
        regions = read_intervals(intervals, contigs.get, is_for_load=True).padded(padding)
        columns = parse_regions(regions, contigs, THE_FILES)
    except QueryError as error:
        raise ConfigError(str(error)) from None
    if not columns:
        raise ConfigError(
            "the intervals select nothing, so nothing is loaded; the contigs are "
            f"{abridged(contigs.names, 4) or 'none'}"
        )
    return columns


def parse_intervals(loader: Section, contigs: ContigMap) -> Intervals | None:
    key = loader.preferred("intervals", "packed_intervals")
    padding = loader.integer("interval_padding", default=0)
    if key is None:
        if padding:
            raise loader["interval_padding"].error("there are no intervals to widen")
        return None
    given = [node.as_text() for node in loader.many(key)]
    try:
        return asked_columns(
            given if key == "intervals" else _unpacked("".join(given)), padding, contigs
        )
    except (GenarrayError, OSError) as error:
        raise loader[key].error(str(error)) from None


def interval_settings(columns: Intervals | None, contigs: ContigMap) -> dict[str, object]:
    """By contig and position, so that they mean the same under any vid."""
    if columns is None:
        return {}
    regions = Regions.at(columns, contigs)
    # A comma would part two regions, and a few other characters suggest a file.
    if len(regions) <= _MOST_LISTED and not any({*",/{}"} & {*name} for name in regions.contigs):
        return {"intervals": list(regions)}
    steps = np.diff(regions.rows.T, prepend=0).astype("<i8").tobytes()
    content = deflate.gzip_compress(msgspec.msgpack.encode([regions.contigs, steps]), 1)
    return {"packed_intervals": base64.b64encode(content).decode()}


def _unpacked(text: str) -> Regions:
    try:
        content = deflate.gzip_decompress(base64.b64decode(text))
        names, steps = msgspec.msgpack.decode(content, type=tuple[list[str], bytes])
        return Regions(names, np.frombuffer(steps, "<i8").reshape(3, -1).cumsum(axis=1).T)
    except (ValueError, deflate.DeflateError, msgspec.DecodeError):
        raise ConfigError("it is not as genarray init wrote it; run that again") from None
