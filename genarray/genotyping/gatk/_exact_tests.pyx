"""The exact tests behind FS and ExcessHet."""

from libc.math cimport exp, lgamma
from libc.stdint cimport int64_t

import numpy as np

cdef double NEGLIGIBLE = 1e-16

cdef enum:
    TABULATED = 512  # more than the reads of a table that has been scaled down

cdef double LOG_FACTORIALS[TABULATED]
LOG_FACTORIALS[:] = [lgamma(number + 1) for number in range(TABULATED)]


cdef inline double log_factorial(int64_t number) noexcept nogil:
    return LOG_FACTORIALS[number] if 0 <= number < TABULATED else lgamma(number + 1)


cdef inline double log_choose(int64_t count, int64_t chosen) noexcept nogil:
    return log_factorial(count) - log_factorial(chosen) - log_factorial(count - chosen)


def fisher(const int64_t[:, ::1] tables):
    cdef double[::1] chances = np.zeros(tables.shape[0])
    cdef int64_t number, top, bottom, left, corner
    cdef double whole, observed, chance
    with nogil:
        for number in range(tables.shape[0]):
            top, bottom = tables[number, 0] + tables[number, 1], tables[number, 2] + tables[number, 3]
            left = tables[number, 0] + tables[number, 2]
            whole = log_choose(top + bottom, left)
            observed = log_choose(top, tables[number, 0]) + log_choose(bottom, tables[number, 2]) - whole
            for corner in range(max(0, left - bottom), min(top, left) + 1):
                chance = log_choose(top, corner) + log_choose(bottom, left - corner) - whole
                if chance <= (1 - 1e-6) * observed:
                    chances[number] += exp(chance)
    return np.asarray(chances)


def excess_heterozygosity(const int64_t[:, ::1] counts):
    cdef double[::1] chances = np.ones(counts.shape[0])
    cdef int64_t number, seen, samples, rare, middle, hets, homs
    cdef double weight, total, tail
    with nogil:
        for number in range(counts.shape[0]):
            seen = counts[number, 1]
            samples = counts[number, 0] + seen + counts[number, 2]
            rare = 2 * min(counts[number, 0], counts[number, 2]) + seen
            if rare == 0:
                continue
            middle = rare * (2 * samples - rare) // (2 * samples - 1)
            middle += (middle ^ rare) & 1
            total, tail = 1, middle >= seen
            weight, hets = 1, middle
            while hets + 2 <= rare:
                homs = (rare - hets) // 2
                weight *= 4.0 * homs * (samples - hets - homs) / ((hets + 2.0) * (hets + 1))
                hets += 2
                if weight < NEGLIGIBLE:
                    break
                total, tail = total + weight, tail + weight * (hets >= seen)
            weight, hets = 1, middle
            while hets >= 2:
                hets -= 2
                homs = (rare - hets) // 2
                weight *= (hets + 2.0) * (hets + 1) / (4.0 * homs * (samples - hets - homs))
                if weight < NEGLIGIBLE:
                    break
                total, tail = total + weight, tail + weight * (hets >= seen)
            chances[number] = min(tail / total, 1.0)
    return np.asarray(chances)
