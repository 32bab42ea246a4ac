"""The example's people and their true genotypes."""

from random import Random
from typing import NamedTuple

from genarray.example.genome import POPULATIONS, Site

_PER_POPULATION = 8
# The copies of each planted SNP that the father, the mother and their son have.
PLANTED = {
    ("chr20", 1_200): (0, 0, 1),  # de novo
    ("chr20", 6_200): (1, 1, 2),  # recessive
    ("chr20", 12_200): (1, 0, 1),  # with the next, a compound het
    ("chr20", 13_600): (0, 1, 1),
    ("chrX", 1_200): (0, 1, 1),  # X-linked
}


class Person(NamedTuple):
    population: str
    sex: str
    age: int
    genotypes: list[list[int]]  # for each site, an allele for each copy of its contig


def copies_of(contig: str, sex: str) -> int:
    return {"chrX": (2, 1), "chrY": (0, 1)}.get(contig, (2, 2))[sex == "male"]


def unrelated(rng: Random, sites: list[Site], population: str, sex: str) -> Person:
    def allele(site: Site) -> int:
        is_alt = rng.random() < site.frequencies[population]
        return rng.randrange(1, len(site.alleles)) if is_alt else 0

    genotypes = [[allele(site) for _ in range(copies_of(site.contig, sex))] for site in sites]
    return Person(population, sex, rng.randint(25, 75), genotypes)


def make_populations(rng: Random, sites: list[Site]) -> dict[str, Person]:
    return {
        f"{name}{number}": unrelated(rng, sites, name, "female" if number % 2 else "male")
        for name in POPULATIONS
        for number in range(1, _PER_POPULATION + 1)
    }


def make_trio(rng: Random, sites: list[Site]) -> dict[str, Person]:
    father, mother = (unrelated(rng, sites, "north", sex) for sex in ("male", "female"))
    child = Person("north", "male", 6, [])
    for index, site in enumerate(sites):
        parents = {"chrX": [mother], "chrY": [father]}.get(site.contig, [father, mother])
        child.genotypes.append([rng.choice(parent.genotypes[index]) for parent in parents])
        if planted := PLANTED.get((site.contig, site.pos)):
            for person, copies in zip((father, mother, child), planted, strict=True):
                person.genotypes[index][:copies] = [1] * copies
    return {"father": father, "mother": mother, "child": child}
