"""How each kind of record and header that a program may hand over becomes VCF text."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import lru_cache
from typing import Any

from genarray.core.errors import InputError
from genarray.formats.vcf.header import Header, parse_header, parse_samples
from genarray.formats.vcf.record import Record

_Restore = Callable[[Any, str], str]


def header_of(origin: str, name: str, header: object) -> Header:
    """From text, lines, a cyvcf2 VCF, or a pysam VariantHeader or VariantFile."""
    if _is_a(type(header), "cyvcf2", "VCF"):
        header = header.raw_header  # type: ignore[attr-defined]
    elif _is_a(type(header), "pysam", "VariantFile"):
        header = str(header.header)  # type: ignore[attr-defined]
    elif _is_a(type(header), "pysam", "VariantHeader"):
        header = str(header)
    elif isinstance(header, list | tuple):
        header = "\n".join(line.removesuffix("\n") for line in header)
    if not isinstance(header, str | bytes):
        raise TypeError(
            f"{origin}: the header must be text, or cyvcf2's or pysam's, "
            f"not a {type(header).__name__}"
        )
    text = header.encode(errors="surrogatepass") if isinstance(header, str) else header
    return parse_header(origin, name, [text])


class RecordPrinter:
    """htslib prints six digits of a float, so those of the libraries' records are written anew."""

    def __init__(self, origin: str, samples: Sequence[str], floats: Collection[str]) -> None:
        """`floats` are the keys of the Float fields."""
        self._origin, self._samples, self._floats = origin, samples, floats
        self._info_floats = {key.removeprefix("INFO/") for key in floats if key.startswith("INFO/")}
        self.float_places = lru_cache(maxsize=64)(self._float_places)

    def methods_for(self, record: Any) -> tuple[Callable[[Any], str], _Restore | None]:
        """How to print such a record, and how to restore the floats of what was printed."""
        kind = type(record)
        if issubclass(kind, str | bytes):
            return self._line, None
        if issubclass(kind, Record):
            return self._record, None
        if _is_a(kind, "cyvcf2", "Variant"):
            return str, self._restore_cyvcf2
        if _is_a(kind, "pysam", "VariantRecord"):
            self._check_order(record.header.samples)
            return str, self._restore_pysam
        raise InputError(
            f"{self._origin}: a record must be a VCF line, a genarray.Record, a cyvcf2 Variant "
            f"or a pysam VariantRecord, not a {kind.__name__}"
        )

    def _check_order(self, samples: Iterable[str]) -> None:
        """A header may rename the samples, but hardly give one the name of another."""
        places = {name: place for place, name in enumerate(self._samples)}
        for place, name in enumerate(samples):
            if places.get(name, place) != place:
                raise InputError(
                    f"{self._origin}: {name} is sample {place} of the records, "
                    f"but sample {places[name]} of the header"
                )

    def _float_places(self, format_keys: str) -> list[tuple[int, str]]:
        keys = enumerate(format_keys.split(":"))
        return [(place, key) for place, key in keys if f"FORMAT/{key}" in self._floats]

    def _line(self, line: str | bytes) -> str:
        """An open file's header lines pass as blank ones, if they name the same samples."""
        try:
            text = line if isinstance(line, str) else line.decode()
        except UnicodeDecodeError:
            raise InputError(f"{self._origin}: a line is not UTF-8: {line[:60]!r}") from None
        if not text.startswith(("#", "\ufeff#")) or "\n" in text.rstrip():
            return text
        if text[:6].upper() == "#CHROM" and parse_samples(self._origin, text.encode()) != tuple(
            self._samples
        ):
            raise InputError(f"{self._origin}: its #CHROM line names other samples than its header")
        return ""

    def _record(self, record: Record) -> str:
        try:
            return str(record)
        except InputError as error:
            raise InputError(f"{self._origin}: {error}") from None

    def _restore_cyvcf2(self, record: Any, line: str) -> str:
        return self._restore(
            line, record.QUAL, record.INFO, lambda key: record.format(key).tolist()
        )

    def _restore_pysam(self, record: Any, line: str) -> str:
        calls = record.samples.values
        return self._restore(line, record.qual, record.info, lambda key: [c[key] for c in calls()])

    def _restore(
        self, line: str, qual: Any, info: Any, by_sample: Callable[[str], list[Any]]
    ) -> str:
        columns = line.removesuffix("\n").split("\t", 9)
        columns[5] = _exact(columns[5], qual)
        items = columns[7].split(";")
        for place, item in enumerate(items):
            key, equals, text = item.partition("=")
            if equals and key in self._info_floats:
                items[place] = f"{key}={_exact(text, info.get(key))}"
        columns[7] = ";".join(items)
        if len(columns) > 9 and (places := self.float_places(columns[8])):
            calls = [call.split(":") for call in columns[9].split("\t")]
            for place, key in places:
                for call, values in zip(calls, by_sample(key), strict=True):
                    if place < len(call):
                        call[place] = _exact(call[place], values)
            columns[9] = "\t".join(map(":".join, calls))
        return "\t".join(columns)


def _exact(text: str, value: Any) -> str:
    """Nine digits tell any two 32-bit floats apart."""
    if isinstance(value, float):
        return f"{value:.9g}" if math.isfinite(value) and "," not in text else text
    if not isinstance(value, (list, tuple)):
        return text
    texts = text.split(",")
    exact = [_exact(*pair) for pair in zip(texts, value, strict=False)]
    return ",".join(exact + texts[len(exact) :])


def _is_a(kind: type, package: str, name: str) -> bool:
    """By name, so that neither library has to be installed."""
    return any(
        each.__name__ == name and each.__module__.startswith(package) for each in kind.__mro__
    )
