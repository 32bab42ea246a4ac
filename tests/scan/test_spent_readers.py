"""A reader that has given its rows must not pass for an empty answer."""

import duckdb
import polars
import pyarrow as pa
import pytest
from support.repeats import Repeats, write_fasta

import genarray

pytestmark = pytest.mark.filterwarnings("ignore:only the first record")


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder, cohort = tmp_path_factory.mktemp("spent"), Repeats(2)
    genarray.add_files(folder / "store", [cohort.write(folder, "a", ["A"], True)[0]])
    genarray.build_catalog(folder / "store", write_fasta(folder / "ref.fa", cohort.bases))
    return genarray.open(folder / "store")


@pytest.mark.parametrize("name", ["calls", "variants"])
@pytest.mark.parametrize(
    "count",
    [
        lambda reader: len(reader.read_all()),
        lambda reader: sum(map(len, reader)),
        lambda reader: len(duckdb.sql("select pos from reader").fetchall()),
        lambda reader: len(polars.DataFrame(reader)),
    ],
    ids=["read_all", "loop", "duckdb", "polars"],
)
def test_a_second_reading_raises(store, name, count):
    reader = getattr(store, f"scan_{name}")()
    assert count(reader) == len(getattr(store, name)()) > 0
    with pytest.raises(Exception, match=r"this reader is spent|already been consumed"):
        count(reader)


def test_a_reader_that_was_begun_is_not_queried_again(store):
    reader = store.scan_calls()
    assert isinstance(reader, pa.RecordBatchReader) and len(reader.read_next_batch())
    with pytest.raises(genarray.QueryError, match="this reader is spent"):
        pa.table(reader)
