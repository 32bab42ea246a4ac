"""Which of a store's columns are sex-linked."""

from collections.abc import Sequence

from genarray.core.contigs import ContigMap
from genarray.core.sex_chromosomes import SexLinked, known_pars, sex_chromosome
from genarray.storage.log.state import State

UNKNOWN_PARS = (
    "X and Y do not have the lengths of GRCh37's or GRCh38's, so no part of them counts as "
    "pseudo-autosomal; genarray samples --par takes a build, regions, or none"
)


class SexChromosomes:
    """The store and its catalog tell each other's lengths and names, so that they agree."""

    def __init__(self, contigs: ContigMap, states: Sequence[State]) -> None:
        lengths = [each for state in states for each in state.catalog.lengths.items()]
        lengths += [(contig.name, contig.length) for contig in contigs]
        self.names = {name: key for name, n in lengths if (key := sex_chromosome(name, n))}
        """`X` or `Y`, for each contig that is one of them."""
        aliases = [pair for state in states for pair in state.catalog.aliases.items()]
        self.names |= {meant: key for name, meant in aliases if (key := sex_chromosome(name))}
        self.names |= {name: self.names[meant] for name, meant in aliases if meant in self.names}
        self.given = max((each.sample_table for each in states), key=lambda each: each.edition).pars
        self.pars = known_pars(n for _, n in lengths) if self.given is None else self.given
        """None if they are neither known nor given."""

    def linked(self, contigs: ContigMap) -> SexLinked:
        """In the store's columns or in the catalog's, whichever's contigs these are."""
        return SexLinked.of(contigs, self.names, self.pars or {})
