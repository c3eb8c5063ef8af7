/* Linear algebra with a trait's block-diagonal correlation matrix R, four sibships at a time.
 *
 * Sibships of similar size form a batch, one in each vector lane, padded to the largest. A vector
 * over sibs is stored as [batch][sib][lane], and its entries are called slots. A symmetric matrix
 * is stored as [batch][column][row >= column][lane]. Padding and missing values are slots where
 * `observed` is 0; they drop out of every result.
 */
#ifndef HESS_FAMILY_BLOCKS_H
#define HESS_FAMILY_BLOCKS_H

typedef struct {
    int n_batches, slots;
    const int *sizes; /* sibs in each batch */
} BlockStructure;

/* R = L D L', and the terms of a residual r under it. */
typedef struct {
    double *lower; /* L, with 1/D on its diagonal */
    double *half_solved;  /* D^-1 L^-1 r */
    double log_det, quadratic; /* log |R| and r' R^-1 r */
} LdlFactor;

/* Factor the R whose off-diagonal is correlation + slope * sharing. NULL is no sharing. */
void family_factorize(const BlockStructure *blocks, const double *observed, double correlation,
                      double slope, const float *sharing, const double *residual,
                      LdlFactor *factor);

/* half_solved = D^-1 L^-1 column. Returns column' R^-1 column. */
double family_solve_forward(const BlockStructure *blocks, const double *lower, const float *column,
                            double *half_solved);

/* precision_residual += step * L'^-1 half_solved, which overwrites `half_solved`.
 * `residual_float` gets a single-precision copy of the result. */
void family_solve_backward(const BlockStructure *blocks, const double *lower, double *half_solved,
                           double step, double *precision_residual, float *residual_float);

double family_compute_dot(int slots, const float *column, const double *vector);

double family_compute_masked_dot(int slots, const double *observed, const double *first,
                                 const double *second);

/* vector += step * column */
void family_add_scaled(int slots, const float *column, double step, double *vector);

/* The R^2 of the sib pairs' residual cross-products, fitted by intercept + slope * sharing. */
double family_compute_pair_r2(const BlockStructure *blocks, const double *observed,
                              const double *residual, double intercept, double slope,
                              const float *sharing);

#endif
