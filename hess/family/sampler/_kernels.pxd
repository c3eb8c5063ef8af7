"""The bindings of csrc/family/blocks.h and csrc/family/odds.h."""

cdef extern from "family/blocks.h" nogil:
    ctypedef struct BlockStructure:
        int n_batches, slots
        const int *sizes

    ctypedef struct LdlFactor:
        double *lower
        double *half_solved
        double log_det, quadratic

    void family_factorize(
        const BlockStructure *blocks, const double *observed, double correlation, double slope,
        const float *sharing, const double *residual, LdlFactor *factor,
    )
    double family_solve_forward(
        const BlockStructure *blocks, const double *lower, const float *column, double *half_solved
    )
    void family_solve_backward(
        const BlockStructure *blocks, const double *lower, double *half_solved, double step,
        double *precision_residual,
        float *residual_float,
    )
    double family_compute_dot(int slots, const float *column, const double *vector)
    double family_compute_masked_dot(
        int slots, const double *observed, const double *first, const double *second
    )
    void family_add_scaled(int slots, const float *column, double step, double *vector)
    double family_compute_pair_r2(
        const BlockStructure *blocks, const double *observed, const double *residual,
        double intercept,
        double slope, const float *sharing,
    )


cdef extern from "family/odds.h" nogil:
    enum: TILE "FAMILY_TILE"

    ctypedef struct ScanContext:
        const float *tiles
        const double *within
        const double *between
        const double *snp_size
        const double *snp_rate
        const unsigned char *cis
        int slots
        double within_weight, between_weight, residual_precision, slab_precision
        double size, cis_size, rate, cis_rate

    double family_approximate_odds(const ScanContext *scan, int snp, double score)
    void family_approximate_tile_odds(
        const ScanContext *scan, int tile, const float *precision_residual, double *odds
    )
    double family_sum_log_normalisers(
        int count, const double *odds, const unsigned char *cis, double factor, double cis_factor
    )


cdef enum:  # as in priors.py and state.py
    SIZE = 0
    RATE = 1
    UNLINKED = -1


cdef inline int get_bit(const unsigned char *bits, int index) noexcept nogil:
    return bits[index >> 3] >> (index & 7) & 1
