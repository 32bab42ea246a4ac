from collections.abc import Sequence

from genarray.genomicsdb.query.combine_ops import Role
from genarray.genomicsdb.query.stretch import Stretch

class Sweep:
    def __init__(self, stretch: Stretch, roles: Sequence[Role]) -> None: ...
