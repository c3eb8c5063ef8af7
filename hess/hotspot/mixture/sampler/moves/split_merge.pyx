# distutils: sources = csrc/mixture/predictor_table.c csrc/mixture/residuals.c
"""Move, split or merge hotspots between two predictors in LD.

The sum of the two excesses, the responses that are linked to one of the two, and their components
stay fixed. Which predictor each response holds is summed out, the excess is divided again, and
the responses are then assigned again. Pairs are chosen by quantities that the move leaves fixed.
"""

cimport cython
from cython.parallel cimport prange, threadid
from libc.math cimport INFINITY, exp, expm1, log, pow, sqrt
from libc.string cimport memcpy, memset

from hess.hotspot.mixture.sampler.arrays cimport ProposalArrays
from hess.hotspot.mixture.sampler.hierarchy cimport BACKGROUND_CLASS, NOT_CIS
from hess.hotspot.mixture.sampler.kernels cimport (
    Component, compute_r2, get_projected_predictor,
)
from hess.hotspot.mixture.sampler.links cimport NO_LINK, Link
from hess.hotspot.mixture.sampler.moves.statistics cimport PAIR_MOVE, record_move
from hess.hotspot.mixture.sampler.regression cimport NO_SLOT
from hess.mcmc.random_stream cimport (
    accept_proposal, derive_stream_key, draw_integer, draw_uniform, seed_stream,
)

from itertools import combinations

cdef enum:
    DIVISION_STEPS = 4
    MEMBERS_PER_TASK = 8

# A pair with more expected links than this is updated less often, since it costs more.
cdef double FULL_RATE_LINK_COUNT = 10
cdef double MIN_DISTANT_R2 = 0.35
cdef double MAX_LOG_RATIO = 400


@cython.final
cdef class SplitMergeMove(ArrayOwner):
    def __init__(self, Hierarchy hierarchy, LinkTable links, list regressions, ProposalArrays proposals):
        self.arrays = (<Regression>regressions[0]).arrays
        self.hierarchy, self.links, self.linkage_reach = hierarchy, links, proposals.linkage_reach
        self.thread_count, self.matching_count = len(regressions), proposals.matching_count
        self._arrays.append(regressions)
        self.regressions = <void **>self.allocate(self.thread_count * sizeof(void *))
        for thread, regression in enumerate(regressions):
            self.regressions[thread] = <void *>regression
        self.members = <Member *>self.allocate(2 * hierarchy.q * sizeof(Member))
        self.weights = <double *>self.allocate(2 * hierarchy.weight_count * sizeof(double))
        self.scratch = <float *>self.allocate(2 * self.arrays.n * sizeof(float))
        # In a small study, a distant predictor can match a hotspot's by chance.
        candidates = [proposals.candidate_predictors[index] for index in range(proposals.candidate_count)]
        pairs = [
            (first, second)
            for first, second in combinations(candidates, 2)
            if second - first > self.linkage_reach and self.compute_pair_r2(first, second) > MIN_DISTANT_R2
        ]
        self.distant_pairs, self.distant_pair_count = <int *>self.retain(pairs, "intc"), len(pairs)

    cdef void update_pairs(self) noexcept nogil:
        """A matching pairs every predictor with the one a random lag before or after it."""
        cdef int *lows = self.hierarchy.sorted_hotspots
        cdef int matching, lag, phase, index, low, position
        for matching in range(self.matching_count):
            lag = <int>pow(self.linkage_reach + 1, draw_uniform(&self.stream))
            phase = draw_integer(&self.stream, 2 * lag)
            # Until `sort_hotspots`, the list holds each pair's lower predictor, ascending: an order
            # that followed the hotspots would depend on what the move changes.
            for index in range(self.hierarchy.sorted_count):
                low, position = lows[index] - (0 if (lows[index] + phase) // lag % 2 else lag), index
                while position and lows[position - 1] > low:
                    lows[position] = lows[position - 1]
                    position -= 1
                lows[position] = low
            for index in range(self.hierarchy.sorted_count):
                low = lows[index]
                if low < 0 or low + lag >= self.hierarchy.p or index and lows[index - 1] == low:
                    continue
                self.offer_pair(low, low + lag)
            self.hierarchy.sort_hotspots()
        for index in range(self.distant_pair_count):
            self.offer_pair(self.distant_pairs[2 * index], self.distant_pairs[2 * index + 1])
        self.hierarchy.sort_hotspots()

    cdef double compute_pair_r2(self, int first, int second) noexcept nogil:
        cdef int projection = self.arrays.projection_indices[self.arrays.largest_condition]
        return compute_r2(
            get_projected_predictor(&self.arrays.predictors, projection, first, self.scratch),
            get_projected_predictor(&self.arrays.predictors, projection, second, self.scratch + self.arrays.n),
            self.arrays.n,
        )

    cdef void offer_pair(self, int first, int second) noexcept nogil:
        cdef double link_count = (self.hierarchy.get_excess(first) + self.hierarchy.get_excess(second)) * self.hierarchy.q
        if link_count == 0:
            return
        cdef double threshold = draw_uniform(&self.stream) * max(sqrt(link_count / FULL_RATE_LINK_COUNT), 1.0)
        if threshold < 1 and threshold < self.compute_pair_r2(first, second) ** 2:
            self.predictors[0], self.predictors[1] = first, second
            self.update_pair()

    cdef void update_pair(self) noexcept nogil:
        cdef int weight_count = self.hierarchy.weight_count, side, step, index, changed_count = 0
        cdef double *weights
        cdef Split split, proposal
        cdef Member *member
        cdef Link *link
        cdef double log_ratio, fraction, first, second
        if self.hierarchy.hotspot_count == self.hierarchy.hotspot_capacity < self.hierarchy.p:
            return
        self.list_members()
        memset(self.links.exchange, 0, self.member_count * sizeof(double))
        for index in prange(
            self.member_count, num_threads=self.thread_count, schedule="dynamic", chunksize=MEMBERS_PER_TASK,
            use_threads_if=self.thread_count > 1 and self.member_count > 2 * MEMBERS_PER_TASK,
        ):
            self.weigh_member(<Regression>self.regressions[threadid()], index)
        self.links.sum_over_ranks(self.member_count)
        for index in range(self.member_count):
            member = self.members + index
            memcpy(&log_ratio, self.links.exchange + index, sizeof(double))
            member.likelihoods[member.side] = exp(-max(log_ratio, 0.0))
            member.likelihoods[1 - member.side] = exp(min(log_ratio, 0.0))

        for side in range(2):
            weights = self.weights + side * weight_count
            split.excess[side], split.weights[side] = self.hierarchy.get_excess(self.predictors[side]), weights
            self.exposures[side] = self.links.get_exposure(self.predictors[side])
            if split.excess[side]:
                memcpy(weights, self.hierarchy.get_trans_weights(self.predictors[side]), weight_count * sizeof(double))
            else:  # the weights that it would have as a hotspot
                self.hierarchy.draw_hotspot_weights(&self.stream, NULL, weights)

        cdef double total = split.excess[0] + split.excess[1], log_density = self.compute_log_density(&split), proposed
        cdef bint is_accepted = False
        for step in range(DIVISION_STEPS):
            proposal, fraction = split, split.excess[0] / total
            if step == 0:  # exchange the two predictors' roles
                proposal.excess[0], proposal.excess[1] = split.excess[1], split.excess[0]
                proposal.weights[0], proposal.weights[1] = split.weights[1], split.weights[0]
            else:
                # All on one side or all on the other, each with probability 1/4, or else uniform.
                fraction = min(max(2 * draw_uniform(&self.stream) - 0.5, 0.0), 1.0)
                proposal.excess[0], proposal.excess[1] = total * fraction, total * (1 - fraction)
                if draw_uniform(&self.stream) < 0.5:
                    proposal.weights[0], proposal.weights[1] = split.weights[1], split.weights[0]
            proposed = self.compute_log_density(&proposal)
            if accept_proposal(&self.stream, proposed - log_density):
                is_accepted |= proposal.excess[0] != split.excess[0]
                split, log_density = proposal, proposed
        record_move(&self.statistics, PAIR_MOVE, is_accepted)

        for side in range(2):
            self.links.first_links[self.predictors[side]] = NO_LINK
            self.hierarchy.set_hotspot(self.predictors[side], 0)
        for side in range(2):
            if split.excess[side]:
                self.hierarchy.set_hotspot(self.predictors[side], split.excess[side])
                memcpy(self.hierarchy.get_trans_weights(self.predictors[side]), split.weights[side], weight_count * sizeof(double))
        for index in range(self.member_count):
            member = self.members + index
            first, second = self.get_member_weight(member, &split, 0), self.get_member_weight(member, &split, 1)
            side = draw_uniform(&self.stream) * (first + second) >= first if first + second > 0 else member.side
            link = self.links.links + member.link
            link.predictor = self.predictors[side]
            link.next, self.links.first_links[link.predictor] = self.links.first_links[link.predictor], member.link
            if side != member.side:
                self.members[changed_count] = member[0]
                changed_count += 1

        cdef uint64_t key = <uint64_t>(draw_uniform(&self.stream) * 2.0**52)
        for index in prange(
            changed_count, num_threads=self.thread_count, schedule="dynamic", chunksize=MEMBERS_PER_TASK,
            use_threads_if=self.thread_count > 1 and changed_count > 2 * MEMBERS_PER_TASK,
        ):
            self.move_member(<Regression>self.regressions[threadid()], index, key)

    cdef void list_members(self) noexcept nogil:
        cdef int side, link
        self.member_count = 0
        for side in range(2):
            link = self.links.first_links[self.predictors[side]]
            while link != NO_LINK:
                self.members[self.member_count].link, self.members[self.member_count].side = link, side
                self.member_count += 1
                link = self.links.links[link].next

    cdef int open_member(self, Regression regression, int index) noexcept nogil:
        """Open the block with the pair as its candidates; return NO_SLOT if it cannot change."""
        cdef int response = self.links.links[self.members[index].link].response
        cdef int own = self.predictors[self.members[index].side], other = self.predictors[1 - self.members[index].side]
        if self.hierarchy.get_cis_bin(response, other) != NOT_CIS:
            return NO_SLOT
        regression.load(response, False)
        if regression.find_slot(other) != NO_SLOT:
            return NO_SLOT
        cdef int slot = regression.find_slot(own)
        regression.set_candidate(0, own)
        regression.set_candidate(1, other)
        regression.open_block(slot, 2)
        return slot

    cdef void weigh_member(self, Regression regression, int index) noexcept nogil:
        """Write the log-likelihood ratio of the other predictor, if this rank owns the response."""
        if not regression.table.owns(self.links.links[self.members[index].link].response):
            return
        cdef int slot = self.open_member(regression, index)
        cdef double log_ratio = -INFINITY
        if slot != NO_SLOT:
            log_ratio = regression.weigh_component(1, regression.signals[slot].component)
            log_ratio = min(log_ratio - regression.weigh_component(0, regression.signals[slot].component), MAX_LOG_RATIO)
        memcpy(self.links.exchange + index, &log_ratio, sizeof(double))

    cdef void move_member(self, Regression regression, int index, uint64_t key) noexcept nogil:
        cdef int response = self.links.links[self.members[index].link].response
        if not regression.table.owns(response):
            return
        cdef int slot = self.open_member(regression, index)
        seed_stream(&regression.stream, derive_stream_key(key, response))
        regression.condition_on_block(&regression.candidates[1], regression.candidates[1].column)
        regression.close_block(slot, 1, regression.signals[slot].component)

    cdef double get_member_weight(self, const Member *member, const Split *split, int side) noexcept nogil:
        cdef const Link *link = self.links.links + member.link
        cdef const double *weights = split.weights[side]
        if split.excess[side] == 0:
            weights = self.hierarchy.class_weights + BACKGROUND_CLASS * self.hierarchy.weight_count
        return (
            member.likelihoods[side] * weights[link.pattern] * weights[self.hierarchy.pattern_count + link.scale]
            * expm1(self.hierarchy.omega[link.response] * (self.hierarchy.background + split.excess[side]))
        )

    cdef double compute_log_density(self, const Split *split) noexcept nogil:
        """Return the log of the posterior density of a division over its proposal density."""
        cdef double log_density = 0
        cdef int side, index
        if split.excess[0] and split.excess[1]:
            log_density = log((split.excess[0] + split.excess[1]) / 2)
        for side in range(2):
            log_density += self.hierarchy.compute_log_excess_prior(split.excess[side])
            log_density -= split.excess[side] * self.exposures[side]
        for index in range(self.member_count):
            if log_density == -INFINITY:
                break
            log_density += log(
                self.get_member_weight(self.members + index, split, 0) + self.get_member_weight(self.members + index, split, 1)
            )
        return log_density
