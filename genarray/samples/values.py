"""The columns that genarray understands, and the ways in which their values are written."""

import pyarrow as pa
import pyarrow.compute as pc

from genarray.core.sex_chromosomes import Sex

SAMPLE = "sample"
FAMILY, FATHER, MOTHER, SEX, PHENOTYPE = PEDIGREE = "family", "father", "mother", "sex", "phenotype"
PARENTS = {FATHER: Sex.MALE, MOTHER: Sex.FEMALE}

SEX_WORDS = {Sex.MALE: "male", Sex.FEMALE: "female"}
SEXES = {
    **dict.fromkeys(["1", "m", "male", "man", "xy"], Sex.MALE),
    **dict.fromkeys(["2", "f", "female", "woman", "xx"], Sex.FEMALE),
    **dict.fromkeys(["0", "-9", "-", "?", "u", "unk", "unknown", "other", "none"], Sex.UNKNOWN),
}
"""By their spellings, in lower case."""
IS_AFFECTED = {
    **dict.fromkeys(["1", "unaffected", "control", "no", "false"], False),
    **dict.fromkeys(["2", "affected", "case", "yes", "true"], True),
}

# With a zero or a plus sign before it, or with more digits than a float keeps, it is a name.
_INTEGER = "-?(0|[1-9][0-9]{0,14})"
NUMBER = rf"{_INTEGER}(\.[0-9]+([eE][-+]?[0-9]{{1,2}})?|[eE][-+][0-9]{{1,2}})?"


def typed(name: str, texts: pa.Array) -> pa.Array:
    """Integers or floats, if all its values are such."""
    if name not in (SAMPLE, FAMILY, *PARENTS) and texts.null_count < len(texts):
        for pattern, kind in (_INTEGER, pa.int64()), (NUMBER, pa.float64()):
            if all_match(texts, pattern):
                return texts.cast(kind)
    return texts


def all_match(texts: pa.Array, pattern: str) -> bool:

    fits = pc.match_substring_regex(texts, f"^({pattern})$")
    return pc.all(fits).as_py() is not False
