/* Single-precision kernels that compute the proposal weights of many predictors for one response.
 * They only build proposals: every move is accepted or rejected in double precision. */
#ifndef HESS_SCAN_H
#define HESS_SCAN_H

/* Candidate sets are padded to a multiple of this, and sample vectors to a multiple of 8. */
#define SCAN_LANES 32

typedef struct {
    int size, n_conditions;
    /* The packed lower-triangular factor of [X_gamma, Y]'s cross-products, each diagonal element
     * inverted, and for each of its rows that vector's products with the candidates. */
    const float *triangle;
    const float *const *products;
    const float *rho;
    float omega, shrinkage, half_nu;
    float *scratch; /* (size + conditions) * SCAN_LANES */
} ScanInput;

/* weights[j] ~ prior odds * (det M / det M_with_j)^half_nu / exp(*log_shift), where M is the
 * residual matrix. sums gets the total of each SCAN_LANES weights. Returns the grand total. */
double compute_scan_weights(const ScanInput *scan, int count, float *weights, float *sums,
                            double *log_shift);

/* The index at which the running sum of the weights passes `target`. */
int search_scan_weights(const float *weights, const float *sums, int count, double target);

/* The position of `predictor` in `ids`, or -1. */
int find_predictor_index(const int *ids, int count, int predictor);

/* out[i] = X[ids[i]] . vector, for rows of length n. */
void compute_scan_products(const float *X, int n, const int *ids, int count, const float *vector,
                           float *out);

#endif
