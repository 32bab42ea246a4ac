from collections.abc import Sequence

from genarray.compat.roles import Role
from genarray.compat.stretch import Stretch

class Sweep:
    def __init__(self, stretch: Stretch, roles: Sequence[Role]) -> None: ...
