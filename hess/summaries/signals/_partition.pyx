"""Partition the posterior mass of each response's pairs into signals.

A signal has at most one predictor in each draw. It takes, in descending order of r^2 with its
lead, each pair's occurrences in the draws that it does not cover yet. Predictors that replace
one another therefore form one signal, and predictors that are selected together form several.
The draws only give the fraction of a pair that is taken; the mass is its MPPI from every sweep.
"""

cimport cython
from libc.math cimport fabs
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint64_t
from libc.stdlib cimport qsort
from libc.string cimport memset

import numpy as np


cdef extern from * nogil:
    """
    static inline float correlate_rows(const float *a, const float *b, int n) {
        float sum = 0;
        _Pragma("omp simd reduction(+:sum)")
        for (int i = 0; i < n; i++) sum += a[i] * b[i];
        return sum;
    }
    """
    float correlate_rows(const float *a, const float *b, int n)
    int count_bits "__builtin_popcountll"(uint64_t word)
    int find_lowest_bit "__builtin_ctzll"(uint64_t word)

ctypedef fused PairIndex:
    int
    unsigned int
    int64_t

cdef double TAG_R2 = 0.5
# Below TAG_R2, a pair joins only if it is selected with the signal less often than by chance.
cdef double MIN_MEMBER_R2 = 0.1
cdef double MAX_OVERLAP_RATIO = 0.5
# The lead maximises the mass that it tags plus this multiple of its own.
cdef double OWN_MASS_WEIGHT = 0.25
cdef int MAX_LEAD_CANDIDATES = 16
cdef int MAX_PURITY_MEMBERS = 100
# A chromosome is finished once a seed and its signal are both below these.
cdef double MIN_SEED_MASS = 0.01
cdef double MIN_DIFFUSE_PROBABILITY = 0.05


cdef struct RankedPair:
    double key
    int index


cdef int compare_descending(const void *first, const void *second) noexcept nogil:
    cdef const RankedPair *a = <const RankedPair *>first
    cdef const RankedPair *b = <const RankedPair *>second
    return (a.key < b.key) - (a.key > b.key) or a.index - b.index


@cython.final
cdef class Partitioner:
    """Pairs are sorted by response, then chromosome. Responses must be visited in order."""

    cdef readonly list signals  # (lead pair, probability, set probability, purity, set's pairs)
    cdef readonly object signal_of_pair  # the signal with most of each pair's mass, or -1
    cdef readonly object class_probabilities  # (responses, 3): of any cis, other and any pair
    cdef const int64_t[::1] response_offsets, draw_offsets
    cdef const int[::1] predictor, chromosome, rows
    cdef const uint8_t[::1] is_cis
    cdef const float[:, ::1] X
    cdef double[::1] mass, largest_part
    cdef int64_t[::1] cursors, pair_signals
    cdef int[::1] local_index
    cdef uint64_t[:, ::1] bits  # (pairs of one response, words): the draws not yet assigned
    cdef uint64_t[::1] covered
    cdef uint16_t[::1] counts
    cdef object ranking_storage
    cdef RankedPair *ranking
    cdef int64_t first  # pair of the current response
    cdef int draw_count, word_count
    cdef double level, min_set_probability

    def __init__(
        self, response_offsets, predictor, chromosome, mppi, is_cis, draw_offsets,
        predictor_count, double level, double min_set_probability,
    ):
        self.response_offsets, self.draw_offsets = response_offsets, draw_offsets
        self.predictor, self.chromosome, self.is_cis = predictor, chromosome, is_cis.view(np.uint8)
        self.level, self.min_set_probability = level, min_set_probability
        self.mass, self.largest_part = mppi.astype(float), np.zeros(len(mppi))
        self.cursors = draw_offsets.copy()
        self.draw_count = len(draw_offsets) - 1
        self.word_count = (self.draw_count + 63) // 64
        capacity = max(np.diff(response_offsets).max(), 1)
        self.local_index = np.full(predictor_count, -1, np.intc)
        self.bits = np.zeros((capacity, self.word_count), np.uint64)
        self.covered = np.zeros(self.word_count, np.uint64)
        self.counts = np.zeros(self.draw_count, np.uint16)
        self.ranking_storage = np.zeros(capacity * sizeof(RankedPair), np.uint8)
        self.ranking = <RankedPair *><size_t>self.ranking_storage.ctypes.data
        self.signals = []
        self.pair_signals = self.signal_of_pair = np.full(len(mppi), -1, np.int64)
        self.class_probabilities = np.zeros((len(response_offsets) - 1, 3))

    def partition_responses(self, const PairIndex[::1] draws, int start, int stop, X, rows):
        """`rows` gives each of their pairs a row of the unit-norm `X`, or -1 to skip it."""
        cdef double[:, ::1] class_probabilities = self.class_probabilities
        cdef int64_t base, cursor, pair_count = len(self.local_index)
        cdef int response, size, index, draw, low, link_class, count
        self.X = X
        for response in range(start, stop):
            self.first = self.response_offsets[response]
            size = self.response_offsets[response + 1] - self.first
            self.rows = rows[self.first - self.response_offsets[start] :]
            memset(&self.bits[0, 0], 0, <size_t>size * self.word_count * sizeof(uint64_t))
            for index in range(size):
                self.local_index[self.predictor[self.first + index]] = index
            base = response * pair_count
            for draw in range(self.draw_count):
                cursor = self.cursors[draw]
                while cursor < self.draw_offsets[draw + 1] and draws[cursor] < base + pair_count:
                    index = self.local_index[draws[cursor] - base]
                    if index >= 0:
                        self.bits[index, draw >> 6] |= <uint64_t>1 << (draw & 63)
                    cursor += 1
                self.cursors[draw] = cursor
            for link_class in range(3):
                count = 0
                for index in range(size):
                    if link_class == 2 or self.is_cis[self.first + index] != link_class:
                        self.ranking[count].index = index
                        count += 1
                class_probabilities[response, link_class] = self.estimate_union(count)
            low = 0
            for index in range(size):
                self.local_index[self.predictor[self.first + index]] = -1
                if index + 1 == size or self.chromosome[self.first + index + 1] != self.chromosome[self.first + index]:
                    if self.rows[low] >= 0:
                        self.partition_chromosome(low, index + 1)
                    low = index + 1

    cdef double estimate_union(self, int count) noexcept:
        """Return the probability that any of the first `count` ranked pairs is selected.

        The number selected is a control variate, whose mean the MPPIs give more precisely than
        the draws. Where the pairs exclude one another, the result is the sum of their MPPIs.
        """
        cdef double total = 0, largest = 0, mean = 0, square = 0, frequency = 0, slope = 1
        cdef int rank, index, word, draw
        cdef uint64_t remaining
        memset(&self.counts[0], 0, self.draw_count * sizeof(uint16_t))
        for rank in range(count):
            index = self.ranking[rank].index
            total += self.mass[self.first + index]
            largest = max(largest, self.mass[self.first + index])
            for word in range(self.word_count):
                remaining = self.bits[index, word]
                while remaining:
                    draw = 64 * word + find_lowest_bit(remaining)
                    remaining &= remaining - 1
                    frequency += self.counts[draw] == 0
                    square += 2 * self.counts[draw] + 1
                    mean += 1
                    self.counts[draw] += 1
        if square > mean:
            mean, square, frequency = mean / self.draw_count, square / self.draw_count, frequency / self.draw_count
            slope = mean * (1 - frequency) / max(square - mean * mean, 1e-12)
            total = min(total, max(largest, frequency + slope * (total - mean)))
        return min(total, 1)

    cdef inline double correlate(self, int first, int second) noexcept:
        return correlate_rows(&self.X[self.rows[first], 0], &self.X[self.rows[second], 0], self.X.shape[1])

    cdef int rank_by_linkage(self, int lead, int low, int high) noexcept:
        """Rank the pairs with mass left and at least MIN_MEMBER_R2, and return their number."""
        cdef int index, count = 0
        cdef double r2
        for index in range(low, high):
            if self.mass[self.first + index] > 0:
                r2 = 2 if index == lead else self.correlate(lead, index) ** 2
                if r2 >= MIN_MEMBER_R2:
                    self.ranking[count] = RankedPair(r2, index)
                    count += 1
        qsort(self.ranking, count, sizeof(RankedPair), compare_descending)
        return count

    cdef int choose_lead(self, int count) noexcept:
        """Return the best tag among the most probable of the ranked pairs, which it reorders."""
        cdef int rank, other, lead = 0
        cdef double tagged, best = -1
        for rank in range(count):
            self.ranking[rank].key = self.mass[self.first + self.ranking[rank].index]
        qsort(self.ranking, count, sizeof(RankedPair), compare_descending)
        for rank in range(min(count, MAX_LEAD_CANDIDATES)):
            tagged = 0
            for other in range(count):
                if self.correlate(self.ranking[rank].index, self.ranking[other].index) ** 2 >= TAG_R2:
                    tagged += self.ranking[other].key
                    if tagged >= 1:
                        break
            if min(tagged, 1) + OWN_MASS_WEIGHT * self.ranking[rank].key > best:
                best, lead = min(tagged, 1) + OWN_MASS_WEIGHT * self.ranking[rank].key, self.ranking[rank].index
            if tagged >= 1:
                break
        return lead

    cdef int partition_chromosome(self, int low, int high) except -1:
        cdef int lead, index, count, tag_count
        cdef double seed_mass, probability, total
        while True:
            lead = low
            for index in range(low, high):
                if self.mass[self.first + index] > self.mass[self.first + lead]:
                    lead = index
            seed_mass = self.mass[self.first + lead]
            if seed_mass <= 0:
                return 0
            count, total = self.rank_by_linkage(lead, low, high), 0
            for index in range(count):
                total += self.mass[self.first + self.ranking[index].index]
            if seed_mass < 0.5 and total >= self.min_set_probability:
                lead = self.choose_lead(count)
                count = self.rank_by_linkage(lead, low, high)
            tag_count = 0
            while tag_count < count and self.ranking[tag_count].key >= TAG_R2:
                tag_count += 1
            probability = self.estimate_union(tag_count)
            self.record_signal(lead, probability, self.take_members(count, tag_count), count)
            if seed_mass < MIN_SEED_MASS and probability < MIN_DIFFUSE_PROBABILITY:
                return 0

    cdef double take_members(self, int count, int tag_count) noexcept:
        """Move mass to a new signal. Set each ranked pair's key to its part; return their sum."""
        cdef int rank, index, word, selected, overlap, covered_count = 0
        cdef double part, total = 0
        cdef uint64_t taken
        memset(&self.covered[0], 0, self.word_count * sizeof(uint64_t))
        for rank in range(count):
            index, selected, overlap = self.ranking[rank].index, 0, 0
            for word in range(self.word_count):
                if self.bits[index, word]:
                    selected += count_bits(self.bits[index, word])
                    overlap += count_bits(self.bits[index, word] & self.covered[word])
            self.ranking[rank].key = 0
            if rank >= tag_count and <double>overlap * self.draw_count >= MAX_OVERLAP_RATIO * selected * covered_count:
                continue
            part = self.mass[self.first + index] * (1 - <double>overlap / max(selected, 1))
            for word in range(self.word_count):
                taken = self.bits[index, word] & ~self.covered[word]
                self.bits[index, word] ^= taken
                self.covered[word] |= taken
            covered_count += selected - overlap
            self.ranking[rank].key = part
            self.mass[self.first + index] -= part
            total += part
            if part > self.largest_part[self.first + index] or rank == 0:
                self.largest_part[self.first + index] = 2 if rank == 0 else part
                self.pair_signals[self.first + index] = len(self.signals)
        return total

    cdef int record_signal(self, int lead, double probability, double total, int count) except -1:
        if probability < self.min_set_probability:
            self.signals.append((self.first + lead, probability, np.nan, np.nan, ()))
            return 0
        cdef double coverage = self.ranking[0].key, purity = 1
        cdef int size = 1, a, b, step
        qsort(self.ranking + 1, count - 1, sizeof(RankedPair), compare_descending)
        while size < count and coverage < self.level * total:
            coverage += self.ranking[size].key
            size += 1
        step = (size + MAX_PURITY_MEMBERS - 1) // MAX_PURITY_MEMBERS
        for a in range((size + step - 1) // step):
            for b in range(a):
                purity = min(purity, fabs(self.correlate(self.ranking[a * step].index, self.ranking[b * step].index)))
        members = [self.first + self.ranking[a].index for a in range(size)]
        self.signals.append((self.first + lead, probability, coverage / max(total, 1), purity, members))
        return 0
