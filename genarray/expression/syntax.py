"""Turns an expression's text into steps, in the order in which they are worked out."""

import re
from typing import NamedTuple

from genarray.core.errors import QueryError

MAX_DEPTH = 100
MAX_CHARACTERS = 100_000
MAX_OPERATORS = 2000

_TOKEN = re.compile(
    r"""\s*(?:
        (?P<number>(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?)(?![\w.])
      | (?P<text>"[^"]*"|'[^']*')
      | (?:(?<![\w)\]])%(?=[A-Za-z]))?  # as in bcftools' %QUAL; there is no modulo
        (?P<name>(?:(?i:INFO|FORMAT|FMT)/[\w.+]+|\w[\w.]*)(?:\[[^\]]*\])?)
      | (?P<symbol>&&|\|\||[<>=!|&]=|!~|[-+*/<>=~!&|(),])
    )""",
    re.VERBOSE,
)
_COMPARISONS = ("=", "==", "!=", "<", "<=", ">", ">=", "~", "!~", "|=", "&=")
_LEVELS = (("||", "|"), ("&&", "&"), _COMPARISONS, ("+", "-"), ("*", "/"))
_PRECEDENCE = {symbol: level for level, symbols in enumerate(_LEVELS) for symbol in symbols}


class Step(NamedTuple):
    kind: str  # number, text, name, symbol, call, or Lunaris's test
    text: str
    operands: int = 0


def check_length(text: str) -> None:
    if len(text) > MAX_CHARACTERS:
        raise QueryError(
            f"it has {len(text):,} characters, and may have at most {MAX_CHARACTERS:,}"
        )


class Parser:
    def __init__(self, text: str) -> None:
        check_length(text)
        self._tokens, self._at = list[Step](), 0
        self.steps: list[Step] = []
        position, end = 0, len(text.rstrip())
        while position < end:
            match = _TOKEN.match(text, position)
            if not match or not match.lastgroup:
                raise QueryError(f"cannot read {text[position:].strip()[:20]!r}")
            self._tokens.append(Step(match.lastgroup, match[match.lastgroup]))
            position = match.end()
        self._tokens.append(Step("end", ""))
        self._expression(0, 0)
        self._expect("")
        if (count := sum(step.operands > 0 for step in self.steps)) > MAX_OPERATORS:
            raise QueryError(
                f"it has {count:,} operators, and may have at most {MAX_OPERATORS:,}; "
                'list strings as in ID="rs1,rs2", and positions as regions'
            )

    @property
    def _next(self) -> Step:
        return self._tokens[self._at]

    def _takes(self, symbol: str) -> bool:
        found = self._next.text == symbol
        self._at += found
        return found

    def _expect(self, symbol: str) -> None:
        if not self._takes(symbol):
            raise self._unexpected(repr(symbol) if symbol else "an operator")

    def _unexpected(self, wanted: str) -> QueryError:
        found = repr(self._next.text) if self._next.text else "the end"
        return QueryError(f"expected {wanted}, but found {found}")

    def _expression(self, lowest: int, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise QueryError(f"it is nested more than {MAX_DEPTH} deep")
        self._operand(depth)
        while (level := _PRECEDENCE.get(symbol := self._next.text, -1)) >= lowest:
            self._at += 1
            self._expression(level + 1, depth + 1)
            self.steps.append(Step("symbol", symbol, 2))

    def _operand(self, depth: int) -> None:
        token = self._next
        if self._takes("("):
            self._expression(0, depth + 1)
            self._expect(")")
        elif self._takes("!") or self._takes("-"):
            self._expression(_PRECEDENCE["="] if token.text == "!" else len(_LEVELS), depth + 1)
            self.steps.append(Step("symbol", token.text, 1))
        elif token.kind in ("symbol", "end"):
            raise self._unexpected("a field, a number or a string")
        else:
            self._at += 1
            if token.kind == "name" and self._takes("("):
                count = 0
                while count == 0 or self._takes(","):
                    self._expression(0, depth + 1)
                    count += 1
                self._expect(")")
                token = Step("call", token.text, count)
            self.steps.append(token)
