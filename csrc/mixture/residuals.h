/* One response's residuals under the likelihood of each sample's observed conditions.
 *
 * After condition c is multiplied by `multipliers[c]`, a sample's residuals have the covariance
 * I + L L', with L of low rank. On the observed conditions of sample i its inverse is
 * I - G_i' G_i (Woodbury), so missing cells are integrated out and never imputed.
 *
 * A "column" is an array of r pointers: one predictor as each condition sees it.
 */
#ifndef HESS_RESIDUALS_H
#define HESS_RESIDUALS_H

typedef struct {
    int n, r, rank;      /* padded samples, conditions, columns of L */
    int common_sample;   /* an observed sample if all conditions observe the same ones, or -1 */
    double *multipliers; /* r */
    float *mask;         /* (r, n): 1 where observed */
    float *values;       /* (r, n): the response minus its effects; 0 where missing */
    float *weighted;     /* (r, n): the precision times `values`, set by `weight_residuals` */
    float *G;            /* (r, rank, n) */
    float *scratch;      /* (rank + 2) n floats */
} Residuals;

/* Start from the response `Y` (r, n; NaN if missing) and its `loadings` L', (rank, r). */
void load_residuals(Residuals *residuals, const float *Y, const float *loadings, int rank);

/* values += sign * column * effects */
void add_effects(Residuals *residuals, const float *const *column, const float *effects, float sign);

void weight_residuals(Residuals *residuals);

/* out[c] = the derivative of the log-likelihood by the column's effect in condition c */
void compute_scores(const Residuals *residuals, const float *const *column, double *out);

/* out (r, r) = minus the second derivative by the effects of `first` (rows) and `second` */
void compute_information(const Residuals *residuals, const float *const *first,
                         const float *const *second, double *out);

/* The squared cosine; it is symmetric bit for bit, and 0 if either vector is. */
double compute_r2(const float *first, const float *second, int n);

float compute_inner_product(const float *first, const float *second, int n);

#endif
