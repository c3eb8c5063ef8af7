"""The sampler's state, as plain structs that every move can use without the GIL.

SamplerContext    data, prior, tuning and thread pool; read only
Replica           Parameters and ResponseState[] (checkpointed), and PriorCache (derived)
MoveScratch       passes values between the stages of one move; shared by all replicas
ThreadWorkspace   one thread's random stream, buffers and partial sums
"""

from libc.stdint cimport int64_t, uint64_t

from hess.mcmc.random_stream cimport RandomStream


cdef extern from "hotspot/log_product.h" nogil:
    ctypedef struct LogProductTable:
        double sum, maximum
        double *large

cdef extern from "hotspot/split.h" nogil:
    enum: SPLIT_POINTS
    const double FIXED_POINT_SCALE


# In the order of `tuning.MOVES`.
cdef enum Move:
    SHORTLIST, SCAN, BIRTH_DEATH, SINGLETON, SPLIT_MERGE, IMPUTE
    OMEGA, RHO, RHO_SHAPE, OMEGA_B, OMEGA_SCALE, RIDGE, G
    CROSSOVER, DELAYED_EXCHANGE, ALL_PAIRS_EXCHANGE
    N_MOVES

# In the order of `tuning.STAGES`.
cdef enum Stage:
    STAGE_SHORTLISTS, STAGE_SCANS, STAGE_RESPONSES, STAGE_SPLIT_MERGE, STAGE_PARAMETERS
    STAGE_TEMPERING
    N_STAGES


cdef struct ResponseData:
    int r                   # conditions in which it was measured
    double nu, h
    const double *Y         # (r, n); if cells are missing they are 0, and Y is not yet projected
    const float *cross      # (r, p_padded) X'Y, or NULL if it is not cached
    int n_missing
    const int *missing      # condition * n + sample


cdef struct SamplerData:
    int n                   # samples, padded with zeros to a multiple of 8
    int p, p_padded, q, r_max, max_model_size
    int first_response, n_local  # the range of responses that this process owns
    const ResponseData *responses
    const double *X         # (p, n), each row of unit norm
    const float *X32        # (p_padded, n)
    const double *gram      # (p, p), or NULL
    const float *gram32     # (p_padded, p_padded), or NULL
    const double *basis     # (n_basis, n)
    int n_basis
    const int *matchings    # (n_matchings, p): each predictor's partner in LD, or itself
    int n_matchings
    const float *ones       # shortlist_size: a shortlist's rho in the singleton move


cdef struct Prior:          # filled by field name from `priors.Priors`
    double omega_a, omega_b, omega_b_log_sd
    double rho_shape, rho_rate, rho_shape_log_sd
    double g_shape, g_scale
    bint g_per_response


cdef struct Tuning:         # filled by field name from `tuning.Tuning`
    bint enabled[<int>N_MOVES]
    int n_replicas, block_size, shortlist_size, segment_size, shortlist_interval
    int min_pair_members, max_vectors, anneal_sweeps
    double scan_rate, unsegmented_scan_fraction, model_size_offset
    double shortlist_step_scale, birth_death_step_scale, imputation_rate_scale
    double singleton_shape_threshold


cdef struct ActiveSet:
    # One response's gamma. With L L' = X_gamma'X_gamma and Z = L^-1 X_gamma'Y, `factor` holds
    # one entry per member: its row of Z, then its row of L.
    int r, size, capacity
    double nu, empty_log_likelihood
    int *members
    double *factor
    double *Y               # complete and projected; a private copy if cells are imputed
    double *scatter_matrix  # h I + Y'Y
    double *imputed


cdef struct Shortlist:
    # The predictors with the highest scores for one response; fixed after burn-in.
    int *ids                # shortlist_size, ascending, padded with indices from p up
    float *candidate_score
    float *cross            # (r, shortlist_size)
    int n_slots, next_slot
    int *slot_ids           # the predictor whose products each slot of `gram` holds
    float *gram             # (n_slots, shortlist_size)


cdef struct ResponseState:
    ActiveSet active_set
    double g
    double mean_model_size  # over burn-in; sets this response's steps per sweep
    Shortlist shortlist


cdef struct Parameters:
    double *omega           # q
    double *rho             # p
    double omega_b, rho_shape, rho_rate, g


cdef struct PriorCache:
    # Derived from Gamma and the parameters; prior_cache.pyx says when each field is valid.
    int *column_counts      # p: responses that include each predictor
    int64_t n_associations  # their sum
    LogProductTable omega_table, rho_table
    float *rho32            # p_padded
    double *rho_cumulative


cdef struct ColumnPair:
    int columns[2]
    double rho[2][SPLIT_POINTS]
    double log_weight[SPLIT_POINTS]


cdef struct ColumnAssignment:
    int pair                # the ColumnPair in which this response's column is resampled, or -1
    double own_weight, other_weight  # its likelihood with the current and the other column


cdef struct MoveScratch:
    float *smoothed_rho32   # p_padded; for shortlist updates

    double proposed_scalar  # rho's shape, omega's scale factor or g
    double *proposed_rho
    double *log_ratios
    int *occupied           # the columns with a positive count
    int *occupied_index     # p: a column's index in `occupied`

    ColumnPair *pairs       # for the split-merge move
    int *pair_index         # p: a column's index in `pairs`, or -1
    ColumnAssignment *assignments  # n_local
    int batch_start, batch_stop


cdef struct ResidualCholesky:
    # The residual matrix M of an active set's first `size` members.
    int size
    double g
    double shrinkage        # g / (1 + g)
    double half_log_g       # log(1 + g) / 2
    double *lower           # (r, r) Cholesky factor of M, diagonal inverted


cdef struct ModelChange:
    # Drop the last member if `dropped` names it, then add `added`.
    int dropped, added      # -1 for none


cdef union ReductionSlot:
    # `reduce_sums` adds slots as integers, so the order of addition cannot affect the result.
    int64_t count
    int64_t fixed_point     # in units of 1 / FIXED_POINT_SCALE
    # These two are gathered: exactly one thread writes the slot, and all others add zero bits.
    double gathered_value
    ModelChange gathered_change


cdef struct ThreadWorkspace:
    RandomStream stream
    ResidualCholesky residual
    ReductionSlot *reduction
    int64_t move_counts[<int>N_MOVES][2]  # proposed, accepted
    bint out_of_memory
    double *entry           # one entry of an `ActiveSet.factor`
    double *scratch_vector
    int *index_buffer
    double *imputation_buffer
    ActiveSet offspring[2]  # of the crossover move

    int *scanned_members    # from here on: for candidates.pyx and its callers
    float *triangle
    const float **products
    float *substitution_buffer
    float *weights
    float *weight_sums
    float *candidate_score
    float *shortlist_rho
    float *float_vector
    float *vectors          # (max_vectors, n)
    float *vector_products  # (max_vectors, p_padded): their products with every predictor
    void *matmul_callback   # a Python callable that fills the first `count` rows of the products


cdef struct ThreadPool:
    # The threads, and through `allreduce` the processes, that divide one chain's responses.
    int n_threads
    ThreadWorkspace *workspaces
    ReductionSlot *totals   # the result of the last `reduce_sums`
    void (*allreduce)(void *argument, int count) noexcept nogil
    void *allreduce_argument
    double parallel_seconds


cdef struct SamplerContext:
    SamplerData data
    Prior prior
    Tuning tuning
    ThreadPool *thread_pool


cdef struct Replica:
    const SamplerContext *context
    int index                   # 0 targets the posterior itself
    double inverse_temperature  # the power of the likelihood ratio
    int sweep
    bint adapting
    uint64_t rng_key, stage_key, stage

    Parameters parameters
    ResponseState *responses    # n_local
    double log_likelihood       # relative to the empty models
    PriorCache cache
    MoveScratch *scratch
