cimport cython
from libc.math cimport log, sqrt
from libc.stdint cimport int64_t, uint64_t

from hess.family.sampler._kernels cimport BlockStructure, LdlFactor, ScanContext, get_bit
from hess.mcmc.random_stream cimport RandomStream, draw_normal


ctypedef struct TraitWorkspace:  # the trait being updated, and its thread's scratch arrays
    int index
    RandomStream stream
    const double *observed
    double *effect
    double *residual  # r
    double *precision_residual  # R^-1 r
    float *residual_float  # the same in single precision, for the scan
    double *half_solved  # D^-1 L^-1 g, for the last column g given to compute_terms
    LdlFactor current, proposed
    ScanContext scan


ctypedef struct GaussianTerms:  # natural parameters of one coefficient's conditional likelihood
    double score, precision


cdef inline double compute_slab_mean(const ScanContext *scan, int snp) noexcept nogil:
    return scan.size + scan.snp_size[snp] + get_bit(scan.cis, snp) * scan.cis_size


cdef inline double compute_log_odds(
    const ScanContext *scan, int snp, GaussianTerms data
) noexcept nogil:
    """Posterior log odds of inclusion, with the effect A ~ N(alpha, sigma^2) integrated out.

    With P = h + 1/sigma^2 and c = (b + alpha/sigma^2) / P they are
    eta - log(sigma^2 P) / 2 + (P c^2 - alpha^2/sigma^2) / 2.
    """
    cdef double mean = compute_slab_mean(scan, snp), prior_score = mean * scan.slab_precision
    cdef double precision = data.precision + scan.slab_precision
    cdef double eta = scan.rate + scan.snp_rate[snp] + get_bit(scan.cis, snp) * scan.cis_rate
    cdef double fit = (
        (data.score + prior_score) * (data.score + prior_score) / precision - mean * prior_score
    )
    return eta + 0.5 * (fit - log(precision / scan.slab_precision))


cdef inline double draw_normal_posterior(
    RandomStream *stream, GaussianTerms data, double prior_mean, double prior_precision
) noexcept nogil:
    cdef double precision = data.precision + prior_precision
    cdef double score = data.score + prior_mean * prior_precision
    return (score + draw_normal(stream) * sqrt(precision)) / precision


cdef inline double draw_effect(TraitWorkspace *trait, int snp, GaussianTerms data) noexcept nogil:
    return draw_normal_posterior(
        &trait.stream, data, compute_slab_mean(&trait.scan, snp), trait.scan.slab_precision
    )


@cython.final
cdef class TraitMoves:
    cdef public int enabled
    cdef readonly int64_t[:, :, ::1] counts
    cdef readonly double[:, ::1] inclusion, effect_sum, locus_sum
    cdef readonly double[::1] r2, pair_r2, log_likelihood
    cdef readonly int[:, ::1] active_snps
    cdef readonly int[::1] n_active

    cdef int n_traits, n_snps, n_loci, cells, threads
    cdef bint related
    cdef BlockStructure blocks
    cdef const int[::1] sizes, locus_chromosome
    cdef const double[:, ::1] Y, observed, neighbours
    cdef const float[:, ::1] X, covariates, sharing
    cdef const float[:, :, ::1] tiles
    cdef const unsigned char[:, ::1] cis
    cdef const double[::1] within, between, locus_mass, locus_cdf, n_observed
    cdef const double[::1] variance_prior, correlation_prior, locus_fraction_prior
    cdef double coefficient_variance, typical_size, n_samples

    cdef double[:, ::1] effect, coefficients, snp_effects, trait_effects, gamma
    cdef double[::1] variance, correlation, locus_fraction, slab_variance, linked_rate
    cdef int[::1] locus
    cdef double[:, ::1] workspace, padded_snp_effects

    cdef void run_sweep(self, uint64_t key) noexcept nogil
    cdef void copy_snp_effects(self) noexcept nogil
    cdef void update_trait(self, int n, uint64_t key, double *workspace) noexcept nogil
    cdef void load_trait(self, TraitWorkspace *trait, int n, double *workspace) noexcept nogil
    cdef void list_active_snps(self, TraitWorkspace *trait) noexcept nogil
    cdef bint record_move(self, TraitWorkspace *trait, int move, bint accepted) noexcept nogil
    cdef void factorise_covariance(
        self, TraitWorkspace *trait, double correlation, double locus_fraction, int locus,
        LdlFactor *factor
    ) noexcept nogil
    cdef void propose_covariance(
        self, TraitWorkspace *trait, int move, double correlation, double locus_fraction,
        int locus, double log_ratio
    ) noexcept nogil
    cdef int draw_locus(self, RandomStream *stream) noexcept nogil
    cdef void update_covariance(self, TraitWorkspace *trait) noexcept nogil
    cdef void update_locus(self, TraitWorkspace *trait) noexcept nogil
    cdef void prepare_mean_updates(self, TraitWorkspace *trait) noexcept nogil
    cdef GaussianTerms compute_terms(
        self, TraitWorkspace *trait, const float *column, double value
    ) noexcept nogil
    cdef void set_coefficient(
        self, TraitWorkspace *trait, const float *column, double *value, double new
    ) noexcept nogil
    cdef void update_coefficients(self, TraitWorkspace *trait) noexcept nogil
    cdef void scan_snps(self, TraitWorkspace *trait) noexcept nogil
    cdef bint update_snp(
        self, TraitWorkspace *trait, int snp, double approximate_odds
    ) noexcept nogil
    cdef double get_total_r2(self, int snp) noexcept nogil
    cdef int draw_neighbour(self, RandomStream *stream, int snp, double *r2) noexcept nogil
    cdef void relocate_effect(self, TraitWorkspace *trait) noexcept nogil
    cdef void record_statistics(self, TraitWorkspace *trait) noexcept nogil
