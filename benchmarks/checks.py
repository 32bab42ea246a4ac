"""Whether a genarray store holds its cohort."""

import json
from pathlib import Path

import pysam.bcftools

from benchmarks.simulate.files import sample_names
from benchmarks.tools import ToolError, python_output
from benchmarks.workloads import Cohort

DESCRIBE_STORE = """
import json, sys, genarray
store = genarray.open(sys.argv[1])
print(json.dumps([store.samples, sum(batch.num_rows for batch in store.scan_calls(fields=[]))]))
"""


def holds_every_call(cohort: Cohort, store: Path) -> None:
    samples, calls = json.loads(python_output("-c", DESCRIBE_STORE, store))
    if samples != sample_names(cohort.workload.samples):
        raise ToolError(f"the store's {len(samples)} samples are not those of the input")
    if calls != (expected := count_calls(cohort)):
        name = cohort.workload.name
        raise ToolError(f"the store of {name} has {calls:,} calls, and the input {expected:,}")


def count_calls(cohort: Cohort) -> int:
    """From the indexes, by the bcftools inside pysam, so that no peer need be installed."""
    records = sum(int(str(pysam.bcftools.index("--nrecords", str(path)))) for path in cohort.files)
    return records * cohort.workload.samples if cohort.workload.is_joint else records
