"""Makes the cases of each target."""

import gzip
from functools import lru_cache
from random import Random

import msgspec

from fuzz.bcf_writer import BcfWriter, bcf_header, framed
from fuzz.bgzf_writer import blocks_of, misframed
from fuzz.callsets import make_callsets
from fuzz.case import CONTIGS, Case, Reading
from fuzz.csv_seeds import make_csv
from fuzz.index_writer import entries_of, index_words, joined, mutate_words
from fuzz.mutations import mutate_binary, mutate_text
from fuzz.packed import make_packed
from fuzz.tiles import make_tiles
from fuzz.vcf_seeds import FIELDS, Seed, make_seed
from fuzz.workspaces import make_workspace
from genarray.core.contigs import COLUMN_LIMIT
from genarray.core.fields import END, GT, Field, FieldType
from genarray.runtime.tuning import Tuning

TARGETS = {
    "header": 2,
    "vcf": 6,
    "bcf": 6,
    "bgzf": 1,
    "index": 3,
    "csv": 2,
    "stream": 2,
    "packed": 2,
    "tiles": 2,
    "workspace": 1,
    "callsets": 1,
}
"""Each one's share of the cases."""

_POOL_SEEDS = 16
# No header can give GT or END another type.
_RETYPABLE = [key for key in FIELDS if key not in (GT, END)]


class Generator:
    """Without `mutates`, every case is valid."""

    def __init__(self, seed: int, mutates: bool = True) -> None:
        self._rng, self._mutates = Random(seed), mutates
        self._pool = [make_seed(self._rng) for _ in range(_POOL_SEEDS)]

    def case(self, target: str | None = None) -> Case:
        rng = self._rng
        target = target or rng.choices([*TARGETS], [*TARGETS.values()])[0]
        if rng.random() < 0.1:
            self._pool[rng.randrange(_POOL_SEEDS)] = make_seed(rng)
        seed, index = rng.choice(self._pool), None
        keep_all, is_bcf = rng.random() < 0.7, rng.random() < 0.5
        match target:
            case "header":
                text = self._text(seed.header, seed.header)
                data = self._bcf(seed, text, False) if is_bcf else text + seed.body
            case "vcf" | "stream":
                data = seed.header + self._text(seed.body, rng.choice(self._pool).body)
            case "bcf":
                data = self._bcf(seed, seed.header, self._mutates)
            case "bgzf":
                plain = self._bcf(seed, seed.header, False) if is_bcf else seed.header + seed.body
                data = self._compressed(plain)
            case "index":
                data, index = self._indexed(seed, is_bcf)
            case "packed":
                data = make_packed(rng, self._mutates)
            case "tiles":
                data = make_tiles(rng, self._mutates)
            case "callsets":
                data = make_callsets(rng, self._mutates)
            case "workspace":
                data = msgspec.msgpack.encode(make_workspace(rng, self._mutates))
            case _:
                data = self._text(make_csv(rng, keep_all), make_csv(rng, keep_all))
        return Case(target, data, index, self._reading(len(data), keep_all))

    def _text(self, text: bytes, donor: bytes) -> bytes:
        return mutate_text(self._rng, text, donor) if self._mutates else text

    def _bcf(self, seed: Seed, header: bytes, mutates: bool) -> bytes:
        data = bcf_header(header) + b"".join(self._bcf_records(seed, mutates))
        if self._mutates and self._rng.random() < 0.05:
            return mutate_binary(self._rng, data, data)
        return data

    def _bcf_records(self, seed: Seed, mutates: bool) -> list[bytes]:
        rng, records = self._rng, list(_sound_records(seed))
        for at in rng.choices(range(len(records)), k=rng.choice([1, 1, 2]) * mutates):
            is_typed = rng.random() < 0.6
            oddity = rng.choice([1, 3]) / len(records[at]) * is_typed
            parts = list(BcfWriter(rng, oddity).record(seed.lines[at]))
            if not is_typed:
                # The lengths are made to fit, or nearly all would be refused at the door.
                which = rng.randrange(2)
                parts[which] = mutate_binary(rng, parts[which], rng.choice(records))
            records[at] = framed(*parts)
        return records

    def _block_size(self, size: int) -> int:
        return min(max(self._rng.choice([size // 30, size // 5, size]), 1), 0xFF00)

    def _compressed(self, data: bytes) -> bytes:
        rng = self._rng
        if rng.random() < 0.2:
            cut = rng.randint(0, len(data))
            data = b"".join(gzip.compress(part, 1, mtime=0) for part in (data[:cut], data[cut:]))
            return mutate_binary(rng, data, data) if self._mutates else data
        blocks = blocks_of(data, self._block_size(len(data)))
        return misframed(rng, blocks) if self._mutates else b"".join(blocks)

    def _indexed(self, seed: Seed, is_bcf: bool) -> tuple[bytes, bytes]:
        """Either the index is wrong, or the records that it points to are."""
        rng = self._rng
        in_records = self._mutates and rng.random() < 0.25
        if is_bcf:
            parts = [bcf_header(seed.header), *self._bcf_records(seed, in_records)]
        else:
            parts = [seed.header, *seed.lines]
            if in_records:
                at = rng.randrange(1, len(parts))
                parts[at] = self._text(parts[at], seed.body)
        block_size = self._block_size(sum(map(len, parts)))
        blocks = blocks_of(b"".join(parts), block_size)
        entries = entries_of(seed.lines, [*map(len, parts)], blocks, block_size)
        words = index_words(entries, is_bcf or rng.random() < 0.5, is_bcf)
        index = joined(words)
        if self._mutates and not in_records:
            is_aimed = rng.random() < 0.8
            index = (
                joined(mutate_words(rng, words)) if is_aimed else mutate_binary(rng, index, index)
            )
        return b"".join(blocks), b"".join(blocks_of(index, 0xFF00))

    def _reading(self, size: int, keep_all: bool) -> Reading:
        rng, begin, stop = self._rng, 0, COLUMN_LIMIT
        if rng.random() < 0.4:
            begin = rng.choice([0, *CONTIGS.offsets.tolist()]) + rng.choice([0, 1, 5, 45, 20_005])
            stop = begin + rng.choice([1, 10, 100, 20_000, 2**33])
        retyped = rng.sample(_RETYPABLE, rng.choice([0, 0, 1, 4]) * self._mutates)
        return Reading(
            action=rng.choice(["load"] * 8 + ["excerpt", "survey"]),
            begin=begin,
            stop=stop,
            skip=rng.choice([0] * 8 + [1, 3]),
            strict=self._mutates and rng.random() < 0.3,
            keep_all=keep_all,
            sample_mask=rng.choice([-1, -1, rng.getrandbits(32)]),
            unlisted=() if keep_all else tuple(rng.sample([*FIELDS], rng.choice([0, 1, 5]))),
            row_step=rng.choice([1, 1, 1, 2]),
            other_fields=tuple(
                Field(key, rng.choice([*FieldType][1:]), rng.choice("1.2ARG")) for key in retyped
            ),
            tuning=Tuning(
                window=rng.choice([1, 16, 4096]),
                band=rng.choice([1, 2, 7, 250]),
                chunk_bytes=size // rng.choices([1, 3, 1000], [12, 7, 1])[0] + 1,
                segment_bytes=rng.choice([200, 2**26]),
            ),
        )


@lru_cache(maxsize=2 * _POOL_SEEDS)
def _sound_records(seed: Seed) -> list[bytes]:
    writer = BcfWriter(Random(0), oddity=0)
    return [framed(*writer.record(line)) for line in seed.lines]
