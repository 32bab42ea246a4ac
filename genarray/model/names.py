"""Names for columns, arrays and files."""

from collections.abc import Iterable
from itertools import count


def distinct_names(wished: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """A name that is taken, in any letter case, gets the first free suffix of `_1`, `_2`, ..."""
    used, names = {name.lower() for name in taken}, []
    for name in wished:
        options = (f"{name}_{n}" if n else name for n in count())
        names.append(next(each for each in options if each.lower() not in used))
        used.add(names[-1].lower())
    return names
