"""Turns a filter in Lunaris's syntax into the same steps as an expression in bcftools'."""

import re

from genarray.core.errors import QueryError
from genarray.expression.syntax import MAX_DEPTH, Step, check_length

MAX_PATTERN = 1000

_TEST = re.compile(
    r"""\s*(?:`(?P<quoted>[^`]*)`|(?P<plain>[^\s()`"<>=!~]+))\s*(?:
        (?P<match>==|!=~|!=|=~|!~|~)\s*"(?P<text>[^"]*)"
      | (?P<order>[<>]=?)\s*(?P<number>[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)
    )""",
    re.VERBOSE,
)
_MARK = re.compile(r"\s*([()]|(?:AND|OR)\b)")


class Filter:
    def __init__(self, text: str) -> None:
        check_length(text)
        self._text, self._at = text, 0
        self.steps: list[Step] = []
        # A `name` step has a place in this list, of fields and whether each is tested as a number.
        self.operands: list[tuple[str, bool]] = []
        if text.strip():
            self._series("OR", 0)
        if text[self._at :].strip():
            raise self._unexpected("AND or OR")

    def _takes(self, mark: str) -> bool:
        if (found := _MARK.match(self._text, self._at)) and found[1] == mark:
            self._at = found.end()
            return True
        return False

    def _series(self, mark: str, depth: int) -> None:
        is_first = True
        while is_first or self._takes(mark):
            self._series("AND", depth) if mark == "OR" else self._test(depth)
            self.steps += [] if is_first else [Step("symbol", mark, 2)]
            is_first = False

    def _test(self, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise QueryError(f"it is nested more than {MAX_DEPTH} deep")
        if self._takes("("):
            self._series("OR", depth + 1)
            if not self._takes(")"):
                raise self._unexpected("')'")
            return
        if not (test := _TEST.match(self._text, self._at)):
            raise self._unexpected(
                'a test such as kind == "promoter" or p < 5e-8 (a number has no ==)'
            )
        self._at = test.end()
        self.steps.append(Step("name", str(len(self.operands))))
        self.operands.append((test["plain"] or test["quoted"], bool(test["order"])))
        if test["order"]:
            self.steps += [Step("number", test["number"]), Step("test", test["order"], 2)]
            return
        symbol, pattern = test["match"], test["text"]
        if "~" not in symbol:
            pattern = "".join(c if c.isalnum() else f"\\x{{{ord(c):x}}}" for c in pattern)
        elif len(pattern) > MAX_PATTERN:
            raise QueryError(f"a regular expression may have at most {MAX_PATTERN:,} characters")
        pattern = f"(?:{pattern})" if symbol in ("~", "!~") else rf"\A(?:{pattern})\z"
        symbol = "!~" if "!" in symbol else "~"
        self.steps += [Step("text", f'"{pattern}"'), Step("test", symbol, 2)]

    def _unexpected(self, wanted: str) -> QueryError:
        rest = self._text[self._at :].strip()
        return QueryError(f"expected {wanted}, but found {repr(rest[:30]) if rest else 'the end'}")
