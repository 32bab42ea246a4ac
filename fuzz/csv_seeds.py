"""Valid lines of GenomicsDB's CSV, with every kind of cell."""

from random import Random

from fuzz.case import CONTIGS
from genarray.core.fields import Field, FieldType
from genarray.genomicsdb.config.settings import Vid, VidField
from genarray.genomicsdb.csv.reader import CsvLayout

ROWS = (0, 1, 5)
_TYPES = {"int": FieldType.INTEGER, "float": FieldType.FLOAT, "flag": FieldType.FLAG}


def _entry(name: str, classes: str, type_: str, length: str = "1") -> VidField:
    field_type = FieldType.STRING if name == "GT" else _TYPES.get(type_, FieldType.STRING)
    number = "0" if type_ == "flag" else {"VAR": ".", "P": "1", "PP": "1"}.get(length, length)
    kinds = tuple(classes.split())
    fields = tuple(Field(f"{k}/{name}", field_type, number) for k in kinds if k != "FILTER")
    return VidField(name, name, kinds, (type_,), (length,), fields)


def layout_of(is_full: bool) -> CsvLayout:
    """The full one has IDs and phases."""
    fields = [
        _entry("PASS", "FILTER", "int"),
        _entry("DP", "INFO FORMAT", "int"),
        _entry("LowGQ", "FILTER", "int"),
        _entry("GT", "FORMAT", "int", "PP" if is_full else "P"),
        _entry("DB", "INFO", "flag"),
        _entry("NOTE", "INFO", "string", "VAR"),
        _entry("AF", "INFO", "float", "A"),
        _entry("SB", "FORMAT", "int", "2"),
        _entry("PID", "FORMAT", "string", "VAR"),
        *[_entry("ID", "", "string", "VAR")] * is_full,
    ]
    return CsvLayout.of(Vid("vid.json", CONTIGS, tuple(fields)))


def make_csv(rng: Random, is_full: bool) -> bytes:
    lines, begin = [], rng.choice([0, 7, 199_990, 2**32 - 20])
    for _ in range(rng.randint(1, 10)):
        length = rng.choice([1, 1, 2, 9])
        if rng.random() < 0.5:
            ref_alt, id_, info, gt = "A,&", "", ",0,,,,0", ["0", "0"]
        else:
            ref_alt, id_, gt = "CT,C|G|&", "rs1", [rng.choice("012"), rng.choice(["1", "-1"])]
            note = rng.choice(["naïve", '"a, ""b"""', ""])
            info = f"9.5,2,0,3,30,1,{note},3,0.5,,1e-3"
        calls = f"3,{gt[0]},{rng.choice('01')},{gt[1]}" if is_full else f"2,{gt[0]},{gt[1]}"
        cells = [rng.choice(ROWS), begin, begin + length - 1, ref_alt, *[id_] * is_full, info]
        cells += [rng.randrange(99), calls, rng.choice([",", "4,-5"]), rng.choice(["", "", "x"])]
        lines.append(",".join(map(str, cells)) + "\n")
        begin += rng.choice([0, length, length])
    return "".join(lines).encode()
