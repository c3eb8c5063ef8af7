# distutils: sources = csrc/family/blocks.c
"""The Metropolis-Hastings move that transfers all associations of a SNP to another in LD.

A SNP's random effects and its associations are strongly dependent, so two SNPs exchange both
jointly. The transferred effects are integrated out, as are the same traits' effects at nearby SNPs,
which may carry the same signal.
"""

cimport cython
from cython.parallel cimport prange, threadid
from libc.math cimport exp, log, log1p
from libc.stdlib cimport abs
from libc.string cimport memset

from hess.family.sampler._kernels cimport RATE, get_bit, family_solve_backward, family_compute_dot
from hess.family.sampler._traits cimport (
    GaussianTerms, TraitWorkspace, compute_log_odds, compute_slab_mean, draw_effect,
    draw_normal_posterior,
)
from hess.mcmc.random_stream cimport (
    accept_proposal, derive_stream_key, draw_integer, draw_uniform, seed_stream,
)

import numpy as np

cdef enum:
    ATTEMPTS_PER_SNP = 2  # for each SNP that has a trait
    MIN_PARALLEL_TRAITS = 32  # below this, starting the threads costs more than it saves


@cython.final
cdef class ColumnMoves:
    def __init__(self, TraitMoves traits):
        self.traits, self.enabled, self.counts = traits, True, np.zeros(2, np.int64)
        self.n_included, self.active_columns = np.zeros((2, traits.n_snps), np.int32)
        self.affected, self.block_size = np.zeros((2, traits.n_traits), np.int32)
        self.terms = np.zeros(traits.n_traits)
        self.block = np.zeros((traits.n_traits, MAX_BLOCK), np.int32)
        self.proposed = np.zeros((traits.n_traits, MAX_BLOCK))

    cdef void run_sweep(self, uint64_t key) noexcept nogil:
        cdef int n, snp, attempt, position, current, target, n_active_columns = 0
        cdef int *included = &self.n_included[0]
        cdef double *effect
        cdef double r2, log_ratio
        cdef RandomStream stream
        if not self.enabled:
            return
        seed_stream(&stream, derive_stream_key(key, 0))
        self.traits.copy_snp_effects()
        for snp in range(self.traits.n_snps):
            included[snp] = 0
        for n in range(self.traits.n_traits):
            effect = &self.traits.effect[n, 0]
            for snp in range(self.traits.n_snps):
                included[snp] += effect[snp] != 0
        for snp in range(self.traits.n_snps):
            if included[snp] and self.traits.get_total_r2(snp) > 0:
                self.active_columns[n_active_columns] = snp
                n_active_columns += 1
        for attempt in range(ATTEMPTS_PER_SNP * n_active_columns):
            position = draw_integer(&stream, n_active_columns)
            current = self.active_columns[position]
            target = self.traits.draw_neighbour(&stream, current, &r2)
            if draw_uniform(&stream) > r2 * r2:  # symmetric; skips unpromising pairs
                continue
            # If both SNPs are active, the proposal is symmetric.
            log_ratio = 0 if included[target] else log(
                self.traits.get_total_r2(current) / self.traits.get_total_r2(target)
            )
            if self.propose_exchange(
                &stream, current, target, log_ratio, derive_stream_key(key, 1 + attempt)
            ):
                if not included[target]:
                    self.active_columns[position] = target
                included[current], included[target] = included[target], included[current]

    cdef bint propose_exchange(
        self, RandomStream *stream, int current, int target, double log_ratio, uint64_t key
    ) noexcept nogil:
        cdef int i, j, n, row, count = 0
        cdef double *values
        for n in range(self.traits.n_traits):
            if self.traits.effect[n, current] != 0 or self.traits.effect[n, target] != 0:
                self.affected[count] = n
                count += 1
        for i in prange(
            count, num_threads=self.traits.threads, use_threads_if=count >= MIN_PARALLEL_TRAITS
        ):
            self.terms[i] = self.compute_trait_log_ratio(
                self.affected[i], current, target, derive_stream_key(key, i),
                &self.traits.workspace[threadid(), 0]
            )
        for i in range(count):
            log_ratio += self.terms[i]
        self.counts[0] += 1
        if not accept_proposal(stream, log_ratio - self.compute_normaliser_change(current, target)):
            return False
        self.counts[1] += 1
        for i in range(count):
            n = self.affected[i]
            for j in range(self.block_size[n]):
                self.traits.effect[n, self.block[n, j]] = self.proposed[n, j]
        for row in range(2):
            values = &self.traits.snp_effects[row, 0]
            values[current], values[target] = values[target], values[current]
        self.traits.copy_snp_effects()
        return True

    cdef double compute_trait_log_ratio(
        self, int n, int current, int target, uint64_t key, double *workspace
    ) noexcept nogil:
        """Also draws the effects that the trait would have after the exchange."""
        cdef TraitWorkspace trait
        cdef double[MAX_BLOCK][MAX_BLOCK] precision
        cdef double[MAX_BLOCK] score
        cdef double *proposed = &self.proposed[n, 0]
        cdef double difference, shift, log_ratio
        cdef int i, j
        seed_stream(&trait.stream, key)
        self.traits.load_trait(&trait, n, workspace)
        self.traits.prepare_mean_updates(&trait)
        if trait.effect[current] == 0:
            current, target = target, current
        shift = trait.scan.snp_size[current] - trait.scan.snp_size[target]
        if trait.effect[target] != 0:  # both effects stay, and only their prior means change
            self.block_size[n] = 0
            difference = trait.effect[target] - compute_slab_mean(&trait.scan, target)
            difference -= trait.effect[current] - compute_slab_mean(&trait.scan, current)
            return shift * (difference - shift) * trait.scan.slab_precision

        self.select_block(n, current, target)
        self.eliminate_block(&trait, precision, score)
        log_ratio = -compute_log_odds(
            &trait.scan, current, GaussianTerms(score[1], precision[1][1])
        )
        # This trait's scan now gives `target` the random effects of `current`.
        trait.scan.size += shift
        trait.scan.rate += trait.scan.snp_rate[current] - trait.scan.snp_rate[target]
        proposed[0] = draw_effect(&trait, target, GaussianTerms(score[0], precision[0][0]))
        proposed[1] = 0
        for i in range(2, self.block_size[n]):
            for j in range(i):
                score[i] -= precision[i][j] * proposed[j]
            proposed[i] = draw_normal_posterior(
                &trait.stream, GaussianTerms(score[i], precision[i][i]), 0, 0
            )
        return log_ratio + compute_log_odds(
            &trait.scan, target, GaussianTerms(score[0], precision[0][0])
        )

    cdef void select_block(self, int n, int current, int target) noexcept nogil:
        """List `target`, `current`, then active SNPs near either; the same in reverse."""
        cdef int i, snp, size = 2, radius = self.traits.neighbours.shape[1] // 2
        self.block[n, 0], self.block[n, 1] = target, current
        for i in range(self.traits.n_active[n]):
            snp = self.traits.active_snps[n, i]
            if (
                size < MAX_BLOCK and snp != current
                and min(abs(snp - current), abs(snp - target)) <= radius
            ):
                self.block[n, size] = snp
                size += 1
        self.block_size[n] = size

    cdef void eliminate_block(
        self, TraitWorkspace *trait, double[MAX_BLOCK][MAX_BLOCK] precision, double[MAX_BLOCK] score
    ) noexcept nogil:
        """The block's normal equations, with all but the first two effects eliminated.

        Row i is left as the evidence on effect i given those before it; from row 2 on, it includes
        the prior. Only the lower triangle is used.
        """
        cdef const int *block = &self.block[trait.index, 0]
        cdef int i, j, k, size = self.block_size[trait.index], slots = self.traits.blocks.slots
        cdef double *solved = trait.proposed.half_solved  # free outside the covariance moves
        cdef double multiplier
        cdef GaussianTerms marginal
        for i in range(size):
            marginal = self.traits.compute_terms(
                trait, &self.traits.X[block[i], 0], trait.effect[block[i]]
            )
            score[i], precision[i][i] = marginal.score, marginal.precision
            if i:
                memset(solved, 0, slots * sizeof(double))
                family_solve_backward(
                    &self.traits.blocks, trait.current.lower, trait.half_solved,
                    trait.scan.residual_precision, solved, trait.residual_float,
                )
            for j in range(i):
                precision[i][j] = family_compute_dot(slots, &self.traits.X[block[j], 0], solved)
                score[i] += precision[i][j] * trait.effect[block[j]]
                score[j] += precision[i][j] * trait.effect[block[i]]
        for i in range(size - 1, 1, -1):
            precision[i][i] += trait.scan.slab_precision
            score[i] += compute_slab_mean(&trait.scan, block[i]) * trait.scan.slab_precision
            for j in range(i):
                multiplier = precision[i][j] / precision[i][i]
                score[j] -= multiplier * score[i]
                for k in range(j + 1):
                    precision[j][k] -= multiplier * precision[i][k]

    cdef double compute_normaliser_change(self, int current, int target) noexcept nogil:
        """Return the change in sum log(1 + exp(eta)); only traits cis to one SNP contribute."""
        cdef double change = 0, odds, cis_factor = exp(self.traits.gamma[RATE, 1])
        cdef double first = exp(self.traits.snp_effects[RATE, current])
        cdef double second = exp(self.traits.snp_effects[RATE, target])
        cdef int n, side
        for n in range(self.traits.n_traits):
            side = (
                get_bit(&self.traits.cis[n, 0], target) - get_bit(&self.traits.cis[n, 0], current)
            )
            if side:
                odds = exp(self.traits.gamma[RATE, 0] + self.traits.trait_effects[RATE, n])
                change += side * (
                    log1p(odds * first * cis_factor) + log1p(odds * second)
                    - log1p(odds * second * cis_factor) - log1p(odds * first)
                )
        return change
