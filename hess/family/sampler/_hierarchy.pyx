# distutils: sources = csrc/family/odds.c
"""The hyperparameter moves, given the included cells (trait, SNP) and their effects.

An included effect is N(alpha, sigma^2) and a cell's log odds are eta. Each of alpha and eta is an
intercept, plus a cis term, plus a random effect of the SNP and one of the trait. The model is
symmetric in SNPs and traits, so each move is written once, for `RandomEffects`.
"""

cimport cython
from cython.parallel cimport prange
from libc.math cimport exp, log, sqrt
from libc.string cimport memcpy

from hess.family.sampler._kernels cimport RATE, SIZE, UNLINKED, get_bit, family_sum_log_normalisers
from hess.mcmc.random_stream cimport (
    accept_proposal, derive_stream_key, draw_beta, draw_gamma, draw_normal, draw_uniform,
    seed_stream,
)

import numpy as np

cdef enum:
    LINKED_RATE, SLAB, GAMMA_SIZE, SIZES, RATES, GAMMA_RATE, RECENTRE, COVARIANCE, STRETCH, SHEAR

MOVES = (
    "linked_rate", "slab_variance", "gamma_size", "random_sizes", "random_rates", "gamma_rate",
    "recentre", "random_covariance", "stretch", "shear",
)

# These moves cost nothing per sample, so larger studies can afford to repeat them.
SAMPLES_PER_ROUND, MAX_ROUNDS = 300, 8
cdef double MAX_LOG_SLAB_VARIANCE = 30


ctypedef struct Symmetric2:  # a 2 x 2 matrix
    double first, cross, second


cdef inline Symmetric2 invert_matrix(Symmetric2 m) noexcept nogil:
    cdef double determinant = m.first * m.second - m.cross * m.cross
    return Symmetric2(m.second / determinant, -m.cross / determinant, m.first / determinant)


cdef inline (double, double) draw_pair(
    RandomStream *stream, Symmetric2 precision, double first_score, double second_score
) noexcept nogil:
    """N(precision^-1 score, precision^-1): the first from its margin, then the second given it."""
    cdef Symmetric2 variance = invert_matrix(precision)
    cdef double first = variance.first * first_score + variance.cross * second_score
    first += draw_normal(stream) * sqrt(variance.first)
    second_score += draw_normal(stream) * sqrt(precision.second) - precision.cross * first
    return first, second_score / precision.second


cdef inline Symmetric2 get_covariance(RandomEffects axis) noexcept nogil:
    return Symmetric2(axis.covariance[0, 0], axis.covariance[0, 1], axis.covariance[1, 1])


cdef inline void set_covariance(RandomEffects axis, Symmetric2 m) noexcept nogil:
    axis.covariance[0, 0], axis.covariance[1, 1] = m.first, m.second
    axis.covariance[0, 1] = axis.covariance[1, 0] = m.cross


cdef inline (double, double) compute_conditional_prior(
    RandomEffects axis, int row, int i
) noexcept nogil:
    """The mean and variance of one random effect given its partner in the other row."""
    cdef double slope = axis.covariance[0, 1] / axis.covariance[1 - row, 1 - row]
    return slope * axis.value[1 - row, i], axis.covariance[row, row] - slope * axis.covariance[0, 1]


cdef inline double compute_log_normaliser(
    RandomEffects axis, RandomEffects other, int i, double log_odds, double cis_factor
) noexcept nogil:
    """The sum of log(1 + exp(eta)) over the cells of SNP or trait i."""
    cdef double odds = exp(log_odds)
    return family_sum_log_normalisers(
        other.odds.shape[0], &other.odds[0], &axis.cis[i, 0], odds, odds * cis_factor
    )


cdef inline double sum_in_order(const double *values, int length) noexcept nogil:
    """Added in order, so that the result does not depend on the threads."""
    cdef double result = 0
    cdef int i
    for i in range(length):
        result += values[i]
    return result


@cython.final
cdef class RandomEffects:
    """The random effects of the SNPs, or of the traits."""

    def __init__(self, value, covariance, cis, n_cells):
        self.value, self.covariance, self.cis = value, covariance, cis
        self.length = value.shape[1]
        self.cell_owner = np.empty(n_cells, np.int32)
        self.odds = np.zeros((self.length + 7) // 8 * 8)
        self.included, self.residual_sum, self.terms = np.zeros((3, self.length))
        self.saved = np.zeros((2, self.length))

    cdef void refresh_odds(self) noexcept nogil:
        cdef int i
        for i in range(self.length):
            self.odds[i] = exp(self.value[RATE, i])


@cython.final
cdef class HierarchyMoves:
    def __init__(self, layout, priors, state, TraitMoves trait_moves, int threads):
        cells = state.effect.size  # full capacity; untouched pages use no memory
        self.trait_moves, self.threads, self.enabled = trait_moves, threads, -1
        self.snps = RandomEffects(state.snp_effects, state.snp_covariance, layout.cis_by_snp, cells)
        self.traits = RandomEffects(
            state.trait_effects, state.trait_covariance, layout.cis_by_trait, cells
        )
        self.cell_effect, self.cell_cis = np.empty(cells), np.empty(cells, np.uint8)
        self.rounds = min(1 + layout.n_samples // SAMPLES_PER_ROUND, MAX_ROUNDS)
        self.gamma, self.slab_variance = state.gamma, state.slab_variance
        self.linked_rate, self.linked_prior = state.linked_rate, priors.linked_rate
        self.gamma_mean, self.gamma_variance = priors.gamma_mean, priors.gamma_variance
        self.wishart_df, self.wishart_scale = priors.wishart_df, priors.wishart_scale
        self.slab_prior, self.min_slab_variance = priors.slab_variance, priors.min_slab_sd**2
        self.counts = np.zeros((len(MOVES), 2), np.int64)

    cdef void run_sweep(self, uint64_t key) noexcept nogil:
        cdef int i
        self.gather_cells()
        for i in range(self.rounds):
            self.run_round(derive_stream_key(key, i))

    cdef void run_round(self, uint64_t key) noexcept nogil:
        cdef int row
        seed_stream(&self.stream, derive_stream_key(key, 0))
        if self.enabled >> LINKED_RATE & 1:
            self.update_linked_rate()
        if self.enabled >> SLAB & 1:
            self.update_slab()
        if self.enabled >> GAMMA_SIZE & 1:
            self.update_gamma_size()
        if self.enabled >> SIZES & 1:
            self.update_sizes(self.snps, derive_stream_key(key, 1))
            self.update_sizes(self.traits, derive_stream_key(key, 2))
        if self.enabled >> RATES & 1:
            self.update_rates(self.snps, self.traits, derive_stream_key(key, 3))
            self.update_rates(self.traits, self.snps, derive_stream_key(key, 4))
        if self.enabled >> RECENTRE & 1:
            self.recentre_effects(self.snps)
            self.recentre_effects(self.traits)
        if self.enabled >> COVARIANCE & 1:
            self.update_covariance(self.snps)
            self.update_covariance(self.traits)
        self.snps.refresh_odds()
        self.rate_log_likelihood = self.compute_rate_log_likelihood()
        for row in range(2):
            if self.enabled >> GAMMA_RATE & 1:
                self.update_gamma_rate(row)
            if self.enabled >> STRETCH & 1:
                self.transform_effects(self.snps, row, True)
                self.transform_effects(self.traits, row, True)
            if self.enabled >> SHEAR & 1:
                self.transform_effects(self.snps, row, False)
                self.transform_effects(self.traits, row, False)

    cdef void gather_cells(self) noexcept nogil:
        cdef int n, i, snp, cell = 0
        self.n_cis = 0
        for snp in range(self.snps.length):
            self.snps.included[snp] = 0
        for n in range(self.traits.length):
            self.traits.included[n] = self.trait_moves.n_active[n]
            for i in range(self.trait_moves.n_active[n]):
                snp = self.trait_moves.active_snps[n, i]
                self.snps.included[snp] += 1
                self.snps.cell_owner[cell], self.traits.cell_owner[cell] = snp, n
                self.cell_effect[cell] = self.trait_moves.effect[n, snp]
                self.cell_cis[cell] = get_bit(&self.traits.cis[n, 0], snp)
                self.n_cis += self.cell_cis[cell]
                cell += 1
        self.n_cells = cell

    cdef bint record_move(self, int move, bint accepted) noexcept nogil:
        self.counts[move, 0] += 1
        self.counts[move, 1] += accepted
        return accepted

    # Terms of the log posterior.

    cdef double compute_cell_residual(self, int cell) noexcept nogil:
        """A - alpha."""
        return self.cell_effect[cell] - (
            self.gamma[SIZE, 0] + self.cell_cis[cell] * self.gamma[SIZE, 1]
            + self.snps.value[SIZE, self.snps.cell_owner[cell]]
            + self.traits.value[SIZE, self.traits.cell_owner[cell]]
        )

    cdef double sum_size_squares(self) noexcept nogil:
        cdef double squares = 0, residual
        cdef int cell
        for cell in range(self.n_cells):
            residual = self.compute_cell_residual(cell)
            squares += residual * residual
        return squares

    cdef double compute_rate_log_likelihood(self) noexcept nogil:
        """The sum over all cells of z eta - log(1 + exp(eta)). The SNPs' odds must be fresh."""
        cdef double cis_factor = exp(self.gamma[RATE, 1]), log_odds
        cdef double result = self.n_cis * self.gamma[RATE, 1]
        cdef int n, snp
        for n in prange(self.traits.length, num_threads=self.threads, schedule="static"):
            log_odds = self.gamma[RATE, 0] + self.traits.value[RATE, n]
            self.traits.terms[n] = self.traits.included[n] * log_odds - compute_log_normaliser(
                self.traits, self.snps, n, log_odds, cis_factor
            )
        for snp in range(self.snps.length):
            result += self.snps.included[snp] * self.snps.value[RATE, snp]
        return result + sum_in_order(&self.traits.terms[0], self.traits.length)

    cdef double compute_gamma_log_prior(self, int row, int column) noexcept nogil:
        cdef double offset = self.gamma[row, column] - self.gamma_mean[row, column]
        return -offset * offset / (2 * self.gamma_variance[row, column])

    cdef double compute_gamma_prior_score(self, int row, int column) noexcept nogil:
        cdef double offset = self.gamma[row, column] - self.gamma_mean[row, column]
        return -offset / self.gamma_variance[row, column]

    cdef double compute_wishart_log_prior(self, RandomEffects axis) noexcept nogil:
        """The inverse-Wishart density times |T|^(3/2), the Jacobian of `transform_effects`."""
        cdef Symmetric2 inverse = invert_matrix(get_covariance(axis))
        return 0.5 * (
            self.wishart_df * log(inverse.first * inverse.second - inverse.cross * inverse.cross)
            - self.wishart_scale[0] * inverse.first - self.wishart_scale[1] * inverse.second
        )

    # The moves.

    cdef void update_linked_rate(self) noexcept nogil:
        cdef int n, linked = 0
        for n in range(self.traits.length):
            linked += self.trait_moves.locus[n] != UNLINKED
        self.linked_rate[0] = draw_beta(
            &self.stream, self.linked_prior[0] + linked,
            self.linked_prior[1] + self.traits.length - linked,
        )

    cdef void update_slab(self) noexcept nogil:
        """Slice-sample log sigma^2; its inverse CDF underflows near the lower bound."""
        cdef double shape = self.slab_prior[0] + self.n_cells / 2.0
        cdef double scale = self.slab_prior[1] + self.sum_size_squares() / 2
        cdef double old = log(self.slab_variance[0]), new
        cdef double low = log(self.min_slab_variance), high = MAX_LOG_SLAB_VARIANCE
        cdef double level = log(draw_uniform(&self.stream)) - shape * old - scale * exp(-old)
        while True:
            new = low + draw_uniform(&self.stream) * (high - low)
            if not -shape * new - scale * exp(-new) < level:
                break
            if new < old:
                low = new
            else:
                high = new
        self.slab_variance[0] = exp(new)

    cdef void update_gamma_size(self) noexcept nogil:
        cdef double weight = 1 / self.slab_variance[0], residual, first, second
        cdef double[2] score
        cdef int i
        for i in range(2):
            score[i] = self.compute_gamma_prior_score(SIZE, i)
        for i in range(self.n_cells):
            residual = weight * self.compute_cell_residual(i)
            score[0] += residual
            score[1] += residual * self.cell_cis[i]
        cdef Symmetric2 precision = Symmetric2(
            weight * self.n_cells + 1 / self.gamma_variance[SIZE, 0],
            weight * self.n_cis,
            weight * self.n_cis + 1 / self.gamma_variance[SIZE, 1],
        )
        first, second = draw_pair(&self.stream, precision, score[0], score[1])
        self.gamma[SIZE, 0] += first
        self.gamma[SIZE, 1] += second

    cdef void update_gamma_rate(self, int column) noexcept nogil:
        """A random walk. Column 0 moves the intercept while holding the cis log odds fixed."""
        cdef double intercept = self.gamma[RATE, 0], cis = self.gamma[RATE, 1], log_likelihood
        cdef double n_trans = self.n_cells - self.n_cis, step = 2.4 * draw_normal(&self.stream)
        cdef double log_ratio = (
            -self.compute_gamma_log_prior(RATE, 0) - self.compute_gamma_log_prior(RATE, 1)
        )
        if column == 0:
            step /= sqrt(1 + n_trans)
            self.gamma[RATE, 0] += step
            self.gamma[RATE, 1] -= step
        else:
            self.gamma[RATE, 1] += step / sqrt(1.0 + self.n_cis)
        log_likelihood = self.compute_rate_log_likelihood()
        log_ratio += self.compute_gamma_log_prior(RATE, 0) + self.compute_gamma_log_prior(RATE, 1)
        if self.record_move(
            GAMMA_RATE,
            accept_proposal(&self.stream, log_ratio + log_likelihood - self.rate_log_likelihood)
        ):
            self.rate_log_likelihood = log_likelihood
        else:
            self.gamma[RATE, 0], self.gamma[RATE, 1] = intercept, cis

    cdef void update_sizes(self, RandomEffects axis, uint64_t key) noexcept nogil:
        cdef double weight = 1 / self.slab_variance[0], mean, variance, precision, score
        cdef RandomStream stream
        cdef int i
        seed_stream(&stream, key)
        for i in range(axis.length):
            axis.residual_sum[i] = axis.included[i] * axis.value[SIZE, i]
        for i in range(self.n_cells):
            axis.residual_sum[axis.cell_owner[i]] += self.compute_cell_residual(i)
        for i in range(axis.length):
            mean, variance = compute_conditional_prior(axis, SIZE, i)
            precision = weight * axis.included[i] + 1 / variance
            score = weight * axis.residual_sum[i] + mean / variance
            axis.value[SIZE, i] = (score + draw_normal(&stream) * sqrt(precision)) / precision

    cdef void update_rates(
        self, RandomEffects axis, RandomEffects other, uint64_t key
    ) noexcept nogil:
        cdef int i
        cdef int64_t accepted = 0
        other.refresh_odds()
        for i in prange(axis.length, num_threads=self.threads, schedule="static"):
            accepted += self.update_rate(axis, other, i, derive_stream_key(key, i))
        self.counts[RATES, 0] += 2 * axis.length
        self.counts[RATES, 1] += accepted

    cdef int update_rate(
        self, RandomEffects axis, RandomEffects other, int i, uint64_t key
    ) noexcept nogil:
        """An independence proposal from the prior (for null effects), then a random walk."""
        cdef double mean, variance, new, new_log_likelihood, log_ratio = 0
        cdef double included = axis.included[i], value = axis.value[RATE, i]
        cdef double base = self.gamma[RATE, 0], cis_factor = exp(self.gamma[RATE, 1])
        cdef double log_likelihood = included * value
        cdef int is_random_walk, accepted = 0
        cdef RandomStream stream
        seed_stream(&stream, key)
        log_likelihood -= compute_log_normaliser(axis, other, i, base + value, cis_factor)
        mean, variance = compute_conditional_prior(axis, RATE, i)
        for is_random_walk in range(2):
            if is_random_walk:
                new = value + draw_normal(&stream) * 2.4 / sqrt(included + 1 / variance)
                log_ratio = (value - new) * (value + new - 2 * mean) / (2 * variance)
            else:
                new = mean + draw_normal(&stream) * sqrt(variance)
            new_log_likelihood = included * new - compute_log_normaliser(
                axis, other, i, base + new, cis_factor
            )
            if accept_proposal(&stream, log_ratio + new_log_likelihood - log_likelihood):
                value, log_likelihood = new, new_log_likelihood
                accepted += 1
        axis.value[RATE, i] = value
        return accepted

    cdef void recentre_effects(self, RandomEffects axis) noexcept nogil:
        """Shift the intercepts against the random effects; the likelihood is unchanged."""
        cdef Symmetric2 inverse = invert_matrix(get_covariance(axis))
        cdef double sizes = sum_in_order(&axis.value[SIZE, 0], axis.length)
        cdef double rates = sum_in_order(&axis.value[RATE, 0], axis.length)
        cdef double[2] score, shift
        cdef int row, i
        score[SIZE] = inverse.first * sizes + inverse.cross * rates
        score[RATE] = inverse.cross * sizes + inverse.second * rates
        for row in range(2):
            score[row] += self.compute_gamma_prior_score(row, 0)
        cdef Symmetric2 precision = Symmetric2(
            axis.length * inverse.first + 1 / self.gamma_variance[SIZE, 0],
            axis.length * inverse.cross,
            axis.length * inverse.second + 1 / self.gamma_variance[RATE, 0],
        )
        shift[SIZE], shift[RATE] = draw_pair(&self.stream, precision, score[SIZE], score[RATE])
        for row in range(2):
            self.gamma[row, 0] += shift[row]
            for i in range(axis.length):
                axis.value[row, i] -= shift[row]

    cdef void update_covariance(self, RandomEffects axis) noexcept nogil:
        """An inverse-Wishart draw: the first variance, then the regression of the second on it."""
        cdef Symmetric2 scale = Symmetric2(self.wishart_scale[0], 0, self.wishart_scale[1])
        cdef double df = self.wishart_df + axis.length, first, conditional_variance, slope
        cdef int i
        for i in range(axis.length):
            scale.first += axis.value[0, i] * axis.value[0, i]
            scale.cross += axis.value[0, i] * axis.value[1, i]
            scale.second += axis.value[1, i] * axis.value[1, i]
        slope = scale.cross / scale.first
        first = scale.first / (2 * draw_gamma(&self.stream, (df - 1) / 2))
        conditional_variance = (
            (scale.second - slope * scale.cross) / (2 * draw_gamma(&self.stream, df / 2))
        )
        slope += draw_normal(&self.stream) * sqrt(conditional_variance / scale.first)
        set_covariance(
            axis, Symmetric2(first, slope * first, conditional_variance + slope * slope * first)
        )

    cdef void transform_effects(self, RandomEffects axis, int row, bint stretching) noexcept nogil:
        """Stretch one row of the effects, or add a multiple of the other, and T along with them.

        Most effects are known only from their prior, so they and T are strongly dependent. This
        moves them together: e -> B e and T -> B T B'. The row's intercept is shifted so as to keep
        the total odds, or the mean alpha of the included cells; the reverse move undoes the shift.
        """
        cdef Symmetric2 old = get_covariance(axis)
        cdef double row_variance = axis.covariance[row, row]
        cdef double other_variance = axis.covariance[1 - row, 1 - row]
        cdef double step = draw_normal(&self.stream) * exp(-3 * draw_uniform(&self.stream))
        cdef double stretch = exp(step) if stretching else 1
        # The partner's variance is unchanged by the move, so the shear's proposal is symmetric.
        cdef double shear = (
            0 if stretching else step * sqrt(self.wishart_scale[row] / other_variance) / 2
        )
        cdef double intercept = self.gamma[row, 0], log_likelihood = self.rate_log_likelihood
        cdef double odds_before, size_change = 0
        cdef double log_ratio = (
            -self.compute_wishart_log_prior(axis) - self.compute_gamma_log_prior(row, 0)
        )
        cdef size_t row_bytes = axis.length * sizeof(double)
        cdef int i
        if row == SIZE:
            log_ratio += self.sum_size_squares() / (2 * self.slab_variance[0])
        else:
            axis.refresh_odds()
            memcpy(&axis.saved[1, 0], &axis.odds[0], row_bytes)
        memcpy(&axis.saved[0, 0], &axis.value[row, 0], row_bytes)

        for i in range(axis.length):
            axis.value[row, i] = stretch * axis.value[row, i] + shear * axis.value[1 - row, i]
        axis.covariance[row, row] = stretch**2 * row_variance + shear * (
            2 * old.cross + shear * other_variance
        )
        axis.covariance[0, 1] = axis.covariance[1, 0] = stretch * old.cross + shear * other_variance
        if row == SIZE:
            for i in range(axis.length):
                size_change += axis.included[i] * (axis.value[SIZE, i] - axis.saved[0, i])
            self.gamma[SIZE, 0] -= size_change / max(self.n_cells, 1)
            log_ratio -= self.sum_size_squares() / (2 * self.slab_variance[0])
        else:
            odds_before = sum_in_order(&axis.odds[0], axis.length)
            axis.refresh_odds()
            self.gamma[RATE, 0] += log(odds_before / sum_in_order(&axis.odds[0], axis.length))
            log_likelihood = self.compute_rate_log_likelihood()
        log_ratio += self.compute_wishart_log_prior(axis) + self.compute_gamma_log_prior(row, 0)
        log_ratio += log_likelihood - self.rate_log_likelihood

        if self.record_move(
            STRETCH if stretching else SHEAR, accept_proposal(&self.stream, log_ratio)
        ):
            self.rate_log_likelihood = log_likelihood
            return
        memcpy(&axis.value[row, 0], &axis.saved[0, 0], row_bytes)
        if row == RATE:
            memcpy(&axis.odds[0], &axis.saved[1, 0], row_bytes)
        set_covariance(axis, old)
        self.gamma[row, 0] = intercept
