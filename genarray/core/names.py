"""Names for columns, arrays and files."""

from collections.abc import Callable, Iterable
from itertools import count


def distinct_names(
    wished: Iterable[str], taken: Iterable[str] = (), fold: Callable[[str], str] = str.lower
) -> list[str]:
    """A name that is taken, by default in any case, gets the first free `_1`, `_2`, ..."""
    used, names = {*map(fold, taken)}, []
    for name in wished:
        options = (f"{name}_{n}" if n else name for n in count())
        names.append(next(each for each in options if fold(each) not in used))
        used.add(fold(names[-1]))
    return names
