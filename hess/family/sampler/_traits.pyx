# distutils: sources = csrc/family/blocks.c csrc/family/odds.c
"""The moves within one trait: its sib covariance, then its coefficients and SNPs.

Given the hyperparameters the traits are independent, so they are updated in parallel. Residuals are
recomputed in every sweep, so rounding errors do not accumulate and only `State` is checkpointed.
"""

cimport cython
from cython.parallel cimport prange, threadid
from libc.math cimport exp, fabs, fmin, log, log1p, sqrt, M_PI
from libc.string cimport memcpy, memset

from hess.family.sampler._kernels cimport *
from hess.mcmc.random_stream cimport (
    accept_proposal, draw_integer, draw_beta, draw_gamma, draw_normal, derive_stream_key,
    seed_stream, draw_uniform,
)

import numpy as np

from hess.core.arrays import copy_aligned

cdef enum:
    CORRELATION, LINKAGE, LOCUS_FRACTION, LOCUS_STEP, LOCUS_JUMP, VARIANCE, COEFFICIENTS, SNPS
    NEIGHBOUR

MOVES = (
    "sib_correlation", "linkage", "locus_share", "locus_step", "locus_jump", "residual_variance",
    "coefficients", "inclusion", "neighbour",
)

cdef enum:
    MAX_LOCUS_STEP = 8
    NEIGHBOUR_ATTEMPTS = 2
    PADDING = 16  # prevents false sharing between threads

cdef double GIBBS_ODDS_THRESHOLD = 0.05  # approximate odds above which a SNP gets a Gibbs step


cdef inline double compute_slope(double correlation, double locus_fraction) noexcept nogil:
    return locus_fraction * fmin(correlation, 1 - correlation)


cdef inline double compute_log_beta_ratio(
    const double *prior, double new, double old
) noexcept nogil:
    return (prior[0] - 1) * log(new / old) + (prior[1] - 1) * log((1 - new) / (1 - old))


@cython.final
cdef class TraitMoves:
    def __init__(self, layout, priors, state, int threads):
        self.n_traits, self.n_snps, self.threads = layout.n_traits, layout.n_snps, threads
        self.n_loci, self.cells = layout.sharing.shape
        self.sizes = layout.sizes
        self.blocks.n_batches, self.blocks.slots = len(layout.sizes), layout.slots
        self.blocks.sizes = &self.sizes[0]
        self.Y, self.observed, self.covariates = layout.Y, layout.observed, layout.covariates
        self.X, self.tiles, self.cis = layout.X, layout.tiles, layout.cis_by_trait
        self.within, self.between = layout.within, layout.between
        self.neighbours, self.sharing = layout.neighbours, layout.sharing
        self.locus_chromosome, self.locus_mass = layout.locus_chromosome, layout.locus_mass
        self.locus_cdf = np.cumsum(layout.locus_mass)
        self.typical_size, self.n_samples = layout.typical_size, layout.n_samples
        self.n_observed = layout.observed.sum(axis=1)

        self.related, self.coefficient_variance = priors.related, priors.coefficient_variance
        self.variance_prior = priors.residual_variance
        self.correlation_prior, self.locus_fraction_prior = (
            priors.sib_correlation, priors.locus_fraction
        )

        self.effect, self.coefficients, self.gamma = state.effect, state.coefficients, state.gamma
        self.variance, self.correlation = state.variance, state.correlation
        self.locus_fraction, self.locus = state.locus_fraction, state.locus
        self.snp_effects, self.trait_effects = state.snp_effects, state.trait_effects
        self.slab_variance, self.linked_rate = state.slab_variance, state.linked_rate

        shape = state.effect.shape
        self.enabled = -1
        self.counts = np.zeros((self.n_traits, len(MOVES), 2), np.int64)
        self.inclusion, self.effect_sum = np.zeros(shape), np.zeros(shape)
        self.locus_sum = np.zeros((self.n_traits, self.n_loci))
        self.r2, self.pair_r2, self.log_likelihood = np.zeros((3, self.n_traits))
        self.active_snps, self.n_active = (
            np.zeros(shape, np.int32), np.zeros(self.n_traits, np.int32)
        )
        self.padded_snp_effects = np.zeros((2, len(layout.X)))
        self.workspace = copy_aligned(np.zeros((threads, 2 * layout.cells + 6 * layout.slots + PADDING)))

    cdef void run_sweep(self, uint64_t key) noexcept nogil:
        cdef int n
        self.copy_snp_effects()
        for n in prange(self.n_traits, num_threads=self.threads, schedule="guided"):
            self.update_trait(n, derive_stream_key(key, n), &self.workspace[threadid(), 0])

    cdef void copy_snp_effects(self) noexcept nogil:
        cdef int row
        for row in range(2):
            memcpy(
                &self.padded_snp_effects[row, 0], &self.snp_effects[row, 0],
                self.n_snps * sizeof(double),
            )

    cdef void update_trait(self, int n, uint64_t key, double *workspace) noexcept nogil:
        cdef TraitWorkspace trait
        cdef int _
        seed_stream(&trait.stream, key)
        self.load_trait(&trait, n, workspace)
        if self.related:
            self.update_covariance(&trait)
        # The covariance moves integrate chi out, so it must be drawn before anything uses it.
        if self.enabled >> VARIANCE & 1:
            self.variance[n] = (self.variance_prior[1] + trait.current.quadratic / 2) / draw_gamma(
                &trait.stream, self.variance_prior[0] + self.n_observed[n] / 2
            )
        self.prepare_mean_updates(&trait)
        if self.enabled >> COEFFICIENTS & 1:
            self.update_coefficients(&trait)
        if self.enabled >> SNPS & 1:
            self.scan_snps(&trait)
            self.list_active_snps(&trait)
        if self.enabled >> NEIGHBOUR & 1:
            for _ in range(self.n_active[n]):
                self.relocate_effect(&trait)
        self.record_statistics(&trait)

    cdef void load_trait(self, TraitWorkspace *trait, int n, double *workspace) noexcept nogil:
        cdef int i, snp, slots = self.blocks.slots
        trait.index, trait.observed, trait.effect = n, &self.observed[n, 0], &self.effect[n, 0]
        trait.residual, trait.precision_residual, trait.half_solved = (
            workspace, workspace + slots, workspace + 2 * slots
        )
        trait.residual_float = <float *>(workspace + 3 * slots)
        trait.current.half_solved, trait.proposed.half_solved = (
            workspace + 4 * slots, workspace + 5 * slots
        )
        trait.current.lower, trait.proposed.lower = (
            workspace + 6 * slots, workspace + 6 * slots + self.cells
        )
        memcpy(trait.residual, &self.Y[n, 0], slots * sizeof(double))
        for i in range(self.covariates.shape[0]):
            family_add_scaled(
                slots, &self.covariates[i, 0], -self.coefficients[n, i], trait.residual
            )
        self.list_active_snps(trait)
        for i in range(self.n_active[n]):
            snp = self.active_snps[n, i]
            family_add_scaled(slots, &self.X[snp, 0], -trait.effect[snp], trait.residual)
        self.factorise_covariance(
            trait, self.correlation[n], self.locus_fraction[n], self.locus[n], &trait.current
        )

    cdef void list_active_snps(self, TraitWorkspace *trait) noexcept nogil:
        cdef int snp, active_count = 0
        cdef int *active_snps = &self.active_snps[trait.index, 0]
        for snp in range(self.n_snps):
            if trait.effect[snp] != 0:
                active_snps[active_count] = snp
                active_count += 1
        self.n_active[trait.index] = active_count

    cdef bint record_move(self, TraitWorkspace *trait, int move, bint accepted) noexcept nogil:
        self.counts[trait.index, move, 0] += 1
        self.counts[trait.index, move, 1] += accepted
        return accepted

    # The covariance: R[j, k] = rho + t (Z[j, k] - 1), with t = u min(rho, 1 - rho) if linked.

    cdef void factorise_covariance(
        self, TraitWorkspace *trait, double correlation, double locus_fraction, int locus,
        LdlFactor *factor
    ) noexcept nogil:
        cdef const float *sharing = NULL
        if locus != UNLINKED:
            sharing = &self.sharing[locus, 0]
        family_factorize(
            &self.blocks, trait.observed, correlation, compute_slope(correlation, locus_fraction),
            sharing,
            trait.residual, factor,
        )

    cdef void propose_covariance(
        self, TraitWorkspace *trait, int move, double correlation, double locus_fraction,
        int locus, double log_ratio
    ) noexcept nogil:
        """Metropolis-Hastings on -log|R| / 2 - (shape + I/2) log(scale + r' R^-1 r / 2)."""
        cdef int n = trait.index
        cdef double shape = self.variance_prior[0] + self.n_observed[n] / 2
        cdef double twice_prior_scale = 2 * self.variance_prior[1]
        self.factorise_covariance(trait, correlation, locus_fraction, locus, &trait.proposed)
        log_ratio -= (trait.proposed.log_det - trait.current.log_det) / 2 + shape * log(
            (twice_prior_scale + trait.proposed.quadratic)
            / (twice_prior_scale + trait.current.quadratic)
        )
        if self.record_move(trait, move, accept_proposal(&trait.stream, log_ratio)):
            trait.current, trait.proposed = trait.proposed, trait.current
            self.correlation[n], self.locus_fraction[n], self.locus[n] = (
                correlation, locus_fraction, locus
            )

    cdef int draw_locus(self, RandomStream *stream) noexcept nogil:
        cdef double threshold = draw_uniform(stream)
        cdef int low = 0, high = self.n_loci - 1, middle
        while low < high:
            middle = (low + high) // 2
            if self.locus_cdf[middle] < threshold:
                low = middle + 1
            else:
                high = middle
        return low

    cdef void update_covariance(self, TraitWorkspace *trait) noexcept nogil:
        cdef int n = trait.index
        cdef RandomStream *stream = &trait.stream
        cdef double old = self.correlation[n], new, locus_fraction
        cdef double prior_odds = log(self.linked_rate[0] / (1 - self.linked_rate[0]))
        if self.enabled >> CORRELATION & 1:
            new = fabs(old + draw_normal(stream) * 2 / sqrt(self.n_observed[n] + 16))
            if new < 1:
                self.propose_covariance(
                    trait, CORRELATION, new, self.locus_fraction[n], self.locus[n],
                    compute_log_beta_ratio(&self.correlation_prior[0], new, old),
                )
        if self.n_loci and self.enabled >> LINKAGE & 1:
            if self.locus[n] == UNLINKED:
                locus_fraction = draw_beta(
                    stream, self.locus_fraction_prior[0], self.locus_fraction_prior[1]
                )
                self.propose_covariance(
                    trait, LINKAGE, self.correlation[n], locus_fraction, self.draw_locus(stream),
                    prior_odds
                )
            else:
                self.propose_covariance(
                    trait, LINKAGE, self.correlation[n], 0, UNLINKED, -prior_odds
                )
        if self.locus[n] != UNLINKED:
            self.update_locus(trait)

    cdef void update_locus(self, TraitWorkspace *trait) noexcept nogil:
        cdef int n = trait.index, current = self.locus[n], target
        cdef RandomStream *stream = &trait.stream
        cdef double correlation = self.correlation[n], locus_fraction
        if self.enabled >> LOCUS_FRACTION & 1:
            locus_fraction = fabs(
                self.locus_fraction[n] + draw_normal(stream) * 5 / sqrt(self.n_observed[n] + 100)
            )
            locus_fraction = fmin(locus_fraction, 2 - locus_fraction)
            if 0 < locus_fraction < 1:
                self.propose_covariance(
                    trait, LOCUS_FRACTION, correlation, locus_fraction, current,
                    compute_log_beta_ratio(
                        &self.locus_fraction_prior[0], locus_fraction, self.locus_fraction[n]
                    ),
                )
        if self.enabled >> LOCUS_STEP & 1:
            target = (
                current
                + (1 + draw_integer(stream, MAX_LOCUS_STEP)) * (2 * draw_integer(stream, 2) - 1)
            )
            if 0 <= target < self.n_loci and (
                self.locus_chromosome[target] == self.locus_chromosome[current]
            ):
                self.propose_covariance(
                    trait, LOCUS_STEP, correlation, self.locus_fraction[n], target,
                    log(self.locus_mass[target] / self.locus_mass[current]),
                )
        if self.enabled >> LOCUS_JUMP & 1:
            target = self.draw_locus(stream)
            self.propose_covariance(
                trait, LOCUS_JUMP, correlation, self.locus_fraction[n], target, 0
            )

    # The mean, by generalised least squares.

    cdef void prepare_mean_updates(self, TraitWorkspace *trait) noexcept nogil:
        cdef int n = trait.index
        cdef ScanContext *scan = &trait.scan
        cdef double correlation = self.correlation[n]
        cdef double weight = self.n_observed[n] / self.n_samples / self.variance[n]
        memset(trait.precision_residual, 0, self.blocks.slots * sizeof(double))
        family_solve_backward(
            &self.blocks, trait.current.lower, trait.current.half_solved, 1,
            trait.precision_residual, trait.residual_float
        )
        scan.tiles, scan.slots, scan.cis = &self.tiles[0, 0, 0], self.blocks.slots, &self.cis[n, 0]
        scan.within, scan.between = &self.within[0], &self.between[0]
        scan.snp_size = &self.padded_snp_effects[SIZE, 0]
        scan.snp_rate = &self.padded_snp_effects[RATE, 0]
        scan.within_weight = weight / (1 - correlation)
        scan.between_weight = weight / (1 + (self.typical_size - 1) * correlation)
        scan.residual_precision = 1 / self.variance[n]
        scan.slab_precision = 1 / self.slab_variance[0]
        scan.size = self.gamma[SIZE, 0] + self.trait_effects[SIZE, n]
        scan.rate = self.gamma[RATE, 0] + self.trait_effects[RATE, n]
        scan.cis_size, scan.cis_rate = self.gamma[SIZE, 1], self.gamma[RATE, 1]

    cdef GaussianTerms compute_terms(
        self, TraitWorkspace *trait, const float *column, double value
    ) noexcept nogil:
        """h = g' R^-1 g / chi and b = g' R^-1 r / chi + h A, for the column g whose effect is A."""
        cdef double h = family_solve_forward(
            &self.blocks, trait.current.lower, column, trait.half_solved
        )
        cdef double b = (
            family_compute_dot(self.blocks.slots, column, trait.precision_residual) + h * value
        )
        return GaussianTerms(b * trait.scan.residual_precision, h * trait.scan.residual_precision)

    cdef void set_coefficient(
        self, TraitWorkspace *trait, const float *column, double *value, double new
    ) noexcept nogil:
        """Change the effect of the column last given to `compute_terms`."""
        cdef double step = value[0] - new
        value[0] = new
        family_add_scaled(self.blocks.slots, column, step, trait.residual)
        family_solve_backward(
            &self.blocks, trait.current.lower, trait.half_solved, step, trait.precision_residual,
            trait.residual_float
        )

    cdef void update_coefficients(self, TraitWorkspace *trait) noexcept nogil:
        cdef double *values = &self.coefficients[trait.index, 0]
        cdef GaussianTerms data
        cdef int i
        for i in range(self.covariates.shape[0]):
            data = self.compute_terms(trait, &self.covariates[i, 0], values[i])
            self.set_coefficient(
                trait, &self.covariates[i, 0], values + i,
                draw_normal_posterior(&trait.stream, data, 0, 1 / self.coefficient_variance),
            )

    cdef void scan_snps(self, TraitWorkspace *trait) noexcept nogil:
        """Update every SNP; exact terms are computed only for included, likely or proposed ones.

        An unlikely SNP is proposed with its approximate odds. One uniform variate serves a run of
        them: the proposal is the first SNP at which the probability of no proposal so far falls
        below it.
        """
        cdef double[TILE] odds
        cdef double approximate_odds, scaled_uniform = draw_uniform(&trait.stream)
        cdef bint stale = True
        cdef int snp
        for snp in range(self.n_snps):
            if stale or snp % TILE == 0:
                family_approximate_tile_odds(&trait.scan, snp // TILE, trait.residual_float, odds)
                stale = False
            approximate_odds = odds[snp % TILE]
            if approximate_odds <= GIBBS_ODDS_THRESHOLD and trait.effect[snp] == 0:
                scaled_uniform *= 1 + approximate_odds
                if scaled_uniform <= 1:
                    continue
                scaled_uniform = draw_uniform(&trait.stream)
            stale = self.update_snp(trait, snp, approximate_odds)

    cdef bint update_snp(
        self, TraitWorkspace *trait, int snp, double approximate_odds
    ) noexcept nogil:
        """Update one SNP, and return whether the residual changed.

        The approximate odds do not depend on the SNP's own state, so they may select between two
        valid steps: Gibbs, which adds its probability to `inclusion`, or Metropolis-Hastings, which
        adds its outcome.
        """
        cdef const float *column = &self.X[snp, 0]
        cdef RandomStream *stream = &trait.stream
        cdef bint was_included = trait.effect[snp] != 0, is_included
        cdef GaussianTerms data = self.compute_terms(trait, column, trait.effect[snp])
        cdef double exact = compute_log_odds(&trait.scan, snp, data), probability
        if was_included:
            approximate_odds = family_approximate_odds(&trait.scan, snp, data.score)
        if approximate_odds > GIBBS_ODDS_THRESHOLD:
            probability = 1 / (1 + exp(-exact))
            is_included = draw_uniform(stream) < probability
        else:
            if was_included:
                is_included = not accept_proposal(
                    stream, fmin(log(approximate_odds) - exact, 0) - log1p(approximate_odds)
                )
            else:
                is_included = accept_proposal(stream, exact - log(approximate_odds))
            probability = is_included
        self.inclusion[trait.index, snp] += probability
        self.record_move(trait, SNPS, is_included != was_included)
        if is_included or was_included:
            self.set_coefficient(
                trait, column, trait.effect + snp,
                draw_effect(trait, snp, data) if is_included else 0
            )
        return is_included or was_included

    cdef double get_total_r2(self, int snp) noexcept nogil:
        return self.neighbours[snp, self.neighbours.shape[1] - 1]

    cdef int draw_neighbour(self, RandomStream *stream, int snp, double *r2) noexcept nogil:
        """In proportion to its r^2 with `snp`, which must have a neighbour."""
        cdef double threshold = draw_uniform(stream) * self.get_total_r2(snp), previous_sum = 0
        cdef int step = 0
        while self.neighbours[snp, step] < threshold:
            previous_sum = self.neighbours[snp, step]
            step += 1
        r2[0] = self.neighbours[snp, step] - previous_sum
        return snp + step - self.neighbours.shape[1] // 2

    cdef void relocate_effect(self, TraitWorkspace *trait) noexcept nogil:
        """Remove one effect, random-walk its position among SNPs in LD, and redraw it there.

        A strong effect could not otherwise move between two such SNPs.
        """
        cdef RandomStream *stream = &trait.stream
        cdef int *position = (
            &self.active_snps[trait.index, draw_integer(stream, self.n_active[trait.index])]
        )
        cdef int current = position[0], target, _
        cdef double r2, log_ratio
        if self.get_total_r2(current) == 0:
            return
        cdef GaussianTerms data = self.compute_terms(
            trait, &self.X[current, 0], trait.effect[current]
        )
        cdef GaussianTerms other
        self.set_coefficient(trait, &self.X[current, 0], trait.effect + current, 0)
        for _ in range(NEIGHBOUR_ATTEMPTS):
            target = self.draw_neighbour(stream, current, &r2)
            if trait.effect[target] != 0:
                continue
            other = self.compute_terms(trait, &self.X[target, 0], 0)
            log_ratio = (
                compute_log_odds(&trait.scan, target, other)
                - compute_log_odds(&trait.scan, current, data)
            )
            log_ratio += log(self.get_total_r2(current) / self.get_total_r2(target))
            if self.record_move(trait, NEIGHBOUR, accept_proposal(stream, log_ratio)):
                current, data = target, other
        position[0] = current
        data = self.compute_terms(trait, &self.X[current, 0], 0)
        self.set_coefficient(
            trait, &self.X[current, 0], trait.effect + current, draw_effect(trait, current, data)
        )

    cdef void record_statistics(self, TraitWorkspace *trait) noexcept nogil:
        cdef int i, n = trait.index
        cdef int slots = self.blocks.slots
        cdef double variance = self.variance[n]
        cdef const double *observed_mask = trait.observed
        cdef double errors = family_compute_masked_dot(
            slots, observed_mask, trait.residual, trait.residual
        )
        cdef double quadratic = family_compute_masked_dot(
            slots, observed_mask, trait.residual, trait.precision_residual
        )
        for i in range(self.n_active[n]):
            self.effect_sum[n, self.active_snps[n, i]] += trait.effect[self.active_snps[n, i]]
        self.r2[n] = 1 - errors / family_compute_masked_dot(
            slots, observed_mask, &self.Y[n, 0], &self.Y[n, 0]
        )
        self.log_likelihood[n] = -0.5 * (
            self.n_observed[n] * log(2 * M_PI * variance) + trait.current.log_det
            + quadratic / variance
        )
        self.pair_r2[n] = 0
        if self.locus[n] != UNLINKED:
            self.locus_sum[n, self.locus[n]] += 1
            self.pair_r2[n] = family_compute_pair_r2(
                &self.blocks, trait.observed, trait.residual, variance * self.correlation[n],
                variance * compute_slope(self.correlation[n], self.locus_fraction[n]),
                &self.sharing[self.locus[n], 0],
            )
