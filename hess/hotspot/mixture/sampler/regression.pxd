cimport cython
from libc.stdint cimport uint8_t, uint64_t

from hess.hotspot.mixture.sampler.arrays cimport ArrayOwner, LikelihoodArrays, Signal, SignalTable
from hess.hotspot.mixture.sampler.kernels cimport (
    Component, ConstFloats, EffectPrior, Residuals,
)
from hess.mcmc.random_stream cimport RandomStream

cdef enum:
    CANDIDATE_COUNT = 2
    MAX_LINKED = 5  # signals whose effects are integrated out beside a candidate's
    NO_SLOT = -1


cdef struct Column:
    int predictor
    ConstFloats *x      # r: the predictor as each condition sees it
    float *scratch      # (r, n): holds what the shared table has no capacity for


cdef struct Candidate:
    Column *column
    # The log-likelihood of its effects b, with the block integrated out, is
    # scores' b - b' information b / 2.
    double *scores
    double *information
    double *cross       # (block dimension, r): L^-1 times the block's information with it
    double *component_weights
    double weight_sum
    uint64_t subset


@cython.final
cdef class Regression(ArrayOwner):
    cdef LikelihoodArrays arrays
    cdef SignalTable table
    cdef RandomStream stream
    cdef int n, r

    cdef int response       # -1 until one is loaded
    cdef int *size
    cdef Signal *signals
    cdef float *effects
    cdef double *precisions
    cdef Column **columns   # of each signal
    cdef Residuals residuals
    cdef bint is_weighted
    cdef EffectPrior effect_prior
    cdef Candidate candidates[<int>CANDIDATE_COUNT + 1]  # the last is scratch for linked signals

    # The block: signals whose effects are integrated out, as standard normal variables with the
    # posterior precision L L' and the posterior mean L'^-1 z.
    cdef int block_size, block_dimension, max_dimension
    cdef int block_slots[<int>MAX_LINKED + 1]
    cdef double linkage_threshold_factor
    cdef double *L
    cdef double *z
    cdef double *matrix_scratch
    cdef double *thinned_weights
    cdef ConstFloats *residual_column

    cdef double load(self, int response, bint with_likelihood) noexcept nogil
    cdef void load_column(self, Column *column, int predictor) noexcept nogil
    cdef int find_slot(self, int predictor) noexcept nogil
    cdef void set_candidate(self, int index, int predictor) noexcept nogil
    cdef bint is_linked(self, int slot, const Column *column) noexcept nogil
    cdef double compute_candidate_r2(self) noexcept nogil
    cdef void open_block(self, int slot, int candidate_count) noexcept nogil
    cdef void condition_on_block(self, Candidate *candidate, Column *column) noexcept nogil
    cdef double extend_block(self, const Candidate *candidate, Component component) noexcept nogil
    cdef double propose_subset(self, Candidate *candidate, const Component *current) noexcept nogil
    cdef const double *thin_patterns(self, const double *prior_weights, int slot) noexcept nogil
    cdef double weigh_candidate(self, int index, const double *prior_weights, int slot) noexcept nogil
    cdef uint8_t compute_evidence(self, int predictor, const double *prior_weights) noexcept nogil
    cdef double weigh_component(self, int index, Component component) noexcept nogil
    cdef Component draw_component(self, int index) noexcept nogil
    cdef void close_block(self, int slot, int index, Component component) noexcept nogil
    cdef void reject_block(self, int slot) noexcept nogil
    cdef void remove_signal(self, int slot) noexcept nogil
    cdef void draw_block_effects(self) noexcept nogil
    cdef void subtract_effects(self, int slot, float sign) noexcept nogil
    cdef double compute_quadratic_form(self) noexcept nogil
    cdef void update_precisions(self) noexcept nogil
