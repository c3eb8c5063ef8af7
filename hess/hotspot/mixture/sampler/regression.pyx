# distutils: sources = csrc/mixture/components.c csrc/mixture/predictor_table.c csrc/mixture/residuals.c
"""One thread's view of one response: its residuals, and exact Bayes factors of candidates.

Every change of a signal follows one sequence. `set_candidate` names the predictors that may fill
a slot. `open_block` returns to the residuals the effects of that slot and of the signals in LD
with a candidate. `weigh_candidate` integrates all of those effects out, and `close_block` draws
them again for the chosen candidate.
"""

cimport cython
from libc.math cimport exp, fabs, log, sqrt
from libc.string cimport memcpy, memset

from hess.hotspot.mixture.sampler.arrays cimport MAX_EVIDENCE, encode_evidence
from hess.hotspot.mixture.sampler.kernels cimport (
    LANE_COUNT, MAX_SUBSET_CONDITIONS, PATTERN_SUBSET, SCALE_COUNT, ComponentFactor, add_effects,
    compute_information, compute_inner_product, compute_r2, compute_scores, factor_component,
    get_projected_predictor, load_residuals, weigh_components, weight_residuals,
)
from hess.mcmc.random_stream cimport derive_stream_key, draw_normal, draw_uniform, seed_stream

import numpy as np

# By a signal's scale: the larger its effects, the weaker the LD at which holding them fixed hurts.
cdef double[4] MIN_LINKED_CORRELATIONS = [0.8, 0.65, 0.5, 0.4]
cdef int MIN_SAMPLES_FOR_LOCAL_LD = 64  # with fewer, distant predictors correlate by chance
cdef double MIN_PATTERN_RATE = 0.05
# The proposal of a subset of conditions.
cdef double SUBSET_PRIOR_ODDS = 0.6
cdef double MAX_SUBSET_ODDS = 50
cdef double SUBSET_URN_FRACTION = 0.2


@cython.final
cdef class Regression(ArrayOwner):
    def __init__(self, LikelihoodArrays arrays, SignalTable table):
        cdef Py_ssize_t n = arrays.n, r = arrays.r, index
        cdef Py_ssize_t component_count = arrays.pattern_count * LANE_COUNT
        cdef Py_ssize_t column_count = arrays.max_size + CANDIDATE_COUNT
        self.arrays, self.table, self.n, self.r, self.response = arrays, table, n, r, -1
        self.linkage_threshold_factor = 1 if r > 1 else 0.35  # with one condition, a block costs little
        self.max_dimension = (MAX_LINKED + 1) * (r + 1)
        self.L = <double *>self.allocate(self.max_dimension * self.max_dimension * sizeof(double))
        self.z = <double *>self.allocate(self.max_dimension * sizeof(double))
        self.matrix_scratch = <double *>self.allocate((r + 1) * (r + MAX_LINKED + 1) * sizeof(double))

        self.residuals.n, self.residuals.r = n, r
        self.residuals.multipliers = <double *>self.allocate(r * sizeof(double))
        self.residuals.mask = <float *>self.allocate(r * n * sizeof(float))
        self.residuals.values = <float *>self.allocate(r * n * sizeof(float))
        self.residuals.weighted = <float *>self.allocate(r * n * sizeof(float))
        self.residuals.G = <float *>self.allocate(r * arrays.max_rank * n * sizeof(float))
        self.residuals.scratch = <float *>self.allocate((arrays.max_rank + 2) * n * sizeof(float))
        self.residual_column = <ConstFloats *>self.allocate(r * sizeof(ConstFloats))
        for index in range(r):
            self.residual_column[index] = self.residuals.values + index * n

        self.effect_prior.r, self.effect_prior.pattern_count = r, arrays.pattern_count
        self.effect_prior.scales = list(arrays.likelihood.scales)
        self.effect_prior.scratch = <double *>self.allocate(((r + 8) * r * SCALE_COUNT + component_count) * sizeof(double))
        self.effect_prior.active = <int *>self.allocate((r + arrays.pattern_count) * sizeof(int))
        self.thinned_weights = <double *>self.allocate((arrays.pattern_count + SCALE_COUNT) * sizeof(double))

        cdef Column *storage = <Column *>self.allocate(column_count * sizeof(Column))
        cdef ConstFloats *pointers = <ConstFloats *>self.allocate(column_count * r * sizeof(ConstFloats))
        cdef float *scratch = <float *>self.allocate(column_count * r * n * sizeof(float))
        self.columns = <Column **>self.allocate(column_count * sizeof(Column *))
        for index in range(column_count):
            storage[index] = Column(-1, pointers + index * r, scratch + index * r * n)
            self.columns[index] = storage + index
        for index in range(CANDIDATE_COUNT + 1):
            self.candidates[index].scores = <double *>self.allocate(r * sizeof(double))
            self.candidates[index].information = <double *>self.allocate(r * r * sizeof(double))
            self.candidates[index].cross = <double *>self.allocate(self.max_dimension * r * sizeof(double))
            self.candidates[index].component_weights = <double *>self.allocate(component_count * sizeof(double))

    cdef double load(self, int response, bint with_likelihood) noexcept nogil:
        """Rebuild the residuals. Return, if asked, the log-likelihood ratio to no signals."""
        cdef Py_ssize_t row = response - self.table.first, cell = <Py_ssize_t>response * self.r
        cdef double null_form = 0
        cdef int slot, c
        self.response, self.size = response, self.table.sizes + row
        self.signals = self.table.signals + row * self.arrays.max_size
        self.effects = self.table.effects + row * self.arrays.max_size * self.r
        self.precisions = self.table.precisions + row * self.r
        self.effect_prior.raw_direction = self.arrays.raw_directions + cell
        for c in range(self.r):
            self.residuals.multipliers[c] = self.precisions[c] / self.arrays.specific_sd[cell + c]
        load_residuals(
            &self.residuals, self.arrays.Y + cell * self.n,
            self.arrays.loadings + cell * self.arrays.max_rank, self.arrays.ranks[response],
        )
        self.is_weighted = False
        with_likelihood = with_likelihood and self.size[0]
        if with_likelihood:
            null_form = self.compute_quadratic_form()
        for slot in range(self.size[0]):
            self.load_column(self.columns[slot], self.signals[slot].predictor)
            self.subtract_effects(slot, 1)
        return (null_form - self.compute_quadratic_form()) / 2 if with_likelihood else 0

    cdef double compute_quadratic_form(self) noexcept nogil:
        weight_residuals(&self.residuals)
        self.is_weighted = True
        return compute_inner_product(self.residuals.values, self.residuals.weighted, self.r * self.n)

    cdef void load_column(self, Column *column, int predictor) noexcept nogil:
        cdef const int *projections = self.arrays.projection_indices + <Py_ssize_t>self.response * self.r
        cdef int c
        column.predictor = predictor
        for c in range(self.r):
            if c and projections[c] == projections[c - 1]:
                column.x[c] = column.x[c - 1]
            else:
                column.x[c] = get_projected_predictor(
                    &self.arrays.predictors, projections[c], predictor, column.scratch + c * self.n
                )

    cdef void subtract_effects(self, int slot, float sign) noexcept nogil:
        add_effects(&self.residuals, self.columns[slot].x, self.effects + slot * self.r, -sign)
        self.is_weighted = False

    cdef int find_slot(self, int predictor) noexcept nogil:
        cdef int slot
        for slot in range(self.size[0]):
            if self.signals[slot].predictor == predictor:
                return slot
        return NO_SLOT

    cdef void set_candidate(self, int index, int predictor) noexcept nogil:
        cdef int slot = self.find_slot(predictor)
        if slot == NO_SLOT:
            slot = self.arrays.max_size + index
            self.load_column(self.columns[slot], predictor)
        self.candidates[index].column = self.columns[slot]

    cdef bint is_linked(self, int slot, const Column *column) noexcept nogil:
        """The product in the largest condition, where norms are about 1, stands in for LD."""
        cdef int c = self.arrays.largest_condition
        cdef const Signal *signal = self.signals + slot
        if self.n >= MIN_SAMPLES_FOR_LOCAL_LD and abs(signal.predictor - column.predictor) > self.arrays.max_linked_distance:
            return False
        return fabs(compute_inner_product(self.columns[slot].x[c], column.x[c], self.n)) > (
            MIN_LINKED_CORRELATIONS[signal.component.lane % SCALE_COUNT] * self.linkage_threshold_factor
        )

    cdef double compute_candidate_r2(self) noexcept nogil:
        cdef int c = self.arrays.largest_condition
        return compute_r2(self.candidates[0].column.x[c], self.candidates[1].column.x[c], self.n)

    cdef void open_block(self, int slot, int candidate_count) noexcept nogil:
        """The block depends on the candidates and the other signals, never on `slot`'s state."""
        cdef int other, index, last, count = 0
        cdef Candidate *scratch = &self.candidates[<int>CANDIDATE_COUNT]
        for other in range(self.size[0]):
            if other == slot:
                continue
            for index in range(candidate_count):
                if self.is_linked(other, self.candidates[index].column):
                    self.block_slots[count] = other
                    count += 1
                    break
            if count > MAX_LINKED:  # keep the lowest predictors, whatever the order of the slots
                last = 0
                for index in range(count):
                    if self.signals[self.block_slots[index]].predictor > self.signals[self.block_slots[last]].predictor:
                        last = index
                count -= 1
                self.block_slots[last] = self.block_slots[count]
        if slot != NO_SLOT:
            self.subtract_effects(slot, -1)
        for index in range(count):
            self.subtract_effects(self.block_slots[index], -1)
        if not self.is_weighted:
            weight_residuals(&self.residuals)
            self.is_weighted = True
        self.block_size = self.block_dimension = 0
        for index in range(count):
            self.condition_on_block(scratch, self.columns[self.block_slots[index]])
            self.extend_block(scratch, self.signals[self.block_slots[index]].component)

    cdef void condition_on_block(self, Candidate *candidate, Column *column) noexcept nogil:
        cdef int r = self.r, row = 0, index, slot, earlier, c, other
        cdef double *cross
        cdef const double *lower
        cdef ComponentFactor factor
        compute_scores(&self.residuals, column.x, candidate.scores)
        compute_information(&self.residuals, column.x, column.x, candidate.information)
        for index in range(self.block_size):
            slot = self.block_slots[index]
            compute_information(&self.residuals, self.columns[slot].x, column.x, self.matrix_scratch)
            factor = factor_component(&self.effect_prior, self.signals[slot].component)
            for c in range(r):
                apply_factor(&factor, self.effect_prior.active, self.matrix_scratch + c, r, candidate.cross + row * r + c, r)
            row += factor.dimension
        for row in range(self.block_dimension):
            cross, lower = candidate.cross + row * r, self.L + row * self.max_dimension
            for earlier in range(row):
                for c in range(r):
                    cross[c] -= lower[earlier] * candidate.cross[earlier * r + c]
            for c in range(r):
                cross[c] /= lower[row]
            for c in range(r):
                candidate.scores[c] -= cross[c] * self.z[row]
                for other in range(r):
                    candidate.information[c * r + other] -= cross[c] * cross[other]

    cdef double extend_block(self, const Candidate *candidate, Component component) noexcept nogil:
        """Append the candidate to the Cholesky factor, and return its log Bayes factor."""
        cdef ComponentFactor factor = factor_component(&self.effect_prior, component)
        cdef const int *active = self.effect_prior.active
        cdef int r = self.r, stride = self.max_dimension, offset = self.block_dimension, a, b, k
        cdef double *corner = self.L + offset * stride + offset
        cdef double *z = self.z + offset
        cdef double *row
        cdef double entry, log_bayes_factor = -factor.shift * factor.shift / 2
        for a in range(offset):
            apply_factor(&factor, active, candidate.cross + a * r, 1, self.L + offset * stride + a, stride)
        for a in range(factor.active_count):
            apply_factor(&factor, active, candidate.information + active[a] * r, 1, self.matrix_scratch + active[a], r)
        apply_factor(&factor, active, candidate.scores, 1, z, 1)
        z[0] += factor.shift
        for a in range(factor.dimension):
            row = corner + a * stride
            apply_factor(&factor, active, self.matrix_scratch + a * r, 1, row, 1)
            row[a] += 1
            for b in range(a + 1):
                entry = row[b]
                for k in range(b):
                    entry -= row[k] * corner[b * stride + k]
                # The diagonal is at least 1, but for rounding of the single-precision products.
                row[b] = sqrt(max(entry, 1.0)) if b == a else entry / corner[b * stride + b]
            for k in range(a):
                z[a] -= row[k] * z[k]
            z[a] /= row[a]
            log_bayes_factor += z[a] * z[a] / 2 - log(row[a])
        self.block_size += 1
        self.block_dimension += factor.dimension
        return log_bayes_factor

    cdef double propose_subset(self, Candidate *candidate, const Component *current) noexcept nogil:
        """Set the candidate's subset of conditions, and return its prior over its proposal.

        The subsets are too many to sum, so one stands in for all: the current one if there is
        one, and otherwise a draw. The proposal mixes the posteriors for a positive and for a
        negative effect, were the conditions independent, with a Polya urn that bounds the weight.
        """
        cdef int r = self.r, size = 0, c, part
        cdef double *positive = self.matrix_scratch
        cdef double *negative = positive + r
        cdef double weights[3]
        cdef double probabilities[3]
        cdef double largest = 0, mean, odds, total, active_weight
        cdef bint is_active, has_data = False
        candidate.subset = 0
        if r > MAX_SUBSET_CONDITIONS:
            return 0
        for c in range(r):
            positive[c] = candidate.scores[c] / sqrt(max(candidate.information[c * (r + 1)], 1e-12))
            largest = max(largest, fabs(positive[c]))
        mean = max(0.7 * largest, 1.5)
        cdef double null_odds = SUBSET_PRIOR_ODDS * exp(-min(mean * mean / 2, 300.0))
        weights[0] = weights[1] = 1
        for c in range(r):
            odds = exp(min(max(mean * positive[c], -320.0), 320.0))
            positive[c] = min(max(null_odds * odds, 1 / MAX_SUBSET_ODDS), MAX_SUBSET_ODDS)
            negative[c] = min(max(null_odds / odds, 1 / MAX_SUBSET_ODDS), MAX_SUBSET_ODDS)
            weights[0] *= 1 + positive[c]
            weights[1] *= 1 + negative[c]
        total = (weights[0] + weights[1]) / (1 - SUBSET_URN_FRACTION)
        weights[0], weights[1], weights[2] = weights[0] / total, weights[1] / total, SUBSET_URN_FRACTION
        for c in range(r):
            probabilities[0], probabilities[1] = positive[c] / (1 + positive[c]), negative[c] / (1 + negative[c])
            probabilities[2] = (size + 1.0) / (c + 2)
            if current and current.pattern == PATTERN_SUBSET:
                is_active = current.subset >> c & 1
            else:
                active_weight = weights[0] * probabilities[0] + weights[1] * probabilities[1] + weights[2] * probabilities[2]
                is_active = draw_uniform(&self.stream) * (weights[0] + weights[1] + weights[2]) < active_weight
            for part in range(3):
                weights[part] *= probabilities[part] if is_active else 1 - probabilities[part]
            candidate.subset |= <uint64_t>is_active << c
            size += is_active
            has_data |= is_active and candidate.information[c * (r + 1)] != 0
        return has_data * self.arrays.subset_probabilities[size] / (weights[0] + weights[1] + weights[2])

    cdef const double *thin_patterns(self, const double *prior_weights, int slot) noexcept nogil:
        """Return weights that keep each rare pattern only at random, and then weight it up.

        Bayes factors under them are unbiased. `slot`'s own pattern is always kept, as a
        conditional importance sampler requires.
        """
        cdef int pattern_count = self.arrays.pattern_count, pattern
        cdef double threshold = 1.0 / (pattern_count + 2), weight
        for pattern in range(pattern_count):
            weight = prior_weights[pattern]
            if 0 < weight < threshold and not (slot != NO_SLOT and self.signals[slot].component.pattern == pattern):
                weight *= draw_uniform(&self.stream) < max(weight / threshold, MIN_PATTERN_RATE)
            if 0 < weight < threshold:
                weight /= max(weight / threshold, MIN_PATTERN_RATE)
            self.thinned_weights[pattern] = weight
        memcpy(self.thinned_weights + pattern_count, prior_weights + pattern_count, SCALE_COUNT * sizeof(double))
        return self.thinned_weights

    cdef double weigh_candidate(self, int index, const double *prior_weights, int slot) noexcept nogil:
        """Return the log Bayes factor over all components. `slot` is the signal that it is, if any."""
        cdef Candidate *candidate = &self.candidates[index]
        self.condition_on_block(candidate, candidate.column)
        cdef double subset_weight = 0
        if self.r > 2 and prior_weights[<int>PATTERN_SUBSET]:
            subset_weight = self.propose_subset(candidate, NULL if slot == NO_SLOT else &self.signals[slot].component)
        return weigh_components(
            &self.effect_prior, candidate.scores, candidate.information, prior_weights,
            candidate.subset, subset_weight, candidate.component_weights, &candidate.weight_sum,
        )

    cdef uint8_t compute_evidence(self, int predictor, const double *prior_weights) noexcept nogil:
        """Return the encoded Bayes factor of one more signal. An empty block must be open."""
        if self.find_slot(predictor) != NO_SLOT:
            return MAX_EVIDENCE
        seed_stream(&self.stream, derive_stream_key(self.response, predictor))
        self.set_candidate(0, predictor)
        return encode_evidence(self.weigh_candidate(0, prior_weights, NO_SLOT))

    cdef double weigh_component(self, int index, Component component) noexcept nogil:
        """Return the log Bayes factor of a candidate under one component."""
        cdef Candidate *candidate = &self.candidates[index]
        cdef int size = self.block_size, dimension = self.block_dimension
        self.condition_on_block(candidate, candidate.column)
        cdef double log_bayes_factor = self.extend_block(candidate, component)
        self.block_size, self.block_dimension = size, dimension
        return log_bayes_factor

    cdef Component draw_component(self, int index) noexcept nogil:
        cdef const double *weights = self.candidates[index].component_weights
        cdef double remainder = draw_uniform(&self.stream) * self.candidates[index].weight_sum
        cdef int entry, chosen = 0
        for entry in range(self.arrays.pattern_count * LANE_COUNT):
            if weights[entry] > 0:
                chosen = entry
                remainder -= weights[entry]
                if remainder < 0:
                    break
        cdef int pattern = chosen // LANE_COUNT
        return Component(pattern, chosen % LANE_COUNT, self.candidates[index].subset if pattern == PATTERN_SUBSET else 0)

    cdef void close_block(self, int slot, int index, Component component) noexcept nogil:
        """Put a weighed candidate in `slot`, or in a new slot."""
        cdef Candidate *candidate = &self.candidates[index]
        if slot == NO_SLOT:
            slot = self.size[0]
            self.size[0] += 1
        if self.columns[slot] != candidate.column:
            self.columns[self.arrays.max_size + index] = self.columns[slot]
            self.columns[slot] = candidate.column
        self.signals[slot] = Signal(candidate.column.predictor, component)
        self.block_slots[self.block_size] = slot
        self.extend_block(candidate, component)
        self.draw_block_effects()

    cdef void reject_block(self, int slot) noexcept nogil:
        """Leave `slot` empty."""
        self.draw_block_effects()
        if slot != NO_SLOT:
            self.remove_signal(slot)

    cdef void remove_signal(self, int slot) noexcept nogil:
        cdef int last = self.size[0] - 1
        self.size[0] = last
        if slot != last:
            self.signals[slot] = self.signals[last]
            self.columns[slot], self.columns[last] = self.columns[last], self.columns[slot]
            memcpy(self.effects + slot * self.r, self.effects + last * self.r, self.r * sizeof(float))

    cdef void draw_block_effects(self) noexcept nogil:
        cdef double *draw = self.z
        cdef const double *lower
        cdef float *effects
        cdef ComponentFactor factor
        cdef int row, earlier, index, slot, a
        for row in range(self.block_dimension):
            draw[row] += draw_normal(&self.stream)
        for row in range(self.block_dimension - 1, -1, -1):
            lower = self.L + row * self.max_dimension
            draw[row] /= lower[row]
            for earlier in range(row):
                draw[earlier] -= lower[earlier] * draw[row]
        for index in range(self.block_size):
            slot = self.block_slots[index]
            factor = factor_component(&self.effect_prior, self.signals[slot].component)
            effects = self.effects + slot * self.r
            memset(effects, 0, self.r * sizeof(float))
            for a in range(factor.active_count):
                effects[self.effect_prior.active[a]] = (
                    factor.shared_sd * draw[0] * (factor.direction[a] if factor.direction else 1)
                    + (factor.own_sd * draw[1 + a] if factor.dimension > 1 else 0)
                )
            draw += factor.dimension
            self.subtract_effects(slot, 1)

    cdef void update_precisions(self) noexcept nogil:
        """Draw each tau_c, whose prior is half-normal, given the others.

        Its ratio t to the present value has the density t^df exp(-a t^2 / 2 - b t). That is
        log-concave with a curvature of at least a, so N(mode, 1 / a) is a rejection envelope.
        """
        cdef int r = self.r, c, other
        cdef double *form = self.matrix_scratch
        cdef double df, a, b, mode, t
        compute_information(&self.residuals, self.residual_column, self.residual_column, form)
        for c in range(r):
            df = self.arrays.residual_df[<Py_ssize_t>self.response * r + c]
            if df == 0:
                continue
            a, b = form[c * (r + 1)] + self.precisions[c] * self.precisions[c], -form[c * (r + 1)]
            for other in range(r):
                b += form[other * r + c]
            mode = (sqrt(b * b + 4 * a * df) - b) / (2 * a)
            while True:
                t = mode + draw_normal(&self.stream) / sqrt(a)
                if not (t <= 0 or log(draw_uniform(&self.stream)) > df * (log(t / mode) - t / mode + 1)):
                    break
            for other in range(r):
                form[c * r + other] *= t
            self.precisions[c] *= t
            self.residuals.multipliers[c] *= t
        self.is_weighted = False

    # The search for proposals and the tests use the methods below.

    def select_response(self, int response, uint64_t seed=0):
        """Load a response, and return the log-likelihood ratio of its signals."""
        seed_stream(&self.stream, derive_stream_key(seed, response))
        return self.load(response, True)

    def compute_log_bayes_factors(
        self, int start, int stop, const double[::1] prior_weights, int slot=NO_SLOT
    ):
        """Return them for each predictor in a range, as a new signal or instead of `slot`'s.

        The block is that of the middle of the range. Other signals' predictors get -infinity.
        """
        result = np.full(stop - start, -np.inf)
        cdef double[::1] out = result
        cdef int predictor, index
        with nogil:
            self.set_candidate(0, (start + stop) // 2 if slot == NO_SLOT else self.signals[slot].predictor)
            self.open_block(slot, 1)
            for predictor in range(start, stop):
                index = self.find_slot(predictor)
                if index == NO_SLOT or index == slot:
                    self.set_candidate(0, predictor)
                    out[predictor - start] = self.weigh_candidate(0, &prior_weights[0], NO_SLOT)
            for index in range(self.block_size):
                self.subtract_effects(self.block_slots[index], 1)
            if slot != NO_SLOT:
                self.subtract_effects(slot, 1)
        return result

    def write_evidence(self, const int[::1] predictors, const double[::1] prior_weights, uint8_t[:] out):
        cdef Py_ssize_t index
        with nogil:
            self.open_block(NO_SLOT, 0)
            for index in range(predictors.shape[0]):
                out[index] = self.compute_evidence(predictors[index], &prior_weights[0])

    def set_signal(self, int predictor, const double[::1] prior_weights, int slot=NO_SLOT):
        """Add a signal or move `slot`'s, and draw its component, its effects and the precisions."""
        with nogil:
            self.set_candidate(0, predictor)
            self.open_block(slot, 1)
            self.weigh_candidate(0, &prior_weights[0], NO_SLOT)
            self.close_block(slot, 0, self.draw_component(0))
            self.update_precisions()

    def copy_residuals(self, float[:, ::1] out, bint weighted):
        """Write the residuals, or their product with the precision, to `out`: (r, n)."""
        if weighted:
            self.compute_quadratic_form()
        memcpy(&out[0, 0], self.residuals.weighted if weighted else self.residuals.values, self.r * self.n * sizeof(float))


cdef inline void apply_factor(
    const ComponentFactor *factor, const int *active, const double *vector, int stride,
    double *out, int out_stride,
) noexcept nogil:
    """out = F' vector, where the component's effects are F times standard normal variables."""
    cdef double shared = 0
    cdef int a
    for a in range(factor.active_count):
        shared += vector[active[a] * stride] * (factor.direction[a] if factor.direction else 1)
    out[0] = factor.shared_sd * shared
    for a in range(factor.dimension - 1):
        out[(1 + a) * out_stride] = factor.own_sd * vector[active[a] * stride]
