"""The declarations of csrc/mixture, whose headers document them."""

from libc.stdint cimport int16_t, int32_t, uint64_t

ctypedef const float *ConstFloats


cdef extern from "mixture/predictor_table.h" nogil:
    ctypedef struct Projection:
        int rank
        const float *mask
        const float *basis
        const float *shrinkage

    ctypedef struct PredictorTable:
        int sample_count, n, predictor_count
        const float *genotypes
        const int *study_indices
        const float *means
        const float *multipliers
        const Projection *projections
        int32_t *slots
        float *rows
        int32_t capacity, size

    const float *get_projected_predictor(
        PredictorTable *table, int projection, int predictor, float *scratch
    )
    int32_t claim_row(int32_t *slot, int32_t *size, int32_t capacity)


cdef extern from "mixture/residuals.h" nogil:
    ctypedef struct Residuals:
        int n, r, rank
        double *multipliers
        float *mask
        float *values
        float *weighted
        float *G
        float *scratch

    void load_residuals(Residuals *residuals, const float *Y, const float *loadings, int rank)
    void add_effects(Residuals *residuals, ConstFloats *column, const float *effects, float sign)
    void weight_residuals(Residuals *residuals)
    void compute_scores(const Residuals *residuals, ConstFloats *column, double *out)
    void compute_information(
        const Residuals *residuals, ConstFloats *first, ConstFloats *second, double *out
    )
    double compute_r2(const float *first, const float *second, int n)
    float compute_inner_product(const float *first, const float *second, int n)


cdef extern from "mixture/components.h" nogil:
    enum:
        PATTERN_SUBSET
        PATTERN_SINGLE
        SCALE_COUNT
        LANE_COUNT
        MAX_SUBSET_CONDITIONS

    ctypedef struct Component:
        int16_t pattern, lane
        uint64_t subset

    ctypedef struct EffectPrior:
        int r, pattern_count
        double scales[<int>SCALE_COUNT]
        const float *raw_direction
        double *scratch
        int *active

    ctypedef struct ComponentFactor:
        int active_count, dimension
        double shared_sd, own_sd, shift
        const float *direction

    ComponentFactor factor_component(EffectPrior *prior, Component component)
    double weigh_components(
        EffectPrior *prior, const double *scores, const double *information,
        const double *prior_weights, uint64_t subset, double subset_weight, double *weights,
        double *weight_sum,
    )
