/* The ADMM of Sutton et al. (2022), stopped by the KKT residual. Their rho is this one times the
 * mean study size, because here the loss is divided by it. */
#include <math.h>

#include "pleiotropy/logistic.h"
#include "common/simd.h"

#define MAX_INNER_ITERATIONS 100
#define INNER_REDUCTION 0.01 /* each smooth step cuts its gradient by this much */
#define MAX_IMBALANCE 10    /* of the primal and dual residuals, past which rho changes */
#define ADAPTIVE_ITERATIONS 200 /* convergence is proven only once rho stays fixed */

HESS_INLINE double compute_dot(ptrdiff_t size, const double *a, const double *b)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (ptrdiff_t i = 0; i < size; i++)
        sum += a[i] * b[i];
    return sum;
}

HESS_INLINE void add_scaled(ptrdiff_t size, double multiplier, const double *values, double *sum)
{
    for (ptrdiff_t i = 0; i < size; i++)
        sum[i] += multiplier * values[i];
}

/* The L-BFGS direction, from the last of `count` pairs of a move and its change of gradient. */
HESS_INLINE void compute_lbfgs_direction(ptrdiff_t size, int count, const double *pairs,
                                         const double *gradient, double *direction)
{
    double alpha[LOGISTIC_MEMORY], product[LOGISTIC_MEMORY];
    int oldest = count > LOGISTIC_MEMORY ? count - LOGISTIC_MEMORY : 0;
    double scale = 1;
    for (ptrdiff_t i = 0; i < size; i++)
        direction[i] = -gradient[i];
    for (int pair = count - 1; pair >= oldest; pair--) {
        int slot = pair % LOGISTIC_MEMORY;
        const double *s = pairs + 2 * slot * size, *y = s + size;
        product[slot] = compute_dot(size, s, y);
        alpha[slot] = compute_dot(size, s, direction) / product[slot];
        add_scaled(size, -alpha[slot], y, direction);
        if (pair == count - 1)
            scale = product[slot] / compute_dot(size, y, y);
    }
    for (ptrdiff_t i = 0; i < size; i++)
        direction[i] *= scale;
    for (int pair = oldest; pair < count; pair++) {
        int slot = pair % LOGISTIC_MEMORY;
        const double *s = pairs + 2 * slot * size, *y = s + size;
        add_scaled(size, alpha[slot] - compute_dot(size, y, direction) / product[slot], s,
                   direction);
    }
}

/* Minimise loss(coefs) + rho / 2 ||coefs - centre||^2, starting from coefs. */
HESS_KERNEL static void minimize_smooth_term(const Loss *loss, const SolverState *state, double rho,
                                             const double *centre, double *coefs, double *gradient,
                                             Scratch *scratch)
{
    const ptrdiff_t size = loss->n_studies * loss->n_columns, n = loss->n_samples;
    const int *all = scratch->all_columns;
    double *direction = gradient + size, *pairs = direction + size, *y = NULL, target = 0;
    float *shift = scratch->sample_arrays, *change = shift + n, *variance = change + n;
    for (ptrdiff_t i = 0; i < size; i++)
        direction[i] = coefs[i] - state->coefs[i];
    logistic_compute_shift(loss, all, loss->n_columns, direction, shift);
    for (int count = 0; count < MAX_INNER_ITERATIONS; count++) {
        logistic_compute_gradient(loss, state, all, loss->n_columns, shift, gradient, variance,
                                  change);
        for (ptrdiff_t i = 0; i < size; i++)
            gradient[i] += rho * (coefs[i] - centre[i]);
        double gradient_norm = sqrt(compute_dot(size, gradient, gradient));
        if (y) {
            add_scaled(size, 1, gradient, y);
            if (!(compute_dot(size, y - size, y) > 0))
                return; /* only rounding error is left */
        } else
            target = INNER_REDUCTION * gradient_norm;
        if (!(gradient_norm > target))
            return;

        compute_lbfgs_direction(size, count, pairs, gradient, direction);
        logistic_compute_shift(loss, all, loss->n_columns, direction, change);
        double descent_rate = -compute_dot(size, gradient, direction);
        double ridge = rho * compute_dot(size, direction, direction);
        double step = descent_rate / (ridge + logistic_bound_curvature(loss, variance, change, 1));
        while (logistic_bound_curvature(loss, variance, change, step) + ridge * step * step
               > 1.5 * step * descent_rate)
            step /= 2;

        double *s = pairs + 2 * (count % LOGISTIC_MEMORY) * size;
        y = s + size;
        for (ptrdiff_t i = 0; i < size; i++) {
            coefs[i] += s[i] = step * direction[i];
            y[i] = -gradient[i];
        }
        for (ptrdiff_t i = 0; i < n; i++)
            shift[i] += (float)step * change[i];
    }
}

double logistic_solve_admm(const Loss *loss, const Penalty *penalty, double lambda,
                           double tolerance, int max_iterations, SolverState *state,
                           Scratch *scratch)
{
    const ptrdiff_t size = loss->n_studies * loss->n_columns;
    double *sparse = state->coefs, *previous = state->previous_coefs, rho = state->curvature;
    double *smooth = scratch->coefs, *dual = smooth + size, *centre = dual + size;
    /* At a minimum the scaled dual is -gradient / rho, which makes this a warm start. */
    for (ptrdiff_t i = 0; i < size; i++) {
        smooth[i] = sparse[i];
        dual[i] = -state->gradient[i] / rho;
    }
    double residual = logistic_compute_kkt(loss, penalty, lambda, state, scratch->norms);
    for (int iteration = 0; residual > tolerance && iteration < max_iterations; iteration++) {
        for (ptrdiff_t i = 0; i < size; i++)
            centre[i] = sparse[i] - dual[i];
        minimize_smooth_term(loss, state, rho, centre, smooth, centre + size, scratch);
        for (ptrdiff_t i = 0; i < size; i++) {
            previous[i] = sparse[i];
            sparse[i] = smooth[i] + dual[i];
        }
        logistic_apply_prox(loss, penalty, lambda / rho, sparse, scratch->norms);
        double primal_squares = 0, dual_squares = 0;
        for (ptrdiff_t i = 0; i < size; i++) {
            dual[i] += smooth[i] - sparse[i];
            primal_squares += (smooth[i] - sparse[i]) * (smooth[i] - sparse[i]);
            dual_squares += (sparse[i] - previous[i]) * (sparse[i] - previous[i]);
        }
        /* Both residuals are in the coefficients' units, so the balance is free of X's scale. */
        double imbalance =
            iteration < ADAPTIVE_ITERATIONS ? sqrt(primal_squares / dual_squares) : 1;
        double factor = imbalance > MAX_IMBALANCE ? 2 : imbalance < 1.0 / MAX_IMBALANCE ? 0.5 : 1;
        rho *= factor;
        for (ptrdiff_t i = 0; i < size; i++)
            dual[i] /= factor;
        logistic_refresh(loss, state, scratch, 1);
        residual = logistic_compute_kkt(loss, penalty, lambda, state, scratch->norms);
    }
    state->curvature = rho;
    state->lambda = lambda;
    return residual;
}
