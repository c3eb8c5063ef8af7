# distutils: sources = csrc/mixture/predictor_table.c csrc/mixture/residuals.c
"""Add, delete and relocate one response's signals. Responses are independent given the hierarchy.

A step picks a signal in an interval of predictors, or with the interval's birth rate an empty
slot. It draws candidates from the interval's proposal, and then chooses among them, the present
predictor and no signal by their exact importance weights (conditional importance sampling).
Improbable births are proposed rarely and weighted up, so effort follows posterior probability.
"""

cimport cython
from libc.math cimport INFINITY, exp, expm1, log, pow, sqrt
from libc.string cimport memset

from hess.hotspot.mixture.sampler.arrays cimport (
    MAX_EVIDENCE, NEUTRAL_EVIDENCE, LikelihoodArrays, SignalTable, decode_evidence,
)
from hess.hotspot.mixture.sampler.hierarchy cimport NO_HOTSPOT, NOT_CIS
from hess.hotspot.mixture.sampler.kernels cimport claim_row
from hess.hotspot.mixture.sampler.links cimport count_below
from hess.hotspot.mixture.sampler.moves.statistics cimport (
    HOTSPOT_LINK_MOVE, INTERVAL_MOVE, NEIGHBOR_MOVE, PRECISION_MOVE, record_move,
)
from hess.hotspot.mixture.sampler.regression cimport CANDIDATE_COUNT, NO_SLOT
from hess.mcmc.random_stream cimport (
    RandomStream, derive_stream_key, draw_integer, draw_uniform, seed_stream,
)

from hess.hotspot.mixture.sampler import arrays as shared_arrays

cdef double BIRTH_POWER = shared_arrays.BIRTH_POWER
cdef int PRECISION_INTERVAL = 4  # in repetitions of a response's moves
cdef double BIRTH_GAIN = 2  # see BIRTH_POWER
cdef double MIN_BIRTH_RATE = 0.005
cdef double ADDITIONAL_BIRTH_FRACTION = 0.3  # of that rate, where the interval has a signal
cdef double NEIGHBOR_ATTEMPTS = 0.08  # for each signal and each predictor that LD spans
cdef double UNIFORM_FRACTION = 0.1
cdef double HOTSPOT_FRACTION = 0.3
# A smaller hotspot is too short-lived to repay a Bayes factor of every response.
cdef double MIN_EXCESS_FOR_EVIDENCE = 1e-3
cdef double CERTAIN_LINK_RATE = 0.2


@cython.final
cdef class HotspotProposals(ArrayOwner):
    """What the threads of one chain need to know of its hotspots during one sweep."""

    def __init__(self, Hierarchy hierarchy):
        self.cumulative = <double *>self.allocate((hierarchy.hotspot_capacity + 1) * sizeof(double))
        self.birth_rates = <double *>self.allocate(hierarchy.hotspot_capacity * sizeof(double))
        self.evidence = <uint8_t **>self.allocate(hierarchy.hotspot_capacity * sizeof(uint8_t *))
        for level in range(MAX_EVIDENCE + 1):
            self.evidence_rates[level] = exp(BIRTH_POWER * decode_evidence(level))

    cdef void index_hotspots(self, Hierarchy hierarchy, ProposalArrays proposals) noexcept nogil:
        cdef int index, predictor, row
        cdef double excess
        for index in range(hierarchy.sorted_count):
            predictor = hierarchy.sorted_hotspots[index]
            excess, row = hierarchy.get_excess(predictor), 0
            self.cumulative[index + 1] = self.cumulative[index] + sqrt(excess)
            self.birth_rates[index] = BIRTH_GAIN * pow(expm1(excess), BIRTH_POWER)
            if excess >= MIN_EXCESS_FOR_EVIDENCE:
                row = claim_row(proposals.evidence_slots + predictor, &proposals.evidence_size, proposals.evidence_capacity)
            self.evidence[index] = proposals.evidence_rows + <Py_ssize_t>(row - 1) * hierarchy.q if row else NULL


@cython.final
cdef class SignalMoves(ArrayOwner):
    """One thread's workspace."""

    def __init__(
        self, LikelihoodArrays arrays, SignalTable table, Hierarchy hierarchy,
        ProposalArrays proposals, HotspotProposals hotspots, is_enabled, reference_weights,
    ):
        self.regression = Regression(arrays, table)
        self.reference = Regression(arrays, proposals.reference)
        self.hierarchy, self.proposals, self.hotspots = hierarchy, proposals, hotspots
        self.is_enabled = <bint *>self.retain(is_enabled, "intc")
        self.reference_weights = <double *>self.retain(reference_weights, float)
        self.is_linked = <uint8_t *>self.allocate(hierarchy.hotspot_capacity)

    cdef double update_response(self, int response, double effort, uint64_t key) noexcept nogil:
        """Return the log-likelihood ratio of the signals that the response had before."""
        cdef const int *size = self.regression.table.sizes + response - self.regression.table.first
        cdef double log_likelihood = 0
        cdef int repetition
        seed_stream(&self.regression.stream, derive_stream_key(key, response))
        self.response, self.regression.response, self.reference.response = response, -1, -1
        for repetition in range(self.round_randomly(effort)):
            # Without signals the precisions hardly matter unless samples are few.
            if size[0] or draw_uniform(&self.regression.stream) * self.regression.n < 20:
                if self.regression.response != response:
                    log_likelihood = self.regression.load(response, True)
                if self.is_enabled[<int>PRECISION_MOVE] and repetition % PRECISION_INTERVAL == 0:
                    self.regression.update_precisions()
            if self.is_enabled[<int>INTERVAL_MOVE]:
                self.update_intervals(size)
            if self.is_enabled[<int>HOTSPOT_LINK_MOVE]:
                self.update_hotspot_links(size)
            if self.is_enabled[<int>NEIGHBOR_MOVE]:
                self.update_neighbors(size)
        return log_likelihood

    cdef inline int round_randomly(self, double value) noexcept nogil:
        return <int>(value + draw_uniform(&self.regression.stream))

    cdef void update_intervals(self, const int *size) noexcept nogil:
        cdef double rate_multiplier = BIRTH_GAIN * pow(
            self.hierarchy.omega[self.response] * self.hierarchy.background, BIRTH_POWER
        )
        cdef Interval interval
        cdef int group, step, slot, count, chosen
        for group in range(self.proposals.group_offsets[self.response], self.proposals.group_offsets[self.response + 1]):
            interval.start, interval.stop = self.proposals.starts[group], self.proposals.stops[group]
            interval.birth_rate = 1
            if self.proposals.birth_weights[group] != INFINITY:  # which marks the cis range
                interval.birth_rate = min(rate_multiplier * self.proposals.birth_weights[group] + MIN_BIRTH_RATE, 1.0)
            for step in range(self.round_randomly(self.proposals.step_counts[group])):
                count, chosen = 0, NO_SLOT
                for slot in range(size[0]):
                    if interval.start <= self.regression.signals[slot].predictor < interval.stop:
                        count += 1
                        if count == 1 or draw_integer(&self.regression.stream, count) == 0:
                            chosen = slot
                if draw_uniform(&self.regression.stream) < get_empty_slot_probability(&interval, count):
                    chosen = NO_SLOT
                elif count == 0:
                    continue
                self.load_proposal(&interval, group)
                self.update_slot(&interval, chosen, count - (chosen != NO_SLOT), INTERVAL_MOVE)

    cdef void load_proposal(self, Interval *interval, int group) noexcept nogil:
        cdef Py_ssize_t first_entry = self.proposals.entry_offsets[group]
        cdef int hotspot_count = self.hierarchy.sorted_count * (self.proposals.birth_weights[group] != INFINITY)
        interval.entry_count = self.proposals.entry_offsets[group + 1] - first_entry
        interval.entry_predictors = self.proposals.entry_predictors + first_entry
        interval.entry_cumulative = self.proposals.entry_cumulative + first_entry
        interval.first_hotspot = count_below(self.hierarchy.sorted_hotspots, hotspot_count, interval.start)
        interval.hotspot_stop = count_below(self.hierarchy.sorted_hotspots, hotspot_count, interval.stop)
        interval.hotspot_fraction = HOTSPOT_FRACTION * (interval.hotspot_stop > interval.first_hotspot)
        interval.list_fraction = (1 - UNIFORM_FRACTION - interval.hotspot_fraction) * (interval.entry_count > 0)

    cdef void update_hotspot_links(self, const int *size) noexcept nogil:
        """Offer each hotspot's predictor, at a rate that follows its evidence in this response."""
        cdef const int *predictors = self.hierarchy.sorted_hotspots
        cdef int count = self.hierarchy.sorted_count, index, slot, level
        cdef uint8_t *evidence
        cdef Interval interval
        memset(&interval, 0, sizeof(Interval))
        for slot in range(size[0]):
            if self.hierarchy.hotspot_indices[self.regression.signals[slot].predictor] != NO_HOTSPOT:
                self.is_linked[count_below(predictors, count, self.regression.signals[slot].predictor)] = True
        for index in range(count):
            evidence = self.hotspots.evidence[index]
            level = evidence[self.response] if evidence else 0
            if level == 0:
                level = NEUTRAL_EVIDENCE
                if self.hierarchy.get_excess(predictors[index]) >= MIN_EXCESS_FOR_EVIDENCE:
                    level = self.compute_evidence(predictors[index])
                if evidence:  # other threads can only write the same value
                    evidence[self.response] = level
            interval.birth_rate = min(self.hotspots.birth_rates[index] * self.hotspots.evidence_rates[level], 1.0)
            if self.is_linked[index] or draw_uniform(&self.regression.stream) < interval.birth_rate:
                interval.start, interval.stop = predictors[index], predictors[index] + 1
                slot = self.regression.find_slot(interval.start) if self.is_linked[index] else NO_SLOT
                self.is_linked[index] = False
                # The intervals see to a link that is all but certain.
                if level == MAX_EVIDENCE and draw_uniform(&self.regression.stream) > CERTAIN_LINK_RATE:
                    continue
                if self.hierarchy.get_cis_bin(self.response, interval.start) == NOT_CIS:
                    self.update_slot(&interval, slot, 0, HOTSPOT_LINK_MOVE)

    cdef uint8_t compute_evidence(self, int predictor) noexcept nogil:
        """Return the quantised Bayes factor given the reference signals, which never change."""
        if self.reference.response != self.response:
            self.reference.load(self.response, False)
            self.reference.open_block(NO_SLOT, 0)
        return self.reference.compute_evidence(predictor, self.reference_weights)

    cdef int draw_predictor(self, const Interval *interval) noexcept nogil:
        cdef double source = draw_uniform(&self.regression.stream), target = draw_uniform(&self.regression.stream)
        cdef const double *cumulative = self.hotspots.cumulative
        cdef int low = 0, high = interval.entry_count - 1, middle
        if source < interval.list_fraction:
            while low < high:
                middle = (low + high) // 2
                if interval.entry_cumulative[middle] < target:
                    low = middle + 1
                else:
                    high = middle
            return interval.entry_predictors[low]
        if source < interval.list_fraction + interval.hotspot_fraction:
            low = interval.first_hotspot
            target = cumulative[low] + target * (cumulative[interval.hotspot_stop] - cumulative[low])
            while low + 1 < interval.hotspot_stop and cumulative[low + 1] < target:
                low += 1
            return self.hierarchy.sorted_hotspots[low]
        return interval.start + <int>(target * (interval.stop - interval.start))

    cdef double get_proposal_probability(self, const Interval *interval, int predictor) noexcept nogil:
        cdef double probability = (1 - interval.list_fraction - interval.hotspot_fraction) / (interval.stop - interval.start)
        cdef int index = count_below(interval.entry_predictors, interval.entry_count, predictor)
        if index < interval.entry_count and interval.entry_predictors[index] == predictor:
            probability += interval.list_fraction * (
                <double>interval.entry_cumulative[index] - (interval.entry_cumulative[index - 1] if index else 0)
            )
        if interval.hotspot_fraction:
            probability += interval.hotspot_fraction * sqrt(self.hierarchy.get_excess(predictor)) / (
                self.hotspots.cumulative[interval.hotspot_stop] - self.hotspots.cumulative[interval.first_hotspot]
            )
        return probability

    cdef void update_slot(self, const Interval *interval, int slot, int other_count, Move move) noexcept nogil:
        """Redraw a slot, given the `other_count` other signals in the interval."""
        cdef int predictors[<int>CANDIDATE_COUNT]
        cdef double weights[<int>CANDIDATE_COUNT + 1]
        cdef int index, earlier, predictor, count = 0
        if self.regression.response != self.response:
            self.regression.load(self.response, False)
        if slot == NO_SLOT and self.regression.size[0] == self.regression.arrays.max_size:
            return
        for index in range(CANDIDATE_COUNT):
            if index == 0 and slot != NO_SLOT:
                predictor = self.regression.signals[slot].predictor
            else:
                predictor = self.draw_predictor(interval)
            for earlier in range(count):
                if predictors[earlier] == predictor:
                    weights[earlier] += 1
                    break
            else:
                if self.regression.find_slot(predictor) in (NO_SLOT, slot):
                    predictors[count], weights[count] = predictor, 1
                    self.regression.set_candidate(count, predictor)
                    count += 1
        if count == 0:
            return

        # Each state's weight includes the probability of picking this slot from it.
        cdef double occupied = (1 - get_empty_slot_probability(interval, other_count + 1)) / (other_count + 1)
        for index in range(count):
            weights[index] *= occupied / (CANDIDATE_COUNT * self.get_proposal_probability(interval, predictors[index]))
        weights[count] = get_empty_slot_probability(interval, other_count)
        self.choose_candidate(slot, count, weights, move)

    cdef void update_neighbors(self, const int *size) noexcept nogil:
        """Offer each cis signal a predictor in LD with its own, which no list need foresee.

        The lag is symmetric and so is the test of LD, so the proposal cancels.
        """
        cdef int slot, attempt, predictor, lag
        cdef double weights[<int>CANDIDATE_COUNT + 1]
        for attempt in range(self.round_randomly(self.proposals.linkage_reach * NEIGHBOR_ATTEMPTS * size[0])):
            slot = draw_integer(&self.regression.stream, size[0])
            predictor = self.regression.signals[slot].predictor
            if self.hierarchy.get_cis_bin(self.response, predictor) == NOT_CIS:
                continue
            lag = <int>pow(self.proposals.linkage_reach + 1, draw_uniform(&self.regression.stream))
            predictor += lag if draw_uniform(&self.regression.stream) < 0.5 else -lag
            if self.hierarchy.get_cis_bin(self.response, predictor) == NOT_CIS or self.regression.find_slot(predictor) != NO_SLOT:
                continue
            self.regression.set_candidate(0, self.regression.signals[slot].predictor)
            self.regression.set_candidate(1, predictor)
            if draw_uniform(&self.regression.stream) < self.regression.compute_candidate_r2() ** 2:
                weights[0], weights[1], weights[2] = 1, 1, 0
                self.choose_candidate(slot, 2, weights, NEIGHBOR_MOVE)

    cdef void choose_candidate(self, int slot, int count, double *weights, Move move) noexcept nogil:
        """`weights` are the proposal's factors of the candidates and then of an empty slot."""
        cdef double log_bayes_factors[<int>CANDIDATE_COUNT]
        cdef const double *prior_weights
        cdef double largest = 0 if weights[count] else -INFINITY
        cdef int index, predictor, own_slot
        self.regression.open_block(slot, count)
        for index in range(count):
            predictor = self.regression.candidates[index].column.predictor
            weights[index] *= expm1(self.hierarchy.get_rate(self.response, predictor))
            own_slot = slot if index == 0 else NO_SLOT
            prior_weights = self.regression.thin_patterns(self.hierarchy.get_weights(self.response, predictor), own_slot)
            log_bayes_factors[index] = self.regression.weigh_candidate(index, prior_weights, own_slot)
            largest = max(largest, log_bayes_factors[index])
        for index in range(count):
            weights[index] *= exp(log_bayes_factors[index] - largest)
        weights[count] *= exp(-max(largest, 0.0))
        cdef int present = count if slot == NO_SLOT else 0
        index = choose_next_state(&self.regression.stream, weights, count + 1, present)
        record_move(&self.statistics, move, index != present)
        if index < count:
            self.regression.close_block(slot, index, self.regression.draw_component(index))
        else:
            self.regression.reject_block(slot)


cdef inline int choose_next_state(RandomStream *stream, const double *weights, int count, int present) noexcept nogil:
    """A Metropolised Gibbs step (Liu 1996), which leaves the present state more often than Gibbs."""
    cdef double forward = 0, backward = 0, remainder
    cdef int index, proposed = present
    for index in range(count):
        forward += weights[index] if index != present else 0
    remainder = draw_uniform(stream) * forward
    for index in range(count):
        if index != present and weights[index] > 0 and remainder >= 0:
            proposed, remainder = index, remainder - weights[index]
    for index in range(count):
        backward += weights[index] if index != proposed else 0
    return proposed if draw_uniform(stream) * backward < forward else present


cdef inline double get_empty_slot_probability(const Interval *interval, int signal_count) noexcept nogil:
    if signal_count == 0:
        return interval.birth_rate
    return interval.birth_rate * ADDITIONAL_BIRTH_FRACTION * (signal_count < interval.stop - interval.start)
