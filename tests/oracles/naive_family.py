"""The rules of docs/families.md, one variant and one person at a time, on the simulated calls."""

from itertools import product

from support.pedigrees import GENES, locus_of


class Site:
    """One ALT in one family."""

    def __init__(self, family, place, allele, calls):
        self.family, self.locus, self.allele, self.calls = family, locus_of(*place), allele, calls

    def is_hemizygous(self, who):
        return self.locus == "Y" or (self.locus == "X" and who.sex == "male")

    def depth(self, who):
        call = self.calls[who.name]
        depths = [call.dp] if call.is_block else [call.dp, sum(call.ad)]
        return min(each for each in depths if each is not None)

    def state(self, who):
        """`het`, `hom`, `lacks`, or None for a call that is not believed."""
        family, call = self.family, self.calls[who.name]
        if not call or (self.locus, who.sex) == ("Y", "female"):
            return None
        if family.min_gq and (call.gq or 0) < family.min_gq:
            return None
        if self.depth(who) < family.min_dp / (2 if self.is_hemizygous(who) else 1):
            return None
        if who == family.proband and not (call.passes or family.any_filter):
            return None
        reads, total, least = call.ad[self.allele], sum(call.ad), family.min_ab
        is_tested = least and total and not call.is_block
        if self.allele not in call.gt:
            return None if None in call.gt or (is_tested and reads / total >= least) else "lacks"
        state = "hom" if {*call.gt} == {self.allele} or self.is_hemizygous(who) else "het"
        if not is_tested or self.locus == "M":
            return state
        if reads / total < least:
            return None
        if state == "het":
            whole = max(total, call.dp or 0)
            return None if 0 in call.gt and (whole - reads) / whole < least else state
        is_mosaic = family.model == "de-novo" and who == family.proband and self.is_hemizygous(who)
        return state if is_mosaic or (total - reads) / total <= least else None

    def carries(self, who):
        return self.state(who) in ("het", "hom")

    def could_be_carrier_parent(self, who):
        return self.state(who) == "het" or (self.carries(who) and who.phenotype == "affected")

    def givers(self):
        """The parents from whom the proband has this place. None is one who was not sequenced."""
        father, mother = self.family.parents
        if self.locus == "M" or (self.locus, self.family.proband.sex) == ("X", "male"):
            return [mother]
        return [father] if self.locus == "Y" else [father, mother]

    def has_one_copy(self):
        child = self.family.proband
        is_single = self.locus in "YM" or (self.locus == "X" and child.sex != "female")
        return self.carries(child) if is_single else self.state(child) == "het"

    def proves_absence(self, parent):
        if not parent or self.state(parent) != "lacks" or not self.depth(parent):
            return False
        if any(self.calls[parent.name].gt):
            return False
        errors = self.depth(parent) / 100 if self.locus == "M" else 0
        return self.calls[parent.name].ad[self.allele] <= max(self.family.max_parent_alt, errors)


class Family:
    def __init__(
        self, people, proband, model, *, parents_only=False, any_filter=False,
        min_gq=20, min_dp=10, min_ab=0.2, max_parent_alt=0,
    ):  # fmt: skip
        by_name = {each.name: each for each in people}

        def ancestors(name):
            parents = by_name[name][1:3] if name in by_name else ()
            return {name}.union(*(ancestors(each) for each in parents if each))

        self.model, self.any_filter, self.max_parent_alt = model, any_filter, max_parent_alt
        self.min_gq, self.min_dp, self.min_ab = min_gq, min_dp, min_ab
        self.proband = child = by_name[proband]
        self.parents = [by_name.get(child.father), by_name.get(child.mother)]
        kin = [p for p in people if p != child and ancestors(p.name) & ancestors(proband)]
        kin = [each for each in kin if each in self.parents or not parents_only]
        self.well = [each for each in kin if each.phenotype == "unaffected"]
        self.ill = [p for p in kin if p.phenotype == "affected" and p not in self.parents]
        self.ill_siblings = [p for p in self.ill if all(child[1:3]) and p[1:3] == child[1:3]]

    def de_novo(self, site):
        calls = [site.calls[each.name] for each in self.parents if each]
        return (
            site.has_one_copy()
            and all(map(site.proves_absence, site.givers()))
            and not any(call and site.allele in call.gt for call in calls)
            and not any(map(site.carries, self.well))
        )

    def segregates_as_recessive(self, site):
        return (
            site.state(self.proband) == "hom"
            and "hom" not in map(site.state, self.well)
            and "lacks" not in map(site.state, self.ill)
            and "het" not in map(site.state, self.ill_siblings)
        )

    def recessive(self, site):
        are_carriers = all(site.could_be_carrier_parent(each) for each in self.parents if each)
        return site.locus == "A" and are_carriers and self.segregates_as_recessive(site)

    def x_linked(self, site):
        father, mother = self.parents
        return (
            site.locus == "X"
            and (not mother or site.could_be_carrier_parent(mother))
            and (not father or self.proband.sex != "female" or site.carries(father))
            and self.segregates_as_recessive(site)
        )

    def dominant(self, site):
        givers = site.givers()
        if any(each and each.phenotype == "affected" for each in self.parents):
            has_source = any(p and p.phenotype == "affected" and site.carries(p) for p in givers)
        else:
            has_source = any(not p or (not p.phenotype and site.carries(p)) for p in givers)
        return (
            site.has_one_copy()
            and has_source
            and all(site.state(each) == "lacks" for each in givers if each in self.well)
            and not any(map(site.carries, self.well))
            and "lacks" not in map(site.state, self.ill)
        )

    def comes_from(self, site, giver, other):
        return (
            any(self.parents)
            and site.locus in "AX"
            and site.state(self.proband) == "het"
            and (not giver or site.could_be_carrier_parent(giver))
            and (not other or site.state(other) == "lacks")
            and "hom" not in map(site.state, self.well)
            and all(site.state(p) != "lacks" or site.is_hemizygous(p) for p in self.ill_siblings)
        )

    def are_a_pair(self, *sites):
        return not (
            any(all(site.carries(each) for site in sites) for each in self.well)
            or any(all(site.state(each) == "lacks" for site in sites) for each in self.ill)
        )

    def found(self, calls, is_wanted=lambda pos: True):
        """By contig, POS and ALT: its genes for a compound het, or else None."""
        sites = {
            (*place, "ACG"[allele]): Site(self, place, allele, own)
            for (place, own), allele in product(calls.items(), (1, 2))
            if is_wanted(place[1])
        }
        if self.model != "compound-het":
            fits = getattr(self, self.model.replace("-", "_"))
            return {key: None for key, site in sites.items() if fits(site)}
        sides = [
            [key for key, site in sites.items() if self.comes_from(site, *parents)]
            for parents in (self.parents, self.parents[::-1])
        ]
        found = {}
        for pair in product(*sides):
            shared = set.intersection(*(genes_at(*key[:2]) for key in pair))
            if shared and self.are_a_pair(*map(sites.get, pair)):
                found |= {key: found.get(key, set()) | shared for key in pair}
        return found


def genes_at(contig, pos):
    return {name for own, start, end, name in GENES if own == contig and start <= pos <= end}
