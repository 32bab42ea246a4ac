import pytest
from support import relatives


@pytest.fixture(scope="session")
def cohort(tmp_path_factory):
    """The store of support/relatives.py, with its pedigree. Its VCF lies beside it."""
    folder, text = tmp_path_factory.mktemp("relatives"), relatives.cohort_text()
    return relatives.catalogued(folder, text, relatives.LENGTHS, relatives.table_of())
