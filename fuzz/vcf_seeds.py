"""Valid VCF text that takes each of the tokeniser's routes."""

from dataclasses import dataclass
from random import Random

from fuzz.case import CONTIGS

FIELDS = {
    "INFO/END": ("1", "Integer"),
    "INFO/DP": ("1", "Integer"),
    "INFO/AC": ("A", "Integer"),
    "INFO/AF": ("A", "Float"),
    "INFO/DB": ("0", "Flag"),
    "INFO/NOTE": (".", "String"),
    "INFO/SVLEN": ("A", "Integer"),
    "FORMAT/GT": ("1", "String"),
    "FORMAT/DP": ("1", "Integer"),
    "FORMAT/AD": ("R", "Integer"),
    "FORMAT/PL": ("G", "Integer"),
    "FORMAT/SB": ("2", "Integer"),
    "FORMAT/VAF": ("A", "Float"),
    "FORMAT/PID": ("1", "String"),
    "FORMAT/KIND": ("A", "String"),
    "FORMAT/LEN": ("1", "Integer"),
}
FILTERS = ("PASS", "LowGQ")
_GENOTYPES = ["0/0", "0/1", "1|1", "0|1", "./.", ".", "1", "0/1/1", "|0/1"]


@dataclass(frozen=True, eq=False)
class Seed:
    header: bytes
    lines: list[bytes]

    @property
    def body(self) -> bytes:
        return b"".join(self.lines)


def make_seed(rng: Random) -> Seed:
    samples = rng.choice([0, 1, 1, 1, 1, 2, 3, 9, 30])
    # More blocks than a builder stages at once, of more forms than it has templates for.
    is_long = samples == 1 and rng.random() < 0.1
    writer = _Writer(rng, samples, rng.choice([2, 60]) if is_long else 2)
    contigs = [contig for contig in CONTIGS if rng.random() < 0.7] or [*CONTIGS][:1]
    most = rng.choice([2, 3, 6, 6, 12])
    lines: list[bytes] = []
    for contig in contigs:
        pos = rng.choice([0, 1, 1, 1, 40])
        for _ in range(900 if is_long and not lines else rng.randint(1, most)):
            length = rng.choice([1, 1, 2, 9, 40, 150 if is_long else 20_000])
            lines.append(f"{contig.name}\t{pos}\t{writer.record(pos, length)}\n".encode())
            pos = min(pos + rng.choice([length] * 6 + [0, 1, length + 5]), contig.length + 1)
    return Seed(writer.header().encode(), lines)


class _Writer:
    def __init__(self, rng: Random, samples: int, block_forms: int) -> None:
        self._rng, self._samples = rng, samples
        self._has_len, self._block_share = rng.random() < 0.25, rng.choice([0, 0.6, 0.9])
        self._block_keys = [self._some("DP AD PL SB PID", 0.4) for _ in range(block_forms)]
        self._is_regular = rng.random() < 0.5

    def header(self) -> str:
        lines = [f"##fileformat=VCFv4.{self._rng.choice('2245')}", "##ALT=<ID=DEL>"]
        lines += [f'##FILTER=<ID={name},Description="a, \\"b\\"">' for name in FILTERS]
        for key, (number, type_) in FIELDS.items():
            kind, name = key.split("/")
            if name != "LEN" or self._has_len:
                lines.append(f"##{kind}=<ID={name},Number={number},Type={type_}>")
        for contig in CONTIGS:
            length = f",length={contig.length}" if contig.known_length else ""
            lines.append(f"##contig=<ID={contig.name}{length}>")
        samples = "".join(f"\tS{number}" for number in range(self._samples))
        columns = "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO"
        return "\n".join([*lines, columns + (samples and "\tFORMAT" + samples), ""])

    def record(self, pos: int, length: int) -> str:
        """From its ID on."""
        rng, is_block = self._rng, self._rng.random() < self._block_share
        if is_block:
            fixed = [".", "A", rng.choice(["<NON_REF>"] * 4 + ["<*>", "."]), rng.choice("..0"), "."]
            info = [f"END={pos + length - 1}"] if rng.random() < 0.8 else []
            info_keys, keys = self._some("DP DB", 0.1), rng.choice(self._block_keys)
        else:
            alt = rng.choice(["C", "C", "C,GT", "*,T,<NON_REF>", "<DEL>", "<DUP>,<*>"])
            fixed = [rng.choice([".", "rs1"]), rng.choice(["A", "A", "ACGT"]), alt]
            fixed += [rng.choice([".", "0", "12.5", "1e3"]), rng.choice([".", "PASS;LowGQ"])]
            info, info_keys = [], self._some("DP AC AF DB NOTE SVLEN", 0.4)
            keys = self._some("DP AD PL SB" + ("" if self._is_regular else " VAF PID KIND"), 0.5)
        alts = fixed[2].count(",") + 1
        info += [k if k == "DB" else f"{k}={self._value(f'INFO/{k}', alts)}" for k in info_keys]
        columns = [*fixed, ";".join(info) or "."]
        if self._samples:
            columns.append(":".join(["GT", *["LEN"] * self._has_len, *keys]))
            columns += [self._call(keys, alts, length, is_block) for _ in range(self._samples)]
        return "\t".join(columns)

    def _call(self, keys: list[str], alts: int, length: int, is_block: bool) -> str:
        rng = self._rng
        values = [rng.choice(_GENOTYPES[: 1 if is_block else 4 if self._is_regular else None])]
        if self._has_len:
            values.append(str(length) if rng.random() < 0.8 else ".")
        values += [self._value(f"FORMAT/{key}", alts) for key in keys]
        return ":".join(values[: rng.randint(1, 3) if rng.random() < 0.05 else None])

    def _value(self, key: str, alts: int) -> str:
        number, type_ = FIELDS[key]
        counts = {"A": alts, "R": alts + 1, "G": (alts + 1) * (alts + 2) // 2, ".": 2}
        return ",".join(self._item(type_) for _ in range(counts.get(number) or int(number)))

    def _item(self, type_: str) -> str:
        rng = self._rng
        if type_ == "String":
            return rng.choice(["a", "naïve", "12_A_T", "."])
        if type_ == "Float":
            return rng.choice(["0.5", "-1", "1e-3", "0.1234567891", "."])
        return rng.choice([".", "-7", "70000"]) if rng.random() < 0.03 else str(rng.randrange(150))

    def _some(self, names: str, share: float) -> list[str]:
        return [name for name in names.split() if self._rng.random() < share]
