"""A record for programs that make their own calls."""

import numbers
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from genarray.core.errors import InputError

_RESERVED = {
    "a column": re.compile(r"[\t\r\n]"),
    "an allele": re.compile(r"[\t\r\n,]"),
    "a name": re.compile(r"[\t\r\n;:=]"),
    "a filter": re.compile(r"[\t\r\n;]"),
    "an INFO value": re.compile(r"[\t\r\n;]"),
    "a FORMAT value": re.compile(r"[\t\r\n:]"),
}


@dataclass(slots=True)
class Record:
    """One line of a VCF, for an `Importer`. `str` gives its text.

    A value of a field is a number, a string, None for `.`, or a sequence of those.

    Args:
        contig: The contig's name.
        pos: The 1-based position.
        ref: The REF allele.
        alt: One ALT, or a sequence of them.
        samples: A mapping of FORMAT values for each of the header's samples. GT is text such as
            "0|1", or a sequence of allele indexes, which is unphased.
        id: The ID column.
        qual: The QUAL column.
        filter: One filter's name, or a sequence of them.
        info: The INFO values by name. A flag is True.
        end: INFO/END, which is 1-based, for a reference block or a structural variant.

    Example:
        >>> record = genarray.Record("chr1", 7, "A", ["C"], [{"GT": (0, 1)}], info={"DP": 9})
        >>> str(record).split()
        ['chr1', '7', '.', 'A', 'C', '.', '.', 'DP=9', 'GT', '0/1']
    """

    contig: str
    pos: int
    ref: str
    alt: str | Sequence[str] = ()
    samples: Sequence[Mapping[str, Any]] = ()
    _: KW_ONLY
    id: str | None = None
    qual: float | None = None
    filter: str | Sequence[str] = ()
    info: Mapping[str, Any] = field(default_factory=dict)
    end: int | None = None
    """INFO/END, for a reference block or a structural variant."""

    def __str__(self) -> str:
        try:
            return "\t".join(self._columns())
        except InputError as error:
            raise InputError(f"at {self.contig}:{self.pos}: {error}") from None

    def _columns(self) -> list[str]:
        info = self.info if self.end is None else {**self.info, "END": self.end}
        columns = [
            *(_item(each, "a column") for each in (self.contig, self.pos, self.id)),
            _item(self.ref, "an allele"),
            ",".join(_item(alt, "an allele") for alt in _listed(self.alt)) or ".",
            _item(self.qual, "a column"),
            ";".join(_item(name, "a filter") for name in _listed(self.filter)) or ".",
            ";".join(filter(None, (_info_item(*pair) for pair in info.items()))) or ".",
        ]
        if isinstance(self.samples, Mapping):
            raise InputError("samples must be a list, with a mapping for each sample")
        if self.samples:
            keys = dict.fromkeys(key for sample in self.samples for key in sample)
            keys = {"GT": None} | keys if "GT" in keys else keys
            columns.append(":".join(_item(key, "a name") for key in keys) or ".")
            columns += [
                ":".join(_call_value(key, sample.get(key)) for key in keys) or "."
                for sample in self.samples
            ]
        return columns


def _listed(value: Any) -> Iterable[Any]:
    if value is None:
        return ()
    return value if isinstance(value, Iterable) and not isinstance(value, str | bytes) else (value,)


def _item(value: Any, place: str) -> str:
    if isinstance(value, str):
        if found := _RESERVED[place].search(value):
            raise InputError(
                f"{place} cannot hold {found[0]!r}, as {value[:60]!r} does; "
                f"VCF writes it as %{ord(found[0]):02X}"
            )
        return value or "."
    if value is None:
        return "."
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if isinstance(value, numbers.Real):
        return repr(float(value))
    raise InputError(f"{place} cannot be a {type(value).__name__}")


def _values(value: Any, place: str) -> str:
    return ",".join(_item(each, place) for each in _listed(value)) or "."


def _info_item(key: str, value: Any) -> str:
    # numpy's truth values are not of Python's type, but have its name.
    if type(value).__name__ == "bool":
        return _item(key, "a name") if value else ""
    return f"{_item(key, 'a name')}={_values(value, 'an INFO value')}"


def _call_value(key: str, value: Any) -> str:
    if key != "GT" or isinstance(value, str):
        return _values(value, "a FORMAT value")
    alleles = list(_listed(value))
    # cyvcf2's genotypes end with whether they are phased, which must not pass for an allele.
    if any(type(allele).__name__ == "bool" for allele in alleles):
        raise InputError(f"GT must be text or allele indexes, not {value!r}")
    return "/".join(_item(None if n == -1 else n, "a FORMAT value") for n in alleles) or "."
