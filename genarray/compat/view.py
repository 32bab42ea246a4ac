"""`view --gvcf`: the combined gVCF, with the samples' true genotypes."""

from collections.abc import Iterator

from genarray.compat.attributes import QUAL, Attribute, known_attributes
from genarray.compat.fetch import Selection
from genarray.compat.fragments import join_gvcf
from genarray.compat.gvcf import GvcfWriter
from genarray.config.settings import GvcfOptions
from genarray.model.fields import GT, is_per_call
from genarray.model.sizes import Sizes
from genarray.query.request import Request
from genarray.query.snapshot import Snapshot


def gvcf_texts(
    snapshot: Snapshot, request: Request, reference: str, sizes: Sizes
) -> Iterator[bytes]:
    """The header, then whole lines."""
    keys = {GT, *(field.key for field in request.fields.values())}
    known = known_attributes(None, snapshot.fields) | {QUAL: Attribute(QUAL, operation="median")}
    attributes = [each for each in known.values() if each.key in keys or not is_per_call(each.key)]
    options = GvcfOptions(
        reference, produce_gt=True, produce_filter=True, max_alts=2**31, is_faithful=True
    )
    selection = Selection(snapshot, request.samples, [], None, is_faithful=True)
    writer = GvcfWriter(selection, attributes, options, sizes)
    yield writer.header()
    yield from join_gvcf(writer.fragments((0, 0), request.columns, 0))
