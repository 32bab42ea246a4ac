"""Names for columns, arrays and files, and samples' names within a text."""

import re
from collections.abc import Callable, Iterable
from itertools import count

LONG_NAME = 6
# A name does not begin or end within a number, nor a short one within a word.
_EDGES = {
    True: re.compile(r"(?!(?<=\d)\d)"),
    False: re.compile(r"(?!(?<=[^\W\d_])[^\W\d_]|(?<=\d)\d)"),
}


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


class NameFinder:
    """Finds samples' names among the words and paths of a text, in any letter case."""

    def __init__(self, names: Iterable[str]) -> None:
        # A letter or a small number is everywhere, and tells of no one.
        telling = (n for n in names if len(n) > (3 if n.isdecimal() else 1))
        self._names = {name.casefold() for name in telling}
        self._lengths = {*map(len, self._names)}

    def __len__(self) -> int:
        return len(self._names)

    def found_in(self, text: str) -> set[str]:
        """Folded to one case."""
        text, found = text.casefold(), set[str]()
        for is_long, edge in _EDGES.items():
            if lengths := [n for n in self._lengths if (n >= LONG_NAME) == is_long]:
                edges = {each.start() for each in edge.finditer(text)}
                parts = (text[at : at + n] for at in edges for n in lengths if at + n in edges)
                found |= self._names.intersection(parts)
        return found
