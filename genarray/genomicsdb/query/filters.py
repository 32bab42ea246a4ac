"""`query_filter`: the expression engine, under GenomicsDB's names and rules."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from genarray.core.fields import Field
from genarray.core.intervals import Int64s
from genarray.core.ragged import Array
from genarray.expression.evaluate import Expression
from genarray.expression.names import FieldNames
from genarray.expression.values import Values
from genarray.genomicsdb.query.attributes import Attribute
from genarray.scan.call_table import CallTable


class CallFilter:
    """A call that lacks a field which the expression names passes, as in GenomicsDB."""

    def __init__(self, text: str, attributes: Mapping[str, Attribute]) -> None:
        fields = {name: each.field for name, each in attributes.items() if each.field}
        names = FieldNames({field.key: field for field in fields.values()}, aliases=fields)
        self._expression = Expression(text, names, per_call=True, given=("POS", "ROW"))
        self.fields: list[Field] = self._expression.fields

    def passes(self, table: CallTable, rows: Int64s) -> Array:
        given = {"POS": table.columns, "ROW": rows}
        passes = self._expression.matches(
            table, {name: Values.single(pa.array(values)) for name, values in given.items()}
        )
        lacks = np.zeros(table.count, bool)
        for field in self.fields:
            lacks |= table.field(field).are_absent()
        return passes | lacks
