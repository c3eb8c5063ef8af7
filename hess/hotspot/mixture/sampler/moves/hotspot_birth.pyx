"""Create or remove a small hotspot together with its weak links.

One at a time, such links would wait for the hotspot and the hotspot for them. At the search's
candidate predictors every response has an approximate Bayes factor B, which gives it the link
probability P = rho B / (1 + rho B). A birth adds links, and a death thins them, so that P changes
from that of the background to that of the hotspot. A first test uses B alone; a second corrects
it with the exact Bayes factors of the changed links (delayed acceptance).
"""

cimport cython
from libc.math cimport INFINITY, exp, expm1, log, log1p
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from hess.hotspot.mixture.sampler.arrays cimport decode_evidence
from hess.hotspot.mixture.sampler.hierarchy cimport BACKGROUND_CLASS, HOTSPOT_CLASS
from hess.hotspot.mixture.sampler.kernels cimport SCALE_COUNT, Component
from hess.hotspot.mixture.sampler.links cimport NO_LINK, Link, count_below
from hess.hotspot.mixture.sampler.moves.statistics cimport BIRTH_MOVE, record_move
from hess.hotspot.mixture.sampler.regression cimport NO_SLOT
from hess.mcmc.random_stream cimport (
    accept_proposal, derive_stream_key, draw_integer, draw_uniform, seed_stream,
)

import numpy as np

cdef int MAX_ATTEMPTS = 48  # in a sweep
cdef double EXCESS_RANGE = 25  # proposals are log-uniform from the least excess to this multiple


@cython.final
cdef class HotspotBirthMove(ArrayOwner):
    def __init__(self, Hierarchy hierarchy, LinkTable links, ProposalArrays proposals, Regression regression):
        self.hierarchy, self.links, self.proposals, self.regression = hierarchy, links, proposals, regression
        self.level_counts = <int *>self.retain(
            [np.bincount(row, minlength=EVIDENCE_LEVELS) for row in proposals.candidate_view], np.intc
        )
        for level in range(1, EVIDENCE_LEVELS):  # level 0 marks a cis pair
            self.bayes_factors[level] = exp(decode_evidence(level))
        self.changed = <int *>self.allocate(hierarchy.q * sizeof(int))
        self.is_linked = <uint8_t *>self.allocate(hierarchy.q)
        self.counts = <double *>self.allocate(hierarchy.weight_count * sizeof(double))

    cdef void update_candidates(self) noexcept nogil:
        """The hotspots' own weights are integrated out, and must be drawn again afterwards."""
        cdef int attempt, candidate, predictor, near_count, reach = self.proposals.linkage_reach
        cdef const int *hotspots = self.hierarchy.sorted_hotspots
        for attempt in range(min(self.proposals.candidate_count, MAX_ATTEMPTS)):
            candidate = draw_integer(&self.stream, self.proposals.candidate_count)
            predictor = self.proposals.candidate_predictors[candidate]
            near_count = count_below(hotspots, self.hierarchy.sorted_count, predictor + reach + 1)
            near_count -= count_below(hotspots, self.hierarchy.sorted_count, predictor - reach)
            # Beside another hotspot, B would count that one's weak links.
            if near_count == (self.hierarchy.get_excess(predictor) > 0):
                if record_move(&self.statistics, BIRTH_MOVE, self.update_candidate(candidate)):
                    self.hierarchy.sort_hotspots()
                    self.links.gather()

    cdef double compute_approximate_log_ratio(self, int candidate, double excess) noexcept nogil:
        """Return the log acceptance ratio of a birth if B were exact and every omega 1."""
        cdef const int *level_counts = self.level_counts + candidate * EVIDENCE_LEVELS
        cdef double log_ratio = self.hierarchy.compute_log_excess_prior(excess) + log(excess * log(EXCESS_RANGE))
        cdef double bayes_factor
        cdef int level
        for level in range(1, EVIDENCE_LEVELS):
            if level_counts[level]:
                bayes_factor = self.bayes_factors[level]
                log_ratio += level_counts[level] * log1p(excess * bayes_factor / (1 + self.hierarchy.background * bayes_factor))
        return log_ratio - excess * self.links.get_exposure(self.proposals.candidate_predictors[candidate])

    cdef bint update_candidate(self, int candidate) noexcept nogil:
        cdef int predictor = self.proposals.candidate_predictors[candidate], q = self.hierarchy.q
        cdef const uint8_t *levels = self.proposals.candidate_evidence + <Py_ssize_t>candidate * q
        cdef double background = self.hierarchy.background, excess = self.hierarchy.get_excess(predictor)
        cdef bint is_birth = excess == 0
        cdef double sign = 1 if is_birth else -1
        if is_birth:
            excess = self.hierarchy.prior.min_excess * exp(draw_uniform(&self.stream) * log(EXCESS_RANGE))
        if excess > self.hierarchy.prior.min_excess * EXCESS_RANGE:
            return False
        if is_birth and self.hierarchy.hotspot_count == self.hierarchy.hotspot_capacity:
            return False
        if not accept_proposal(&self.stream, sign * self.compute_approximate_log_ratio(candidate, excess)):
            return False

        cdef int weight_count = self.hierarchy.weight_count, pattern_count = self.hierarchy.pattern_count
        cdef const double *background_weights = self.hierarchy.class_weights + BACKGROUND_CLASS * weight_count
        cdef const double *mean_weights = self.hierarchy.class_weights + HOTSPOT_CLASS * weight_count
        cdef int index = self.links.first_links[predictor], changed_count = 0, response, pattern, scale
        cdef const Link *link
        cdef double rho = background + excess, bayes_factor, omega, correction = 0, log_bayes_factor
        memset(self.counts, 0, weight_count * sizeof(double))
        memset(self.is_linked, 0, q)
        while index != NO_LINK:
            link = self.links.links + index
            index, bayes_factor = link.next, self.bayes_factors[levels[link.response]]
            self.is_linked[link.response] = True
            if is_birth or draw_uniform(&self.stream) * rho * (1 + background * bayes_factor) < background * (1 + rho * bayes_factor):
                omega = self.hierarchy.omega[link.response]
                correction += log(expm1(omega * rho) / rho) - log(expm1(omega * background) / background)
                correction -= log(background_weights[link.pattern] * background_weights[pattern_count + link.scale])
                self.counts[link.pattern] += 1
                self.counts[pattern_count + link.scale] += 1
            else:
                self.changed[changed_count] = link.response
                changed_count += 1
        for response in range(q if is_birth else 0):
            bayes_factor = self.bayes_factors[levels[response]]
            if not self.is_linked[response] and draw_uniform(&self.stream) * (1 + rho * bayes_factor) < excess * bayes_factor:
                self.changed[changed_count] = response
                changed_count += 1

        cdef uint64_t key = <uint64_t>(draw_uniform(&self.stream) * 2.0**52)
        memset(self.links.exchange, 0, 2 * changed_count * sizeof(int64_t))
        for index in range(changed_count):
            if self.regression.table.owns(self.changed[index]):
                log_bayes_factor = self.change_link(self.changed[index], predictor, key, False)
                memcpy(self.links.exchange + 2 * index, &log_bayes_factor, sizeof(double))
                self.links.exchange[2 * index + 1] = self.component.pattern * SCALE_COUNT + self.component.lane % SCALE_COUNT
        self.links.sum_over_ranks(2 * changed_count)
        for index in range(changed_count):
            response = self.changed[index]
            memcpy(&log_bayes_factor, self.links.exchange + 2 * index, sizeof(double))
            pattern, scale = self.links.exchange[2 * index + 1] // SCALE_COUNT, self.links.exchange[2 * index + 1] % SCALE_COUNT
            correction += log_bayes_factor - decode_evidence(levels[response])
            correction += log(expm1(self.hierarchy.omega[response] * rho) / rho)
            correction -= log(mean_weights[pattern] * mean_weights[pattern_count + scale])
            self.counts[pattern] += 1
            self.counts[pattern_count + scale] += 1
        correction += self.hierarchy.compute_log_component_probability(self.counts)
        if not accept_proposal(&self.stream, sign * correction):
            return False
        for index in range(changed_count):
            if self.regression.table.owns(self.changed[index]):
                self.change_link(self.changed[index], predictor, key, True)
        self.hierarchy.set_hotspot(predictor, excess * is_birth)
        return True

    cdef double change_link(self, int response, int predictor, uint64_t key, bint is_applied) noexcept nogil:
        """Set `component`, and return the link's log Bayes factor under the mean weights.

        A second call with the same key repeats the draws of the first.
        """
        self.regression.load(response, False)
        cdef int slot = self.regression.find_slot(predictor)
        if slot == NO_SLOT and self.regression.size[0] == self.regression.arrays.max_size:
            self.component = Component(0, 0, 0)
            return -INFINITY
        seed_stream(&self.regression.stream, derive_stream_key(key, response))
        self.regression.set_candidate(0, predictor)
        self.regression.open_block(slot, 1)
        cdef double log_bayes_factor = self.regression.weigh_candidate(
            0, self.hierarchy.class_weights + HOTSPOT_CLASS * self.hierarchy.weight_count, slot
        )
        self.component = self.regression.draw_component(0) if slot == NO_SLOT else self.regression.signals[slot].component
        if is_applied and slot == NO_SLOT:
            self.regression.close_block(slot, 0, self.component)
        elif is_applied:
            self.regression.reject_block(slot)
        return log_bayes_factor
