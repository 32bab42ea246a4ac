"""An expression, checked once and then evaluated on whole columns."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np
import pyarrow as pa

from genarray.core.errors import QueryError
from genarray.core.ragged import Array
from genarray.expression import functions, operators
from genarray.expression.names import BlankTable, CallNames, FieldNames, Schema, Table, spellings_in
from genarray.expression.syntax import Parser, Step
from genarray.expression.values import Operand, Truth, Values


class Expression:
    """`per_call` says that the rows are calls. `given` are names whose values the caller brings."""

    def __init__(
        self,
        text: str,
        names: FieldNames,
        *,
        samples: int = 1,
        per_call: bool = False,
        excludes: bool = False,
        given: Iterable[str] = (),
    ) -> None:
        self._names, self._per_call, self._excludes = names, per_call, excludes
        blank = BlankTable(samples=samples)
        try:
            self._steps = Parser(text).steps
            self.matches(blank, dict.fromkeys(given, Values.single(pa.array([], pa.int64()))))
        except QueryError as error:
            raise QueryError(f"in the expression {text[:200]!r}: {error}") from None
        self.fields = list(blank.fields.values())

    def matches(self, table: Table, given: Mapping[str, Values] | None = None) -> Array:
        known: dict[str, Values | Truth] = dict(given or {})
        shape = table.count, table.samples

        def look_up(text: str) -> Operand:
            name, bracket, subscript = text.removesuffix("]").partition("[")
            if name not in known:
                known[name] = self._names.look_up(name, table)
            if not bracket:
                return known[name]
            values = operators.as_values(known[name], shape)
            return functions.subscripted(values, subscript, shape, self._per_call)

        return np.asarray(evaluate(self._steps, look_up, table).rows != self._excludes)


def call_test(where: str | None, schema: Schema, excludes: bool = False) -> Expression | None:
    if where is None:
        return None
    names = CallNames(schema.fields, spellings_in(schema))
    return Expression(where, names, per_call=True, excludes=excludes)


def site_test(
    where: str | None, schema: Schema, samples: int, excludes: bool, is_strict: bool = True
) -> Expression | None:
    if where is None:
        return None
    names = FieldNames(schema.fields, spellings_in(schema), is_strict=is_strict)
    return Expression(where, names, samples=samples, excludes=excludes)


def evaluate(steps: Iterable[Step], look_up: Callable[[str], Operand], table: Table) -> Truth:
    stack: list[Operand] = []
    for step in steps:
        first = len(stack) - step.operands
        if step.kind == "name":
            stack.append(look_up(step.text))
        else:
            stack[first:] = [_apply(step, stack[first:], table)]
    return operators.as_truth(stack[0], (table.count, table.samples))


def _apply(step: Step, operands: list[Operand], table: Table) -> Operand:
    shape = table.count, table.samples
    if step.kind == "number":
        return int(step.text) if step.text.isdecimal() and len(step.text) < 19 else float(step.text)
    if step.kind == "text":
        return step.text[1:-1]
    if step.kind == "call":
        return functions.call(step.text, operands, table)
    if step.text == "!":
        return operators.as_truth(operands[0], shape).negated()
    if step.operands == 1:
        if isinstance(operands[0], int | float):
            return -operands[0]
        return operators.calculate("-", 0, operands[0], shape)
    left, right = operands
    if step.kind == "test":
        is_absent = operators.as_values(left, shape).are_absent()
        rows = operators.compare(step.text, left, right, shape).rows
        return Truth(rows & ~is_absent, None, is_absent)
    if step.text in operators.LOGIC:
        sides = operators.as_truth(left, shape), operators.as_truth(right, shape)
        return operators.combine(step.text, *sides)
    if step.text in operators.ARITHMETIC:
        return operators.calculate(step.text, left, right, shape)
    return operators.compare(step.text, left, right, shape)
