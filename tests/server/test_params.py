"""A mistake in a query string is named by its parameter."""

import pytest
from starlette.datastructures import QueryParams

from genarray import QueryError
from genarray.server.params import Asked


def read(query):
    asked = Asked(None, QueryParams(query))
    asked.allow("min_gq", "where", "format")
    return asked.number("min_gq"), asked.text("where"), asked.choice("format", "json", "tsv")


def test_values_and_defaults():
    assert read("") == (None, None, "json")
    assert read("min_gq=0&where=ac>1&format=TSV") == (0, "ac>1", "tsv")
    assert read("min_gq=020")[0] == 20


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("min_qg=1", "no parameter 'min_qg'; did you mean 'min_gq'"),
        ("min_gq=1&min_gq=2", "min_gq may be given only once"),
        *((f"min_gq={text}", "min_gq: expected a whole number") for text in ("", "-1", "1.5")),
        (f"min_gq={10**18}", "min_gq: expected a whole number"),
        (f"where={'a' * 2001}", "where: expected at most 2,000 characters"),
        ("format=jsno", "format: expected one of json, tsv, .*did you mean 'json'"),
    ],
    ids=lambda text: text[:20],
)
def test_mistakes(query, message):
    with pytest.raises(QueryError, match=message):
        read(query)
