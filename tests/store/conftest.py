import pytest
from support.examples import DECLARED, Example

FIELDS = DECLARED | {"FORMAT": f"{DECLARED['FORMAT']} VAF:1:Float OFF:1:Integer FT:1:String"}
RECORDS = [
    "3 T C . GT:DP:AD:VAF:OFF:FT 0/1:10:6,4:0.25:-1:ok 0/0:20:20,0:0:3:ok ./.:.:.:.:.:.",
    "8 A G,T . GT:DP:AD:VAF 1|2:30:0,15,15:1 2/2:.:.:. ./.:.:.:.",
    "12 T A . GT:DP:AD:VAF 1:40:0,40:0.75 ./1:50:1,1:0.5 0/0:.:.:.",
]


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    """Three samples at three sites. C has no value of any field."""
    return Example(tmp_path_factory.mktemp("three"), FIELDS, ABC=RECORDS).with_catalog()


@pytest.fixture
def matrix(example):
    return example.store.genotypes(fields=["DP", "AD", "VAF", "OFF", "FT"])
