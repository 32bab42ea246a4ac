"""Settles what a load leaves out, because the store has its samples for other intervals."""

from collections.abc import Sequence

from genarray.fs.locations import Location
from genarray.ingest.held import Pair, with_held
from genarray.ingest.plan import Plan
from genarray.storage.log.interval_sets import IntervalSets
from genarray.storage.log.state import State


def without_repeats(plan: Plan, workspace: Location, state: State) -> Plan:
    """Call it in the commit that begins the load, so that no other load comes between."""

    def agree(plan: Plan, sets: IntervalSets, pairs: Sequence[Pair]) -> list[bool]:
        if not pairs:
            return []
        from genarray.workflows.agreement import agreements  # needs all that a query does

        return agreements(workspace, state.commit, plan, sets, pairs)

    return with_held(plan, state, agree)
