cimport cython
from libc.stdint cimport int64_t, uint64_t

from hess.family.sampler._traits cimport TraitMoves
from hess.mcmc.random_stream cimport RandomStream


@cython.final
cdef class RandomEffects:
    cdef int length
    cdef double[:, ::1] value, covariance, saved
    cdef const unsigned char[:, ::1] cis
    cdef int[::1] cell_owner
    cdef double[::1] odds, included, residual_sum, terms

    cdef void refresh_odds(self) noexcept nogil


@cython.final
cdef class HierarchyMoves:
    cdef public int enabled
    cdef readonly int64_t[:, ::1] counts

    cdef int threads, rounds, n_cells, n_cis
    cdef TraitMoves trait_moves
    cdef RandomEffects snps, traits
    cdef double[::1] cell_effect
    cdef unsigned char[::1] cell_cis
    cdef double[:, ::1] gamma
    cdef double[::1] slab_variance, linked_rate
    cdef const double[:, ::1] gamma_mean, gamma_variance
    cdef const double[::1] wishart_scale, slab_prior, linked_prior
    cdef double wishart_df, min_slab_variance
    cdef RandomStream stream
    cdef double rate_log_likelihood

    cdef void run_sweep(self, uint64_t key) noexcept nogil
    cdef void run_round(self, uint64_t key) noexcept nogil
    cdef void gather_cells(self) noexcept nogil
    cdef bint record_move(self, int move, bint accepted) noexcept nogil
    cdef double compute_cell_residual(self, int cell) noexcept nogil
    cdef double sum_size_squares(self) noexcept nogil
    cdef double compute_rate_log_likelihood(self) noexcept nogil
    cdef double compute_gamma_log_prior(self, int row, int column) noexcept nogil
    cdef double compute_gamma_prior_score(self, int row, int column) noexcept nogil
    cdef double compute_wishart_log_prior(self, RandomEffects axis) noexcept nogil
    cdef void update_linked_rate(self) noexcept nogil
    cdef void update_slab(self) noexcept nogil
    cdef void update_gamma_size(self) noexcept nogil
    cdef void update_gamma_rate(self, int column) noexcept nogil
    cdef void update_sizes(self, RandomEffects axis, uint64_t key) noexcept nogil
    cdef void update_rates(
        self, RandomEffects axis, RandomEffects other, uint64_t key
    ) noexcept nogil
    cdef int update_rate(
        self, RandomEffects axis, RandomEffects other, int i, uint64_t key
    ) noexcept nogil
    cdef void recentre_effects(self, RandomEffects axis) noexcept nogil
    cdef void update_covariance(self, RandomEffects axis) noexcept nogil
    cdef void transform_effects(self, RandomEffects axis, int row, bint stretching) noexcept nogil
