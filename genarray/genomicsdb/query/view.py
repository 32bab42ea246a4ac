"""`view --gvcf`: the combined gVCF, with the samples' true genotypes."""

from collections.abc import Iterator

from genarray.core.fields import GT, is_per_call
from genarray.genomicsdb.config.settings import GvcfOptions
from genarray.genomicsdb.query.attributes import QUAL, Attribute, known_attributes
from genarray.genomicsdb.query.fetch import Selection
from genarray.genomicsdb.query.fragments import join_gvcf
from genarray.genomicsdb.query.gvcf import GvcfWriter
from genarray.runtime.tuning import Tuning
from genarray.scan.request import Request
from genarray.scan.snapshot import Snapshot


def gvcf_texts(
    snapshot: Snapshot, request: Request, reference: str, tuning: Tuning
) -> Iterator[bytes]:
    """The header, then whole lines."""
    keys = {GT, *(field.key for field in request.fields.values())}
    known = known_attributes(None, snapshot.fields) | {QUAL: Attribute(QUAL, operation="median")}
    attributes = [each for each in known.values() if each.key in keys or not is_per_call(each.key)]
    options = GvcfOptions(
        reference, produce_gt=True, produce_filter=True, max_alts=2**31, is_faithful=True
    )
    selection = Selection(snapshot, request.samples, [], None, is_faithful=True)
    writer = GvcfWriter(selection, attributes, options, tuning)
    yield writer.header()
    yield from join_gvcf(writer.fragments((0, 0), request.columns, 0))
