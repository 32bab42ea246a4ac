"""Decides which stored call speaks for each sample at each site."""

cimport cython
from libc.string cimport memcmp, memset

from genarray.core._buffer cimport Buffer, append, drain, extend, release
from genarray.core._genotypes cimport MAX_PLOIDY, PIPE, SLASH, allele_of, separator_of
from genarray.core._layout cimport (
    MISSING, PADDING, Cell, View, cells_of, first_after, load, view_of
)
from genarray.scan._blocks cimport Block

import numpy as np

from genarray.core.fields import GT

cpdef enum Needs:
    """What a sample's genotype must have for it to take an offer."""
    NOTHING
    SOME_ALLELE
    SOME_ALT
    ITS_ALLELE

# A distinct list of alleles.
cdef struct AlleleList:
    int64_t first, count  # among the Alleles
    int64_t any_allele
    int64_t vouched  # the distance from POS up to which a 0/0 says that the bases are REF's

cdef struct Allele:
    int64_t deleted_from, deleted_to  # half-open distances from POS
    uint8_t is_any, is_star

cdef struct Deletion:
    int32_t site, sample, cell, slot
    int64_t distance

cdef struct Points:
    const int64_t* columns
    const int64_t* positions
    const int32_t* sites
    int64_t count

cdef Site site_template
cdef CallRef ref_template
cdef Patch patch_template
cdef AlleleList list_template
cdef Allele allele_template
cdef Deletion deletion_template
SITE = np.asarray(<Site[:1]>&site_template).dtype
CALL_REF = np.asarray(<CallRef[:1]>&ref_template).dtype
PATCH = np.asarray(<Patch[:1]>&patch_template).dtype
ALLELE_LIST = np.asarray(<AlleleList[:1]>&list_template).dtype
ALLELE = np.asarray(<Allele[:1]>&allele_template).dtype
_DELETION = np.asarray(<Deletion[:1]>&deletion_template).dtype


cdef Points points_of(points) except *:
    cdef const int64_t[::1] columns = points.columns, positions = points.positions
    cdef const int32_t[::1] sites = points.sites
    return Points(&columns[0], &positions[0], &sites[0], columns.shape[0])


def cover_with_blocks(
    calls, points, const int32_t[::1] sample_of, int32_t[:, ::1] block_of, int64_t[::1] first_bases
):
    cdef const Block[::1] blocks = calls.rows
    cdef const uint8_t[::1] bases = calls.bases
    cdef Points at = points_of(points)
    cdef int64_t number, point = 0, count = at.count, sample, start, stop, key
    cdef int32_t* row
    cdef int32_t known
    with nogil:
        for number in range(blocks.shape[0] if count else 0):
            start, stop = blocks[number].column, blocks[number].stop
            if point and at.columns[point - 1] >= start:  # another run begins
                point = 0
            point += first_after(at.columns + point, count - point, start - 1)
            sample = sample_of[blocks[number].callset]
            row = &block_of[sample, 0]
            while point < count and at.positions[point] < start:  # a telomere
                point += 1
            if point < count and at.positions[point] == start and is_base(bases[number]):
                key = sample << 8 | bases[number] & ~32
                first_bases[at.sites[point]] = min(first_bases[at.sites[point]], key)
            while point < count and at.columns[point] < stop:
                known = row[at.sites[point]]
                if at.positions[point] < stop and (known < 0 or blocks[known].column < start):
                    row[at.sites[point]] = number
                point += 1


cdef inline bint is_base(uint8_t letter) noexcept nogil:
    return letter >= c'A' and letter & ~32 != c'N'


def find_kinds(const int32_t[::1] kinds, const int32_t[:, ::1] block_of, uint8_t[:, ::1] has_kind):
    cdef int64_t sample, site, count = block_of.shape[1]
    cdef const int32_t* kind = &kinds[1]
    cdef const int32_t* row
    cdef uint8_t* marks = &has_kind[0, 0]
    with nogil:
        for sample in range(block_of.shape[0]):
            row = &block_of[sample, 0]
            for site in range(count):
                marks[kind[row[site]] * count + site] = True


def find_refs(cells, const CallRef[::1] refs, const int32_t[::1] sample_of, int32_t[:, ::1] ref_of):
    cdef const Cell* all_cells = cells_of(cells)
    cdef const int32_t* samples
    cdef int64_t number, j
    with nogil:
        for number in range(refs.shape[0]):
            samples = &sample_of[all_cells[refs[number].cell].callset + refs[number].slot]
            for j in range(refs[number].count):
                if samples[j] >= 0:
                    ref_of[refs[number].site, samples[j]] = number


@cython.final
cdef class Resolver:
    """Of the calls that are offered for a sample and a site, the first stands."""

    cdef object owner
    cdef const Cell* cells
    cdef View written, masked  # GT
    cdef const int64_t[::1] list_of_cell
    cdef const AlleleList[::1] lists
    cdef const Allele[::1] alleles
    cdef const int32_t[::1] sample_of, in_order
    cdef const Block[::1] blocks
    cdef uint8_t[:, ::1] evidence
    cdef int32_t[:, ::1] block_of
    cdef int32_t[::1] frontiers  # by site: no sample from this one on has been claimed
    cdef bint is_unwritten  # all before the frontiers have a RECORD, which `evidence` does not yet say
    cdef const int32_t* ordered  # the last band whose samples were found to follow one another
    cdef int64_t ordered_size
    cdef Buffer refs, maps, deletions, patches
    cdef readonly int64_t claimed

    def __init__(self, step, blocks, maps, evidence, block_of):
        self.owner, self.cells, table = step, cells_of(step.records.cells), step.alleles
        self.list_of_cell, self.lists, self.alleles = table.of_cell, table.lists, table.alleles
        self.sample_of, self.in_order = step.scan.sample_of, np.arange(evidence.shape[1], dtype=np.int32)
        self.evidence, self.blocks, self.block_of = evidence, blocks.rows, block_of
        self.frontiers, self.is_unwritten = np.zeros(evidence.shape[0], np.int32), True
        cdef const int32_t[::1] given = maps
        append(&self.maps, &given[0], given.shape[0] * sizeof(int32_t))

    def __dealloc__(self):
        release(&self.refs)
        release(&self.maps)
        release(&self.deletions)
        release(&self.patches)

    cdef int read_genotypes(self) except -1:
        """Only when a rule asks for them, since they may be packed."""
        self.written, self.masked = view_of(self.owner.records.columns[GT]), view_of(self.owner.genotypes)

    cdef inline void write_evidence(self) noexcept nogil:
        cdef int64_t site
        for site in range(self.frontiers.shape[0] if self.is_unwritten and self.claimed else 0):
            memset(&self.evidence[site, 0], RECORD, self.frontiers[site])
        self.is_unwritten = False

    def claim(self, const CallRef[::1] offers, Needs needs, int64_t[::1] repeats):
        cdef const int32_t* samples
        cdef const Cell* cell
        cdef CallRef offer
        cdef int64_t number, slot
        if needs != NOTHING:
            self.read_genotypes()
        with nogil:
            for number in range(offers.shape[0]):
                offer, cell = offers[number], self.cells + offers[number].cell
                samples = &self.sample_of[cell.callset]
                if needs == NOTHING and self.claim_band(offer, samples, cell.size):
                    continue
                self.write_evidence()
                for slot in range(cell.size):
                    if samples[slot] < 0:
                        continue
                    if self.evidence[offer.site, samples[slot]]:
                        repeats[samples[slot]] += offer.allele > 0
                    elif needs == NOTHING or self.has(needs, offer, slot):
                        self.take(offer, slot, samples[slot])

    def withhold(self, uint8_t[:, ::1] marks):
        cdef int64_t site, sample
        self.write_evidence()
        with nogil:
            for site in range(marks.shape[0]):
                for sample in range(marks.shape[1]):
                    marks[site, sample] &= self.evidence[site, sample] == 0
                    if marks[site, sample]:
                        self.evidence[site, sample] = RECORD
                        self.frontiers[site] = max(self.frontiers[site], sample + 1)
                        if self.blocks.shape[0]:
                            self.block_of[sample, site] = -1

    def cover(self, OverlapPolicy policy, const int64_t[::1] candidates, points):
        cdef Points at = points_of(points)
        cdef int64_t number
        self.read_genotypes()
        self.write_evidence()
        with nogil:
            for number in range(candidates.shape[0] if policy == AS_CALLED else 0):
                self.cover_with(policy, DELETION, candidates[number], at)
            for number in range(candidates.shape[0]):
                self.cover_with(policy, REFERENCE, candidates[number], at)
        deletions = drain(&self.deletions, _DELETION)
        keys = deletions["site"].astype(np.int64) * self.evidence.shape[1] + deletions["sample"]
        self.add_haplotypes(deletions[keys.argsort(kind="stable")])

    def final_evidence(self):
        if self.is_unwritten and self.claimed == self.evidence.size:
            return np.broadcast_to(np.uint8(RECORD), (self.evidence.shape[0], self.evidence.shape[1]))
        self.write_evidence()
        return self.evidence.base

    def results(self):
        return drain(&self.refs, CALL_REF), drain(&self.maps, np.int32), drain(&self.patches, PATCH)

    cdef bint claim_band(self, CallRef offer, const int32_t* samples, int64_t size) except -1 nogil:
        """All at once, if its samples follow one another in the result and nothing contests them."""
        cdef int64_t slot
        cdef uint8_t taken = 0
        if size == 1 or self.blocks.shape[0] or not 0 <= samples[0] <= self.in_order.shape[0] - size:
            return False
        if samples != self.ordered or size > self.ordered_size:
            if memcmp(samples, &self.in_order[samples[0]], size * sizeof(int32_t)):
                return False
            self.ordered, self.ordered_size = samples, size
        cdef uint8_t* evidence = &self.evidence[offer.site, samples[0]]
        if offer.evidence != RECORD or samples[0] != self.frontiers[offer.site]:
            self.write_evidence()
        for slot in range(min(size, self.frontiers[offer.site] - samples[0])):
            taken |= evidence[slot]
        if taken:
            return False
        if not self.is_unwritten:
            memset(evidence, offer.evidence, size)
        self.frontiers[offer.site] = max(self.frontiers[offer.site], samples[0] + size)
        offer.slot, offer.count, self.claimed = 0, size, self.claimed + size
        append(&self.refs, &offer, sizeof(CallRef))
        return True

    cdef int take(self, CallRef ref, int64_t slot, int64_t sample) except -1 nogil:
        """The last ref grows, if only samples that were not asked for lie between."""
        self.evidence[ref.site, sample], self.claimed = ref.evidence, self.claimed + 1
        self.frontiers[ref.site] = max(self.frontiers[ref.site], sample + 1)
        if self.blocks.shape[0]:
            self.block_of[sample, ref.site] = -1
        cdef CallRef* last = <CallRef*>(self.refs.data + self.refs.size) - 1
        cdef const int32_t* samples = &self.sample_of[self.cells[ref.cell].callset]
        cdef int64_t end = slot
        if self.refs.size and last.cell == ref.cell and last.site == ref.site:
            while end > last.slot + last.count and samples[end - 1] < 0:
                end -= 1
            if end == last.slot + last.count and last.allele_map == ref.allele_map:
                last.count = slot + 1 - last.slot
                return 0
        ref.slot, ref.count = slot, 1
        return append(&self.refs, &ref, sizeof(CallRef))

    cdef int cover_with(self, OverlapPolicy policy, Evidence kind, int64_t number, Points at) except -1 nogil:
        """Offer one cell's calls, as that kind of evidence, at each later position that it covers."""
        cdef const Cell* cell = self.cells + number
        cdef const AlleleList* alleles = &self.lists[self.list_of_cell[number]]
        cdef int64_t point, slot, sample, distance, reach = cell.span + cell.overhang
        cdef bint tests_genotype = policy == AS_CALLED and not cell.is_block
        cdef CallRef ref = CallRef(0, number, 0, 1, kind, -1, alleles.count, alleles.any_allele, 0)
        cdef Deletion deletion
        cdef int64_t judged, verdict = 0  # most of a band's samples have the call of the one before
        if kind == DELETION and cell.is_block:
            return 0
        if kind == REFERENCE and tests_genotype:
            reach = min(reach, alleles.vouched)
        for point in range(first_after(at.columns, at.count, cell.column - 1), at.count):
            ref.site, distance = at.sites[point], at.positions[point] - cell.column - cell.shift
            if at.columns[point] >= cell.column + cell.span or distance >= reach:
                break
            if kind == DELETION and not self.removes_any(alleles, distance):
                continue
            judged = -1
            for slot in range(cell.size if distance >= (not cell.is_block) else 0):
                sample = self.sample_of[cell.callset + slot]
                if sample < 0 or self.evidence[ref.site, sample] == RECORD:
                    continue
                if kind == DELETION:
                    if not self.have_one_call(number, slot, judged):
                        judged, verdict = slot, self.first_deleted(number, slot, distance)
                    ref.allele = verdict
                    if not ref.allele:
                        continue
                    deletion = Deletion(ref.site, sample, number, slot, distance)
                    append(&self.deletions, &deletion, sizeof(Deletion))
                    if not self.evidence[ref.site, sample]:
                        ref.allele_map = self.add_map(alleles, distance)
                        self.take(ref, slot, sample)
                elif not (self.evidence[ref.site, sample] or self.has_later_block(ref, sample)):
                    if tests_genotype and not self.have_one_call(number, slot, judged):
                        judged, verdict = slot, self.is_hom_ref(number, slot)
                    if verdict or not tests_genotype:
                        if ref.allele_map < 0:
                            ref.allele_map = self.add_map(alleles, -1)
                        self.take(ref, slot, sample)

    cdef inline bint have_one_call(self, int64_t cell, int64_t slot, int64_t other) noexcept nogil:
        """Whether two of a cell's samples are known to have the same diploid genotype."""
        cdef int64_t size = self.cells[cell].size, start = self.written.offsets[cell]
        cdef const char* codes = self.written.values + start
        if other < 0 or self.written.itemsize != 1 or self.written.offsets[cell + 1] - start != 2 * size:
            return False
        return codes[slot] == codes[other] and codes[size + slot] == codes[size + other]

    cdef inline bint has_later_block(self, CallRef ref, int64_t sample) noexcept nogil:
        cdef int32_t block = self.block_of[sample, ref.site] if self.blocks.shape[0] else -1
        return block >= 0 and self.blocks[block].column > self.cells[ref.cell].column

    cdef int64_t add_map(self, const AlleleList* alleles, int64_t distance) except -1 nogil:
        """REF stays REF. A deletion's ALTs that remove the base are `*`; -1 is for no deletion."""
        cdef int64_t k, start = self.maps.size // sizeof(int32_t)
        cdef int32_t* mapped = <int32_t*>extend(&self.maps, alleles.count * sizeof(int32_t))
        mapped[0] = 0
        for k in range(1, alleles.count):
            mapped[k] = MISSING
            if distance < 0 and self.alleles[alleles.first + k].is_any:
                mapped[k] = ANY_ALLELE
            elif self.removes(alleles, k, distance):
                mapped[k] = STAR_ALLELE
        return start

    cdef inline bint removes_any(self, const AlleleList* alleles, int64_t distance) noexcept nogil:
        cdef int64_t allele
        for allele in range(1, alleles.count):
            if self.removes(alleles, allele, distance):
                return True
        return False

    cdef inline bint removes(
        self, const AlleleList* alleles, int64_t allele, int64_t distance
    ) noexcept nogil:
        if not 0 < allele < alleles.count:
            return False
        cdef const Allele* about = &self.alleles[alleles.first + allele]
        return about.deleted_from <= distance < about.deleted_to

    cdef inline int64_t code(self, View gt, int64_t cell, int64_t slot, int64_t element) noexcept nogil:
        cdef int64_t at = gt.offsets[cell] + element * self.cells[cell].size + slot
        return load(gt, at) if at < gt.offsets[cell + 1] else PADDING

    cdef inline int64_t ploidy(self, int64_t cell, int64_t slot) noexcept nogil:
        cdef int64_t count = 0
        while count < MAX_PLOIDY and self.code(self.written, cell, slot, count) >= 0:
            count += 1
        return count

    cdef inline int64_t allele(self, int64_t cell, int64_t slot, int64_t element) noexcept nogil:
        return allele_of(self.code(self.written, cell, slot, element))

    cdef bint has(self, Needs needs, CallRef offer, int64_t slot) noexcept nogil:
        cdef int64_t element, allele
        for element in range(self.ploidy(offer.cell, slot)):
            allele = self.allele(offer.cell, slot, element)
            if allele == offer.allele if needs == ITS_ALLELE else allele >= (needs == SOME_ALT):
                return True
        return False

    cdef bint is_hom_ref(self, int64_t cell, int64_t slot) noexcept nogil:
        cdef int64_t element, ploidy = self.ploidy(cell, slot)
        for element in range(ploidy):
            if self.allele(cell, slot, element) != 0:
                return False
        return ploidy > 0

    cdef int64_t first_deleted(self, int64_t cell, int64_t slot, int64_t distance) noexcept nogil:
        """The first allele of the genotype that removes the base, or 0."""
        cdef int64_t element
        for element in range(self.ploidy(cell, slot)):
            if self.removes(
                &self.lists[self.list_of_cell[cell]], self.allele(cell, slot, element), distance
            ):
                return self.allele(cell, slot, element)
        return 0

    cdef bint is_phased(self, const Deletion* call) noexcept nogil:
        cdef int64_t element, separators = 0
        for element in range(self.ploidy(call.cell, call.slot)):
            separators |= separator_of(self.code(self.written, call.cell, call.slot, element))
        return separators & (SLASH | PIPE) == PIPE

    cdef bint is_masked(self, const Deletion* call) noexcept nogil:
        cdef int64_t element
        for element in range(self.ploidy(call.cell, call.slot)):
            if allele_of(self.code(self.masked, call.cell, call.slot, element)) >= 0:
                return False
        return True

    cdef bint is_deleted(self, const Deletion* call, int64_t element, bint or_star) noexcept nogil:
        """An ALT `*` only restates a deletion that begins further upstream."""
        cdef const AlleleList* alleles = &self.lists[self.list_of_cell[call.cell]]
        cdef int64_t allele = self.allele(call.cell, call.slot, element)
        return self.removes(alleles, allele, call.distance) and (
            or_star or not self.alleles[alleles.first + allele].is_star
        )

    cdef bint is_repeat(self, const Deletion* call, const Deletion* first) noexcept nogil:
        cdef const Cell* cell = self.cells + call.cell
        while first < call:
            if first.distance == call.distance and self.cells[first.cell].span == cell.span:
                if self.list_of_cell[first.cell] == self.list_of_cell[call.cell]:
                    return True
            first += 1
        return False

    cdef int add_haplotypes(self, const Deletion[::1] deletions) except -1:
        """A sample's further deletions of one base lie on its other haplotypes.

        They come by site and sample, and the first of each gave the call.
        """
        cdef uint8_t is_gone[MAX_PLOIDY]
        cdef const Deletion* first = NULL
        cdef const Deletion* call
        cdef int64_t number, element, lacking, ploidy = 0, copies = 0, gone = 0
        cdef bint is_aligned
        cdef Patch patch
        for number in range(deletions.shape[0]):
            call = &deletions[number]
            if first == NULL or first.site != call.site or first.sample != call.sample:
                first, ploidy, copies, gone = call, self.ploidy(call.cell, call.slot), 0, 0
                for element in range(ploidy):
                    is_gone[element] = self.is_deleted(call, element, True)
                    gone += is_gone[element]
                    copies += self.is_deleted(call, element, False)
                continue
            if self.is_masked(first) or self.is_repeat(call, first):
                continue
            for element in range(self.ploidy(call.cell, call.slot)):
                copies += self.is_deleted(call, element, False)
            is_aligned = self.is_phased(first) and self.is_phased(call)
            is_aligned &= self.ploidy(call.cell, call.slot) == ploidy
            patch = Patch(call.site, call.sample, 0, MISSING if self.is_masked(call) else STAR_ALLELE)
            lacking = copies - gone
            for element in range(ploidy):
                if is_gone[element]:
                    continue
                if self.is_deleted(call, element, False) if is_aligned else lacking > 0:
                    patch.element, lacking = element, lacking - 1
                    append(&self.patches, &patch, sizeof(Patch))
                    is_gone[element] = patch.allele == STAR_ALLELE
                    gone += is_gone[element]


def find_callers(batch, uint8_t[::1] calls_star, int64_t[::1] any_callers):
    cdef const CallRef[::1] refs = batch.refs
    cdef const int32_t[::1] allele_maps = batch.allele_maps, sample_of = batch.step.scan.sample_of
    cdef const Cell* all_cells = cells_of(batch.records.cells)
    cdef View gt = View(NULL, NULL, 0)
    cdef const CallRef* ref
    cdef int64_t number, slot, at, allele, size
    with nogil:
        for number in range(refs.shape[0]):
            ref, size = &refs[number], all_cells[refs[number].cell].size
            if ref.any_allele < 0 and ref.evidence != DELETION:
                continue
            if gt.offsets == NULL:  # only now, since they may be packed
                with gil:
                    gt = view_of(batch.step.genotypes)
            for slot in range(ref.slot, ref.slot + ref.count):
                at = gt.offsets[ref.cell] + slot
                while at < gt.offsets[ref.cell + 1] and sample_of[all_cells[ref.cell].callset + slot] >= 0:
                    allele, at = allele_of(load(gt, at)), at + size
                    allele = allele_maps[ref.allele_map + allele] if 0 < allele < ref.allele_count else 0
                    calls_star[ref.site] |= allele == STAR_ALLELE
                    if allele == ANY_ALLELE and any_callers[ref.site] < 0:
                        any_callers[ref.site] = ref.cell
