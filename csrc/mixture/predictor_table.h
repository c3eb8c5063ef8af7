/* Predictors as one condition's likelihood sees them, computed on demand and then cached.
 *
 * Threads and chains share one table. A cached row equals a recomputed one bit for bit, so
 * results do not depend on which rows the table holds.
 */
#ifndef HESS_PREDICTOR_TABLE_H
#define HESS_PREDICTOR_TABLE_H

#include <stddef.h>
#include <stdint.h>

/* x -> mask * x - basis' (shrinkage * (basis x)) */
typedef struct {
    int rank;
    const float *mask;      /* n: 1 where the sample is observed */
    const float *basis;     /* (rank, n) orthonormal rows, zero outside the mask */
    const float *shrinkage; /* rank: 1 removes a direction */
} Projection;

typedef struct {
    int sample_count, n; /* n is sample_count padded to a multiple of 8 */
    int predictor_count;
    const float *genotypes;   /* (predictors, sample_count), in the study's order */
    const int *study_indices; /* the row of `genotypes` at each position in genome order */
    const float *means, *multipliers; /* standardise each row of `genotypes` */
    const Projection *projections;
    int32_t *slots; /* (projections, predictors): 1 + the index in `rows`, or 0 */
    float *rows;    /* (capacity, n) */
    int32_t capacity, size;
} PredictorTable;

/* Return the projected predictor: a cached row, or `scratch` once the table is full. */
const float *get_projected_predictor(PredictorTable *table, int projection, int predictor,
                                     float *scratch);

/* Return 1 + the index of the row that a lazily filled table holds for `slot`, claiming a row
 * if there is none. Return 0 if the table is full. */
int32_t claim_row(int32_t *slot, int32_t *size, int32_t capacity);

#endif
