/* Sparse group multi-task logistic regression: the loss, the penalty and two solvers.
 *
 * Coefficients and gradients are (studies, columns) arrays whose rows are n_columns apart. A
 * working set uses the first entries of each row. Intercepts and covariates are ordinary columns
 * whose penalty weights are zero.
 */
#ifndef HESS_LOGISTIC_H
#define HESS_LOGISTIC_H

#include <stddef.h>
#include <stdint.h>

#define LOGISTIC_LANES 16 /* each study is padded to a multiple of this with samples of count 0 */

typedef struct {
    ptrdiff_t n_columns, n_samples, n_studies;
    const int *study_start; /* n_studies + 1 */
    const float *X;         /* (columns, samples) */
    const int32_t *packed;  /* X again in 16 bits, (columns, samples / 2) */
    const double *unit;     /* of each packed column */
    const double *y;
    const float *count; /* times that each sample is drawn */
    double scale;       /* one over the mean study size */
} Loss;

/* sum_g group_weight[g] ||B_g|| + sum_j column_weight[j] ||B_j||, over consecutive groups. */
typedef struct {
    int n_groups;
    int *group_start; /* n_groups + 1 */
    double *group_weight, *column_weight;
} Penalty;

/* A fit, and what the next fit along the path starts from. */
typedef struct {
    double *coefs, *gradient, *previous_coefs;
    double lambda, previous_lambda; /* 0 until there has been such a fit */
    double curvature;               /* the working-set solver's L, or ADMM's rho */
    double *eta;                    /* per sample, at coefs */
    float *mu, *one_minus_mu;
} SolverState;

typedef struct {
    double *coefs;    /* the solver's number of coefficient arrays, end to end */
    float *sample_arrays;    /* LOGISTIC_SAMPLE_ARRAYS arrays */
    double *residual; /* one entry per sample */
    double *norms;    /* one entry per column */
    int *all_columns, *columns;
    Penalty penalty; /* storage for the working set's penalty */
} Scratch;

#define LOGISTIC_MEMORY 5 /* of ADMM's L-BFGS */
#define LOGISTIC_FISTA_ARRAYS 5
#define LOGISTIC_ADMM_ARRAYS (5 + 2 * LOGISTIC_MEMORY)
#define LOGISTIC_SAMPLE_ARRAYS 4

/* eta = X[columns] coefs, and the gradient scale * X residual, in double precision. */
void logistic_predict(const Loss *, const int *columns, int m, const double *coefs, double *eta);
void logistic_correlate(const Loss *, const double *residual, double *gradient);
/* Recompute eta and mu from the coefficients, and if asked the gradient, in double precision. */
void logistic_refresh(const Loss *, SolverState *, Scratch *, int with_gradient);

/* The solvers' inner steps work on differences from a refreshed point, in single precision and
 * with the packed X. Their error shrinks with the difference, so it does not limit the final
 * accuracy, which is always judged at a refreshed point. */

/* Pack one column, and return its unit. */
double logistic_pack(ptrdiff_t n_samples, const float *x, int32_t *words);
/* shift = X[columns] step, and the gradient's change when the residuals change. */
void logistic_compute_shift(const Loss *, const int *columns, int m, const double *step,
                            float *shift);
void logistic_correlate_change(const Loss *, const int *columns, int m, const float *change,
                               double *gradient);
/* The gradient of the columns, and each sample's mu (1 - mu), at the point's eta plus shift. */
void logistic_compute_gradient(const Loss *, const SolverState *, const int *columns, int m,
                               const float *shift, double *gradient, float *variance,
                               float *residual_change);
/* A bound on twice the loss's rise above its tangent when eta moves by step * change. */
double logistic_bound_curvature(const Loss *, const float *variance, const float *change,
                                double step);

/* The proximal operator of step times the penalty, in place. */
void logistic_apply_prox(const Loss *, const Penalty *, double step, double *coefs, double *norms);
/* The largest violation of the optimality conditions, 0 exactly at a minimum. */
double logistic_compute_kkt(const Loss *, const Penalty *, double lambda, const SolverState *,
                            double *norms);
/* List in scratch the columns that are non-zero or would enter at lambda, with their penalty. */
int logistic_build_working_set(const Loss *, const Penalty *, double lambda, const SolverState *,
                               Scratch *);

/* Move a refreshed point to the minimum at lambda, and return its KKT residual. */
double logistic_solve_fista(const Loss *, const Penalty *, double lambda, double tolerance,
                            int max_iterations, SolverState *, Scratch *);
double logistic_solve_admm(const Loss *, const Penalty *, double lambda, double tolerance,
                           int max_iterations, SolverState *, Scratch *);

#endif
