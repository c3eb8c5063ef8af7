/* Accelerated proximal gradient (FISTA) on a working set, checked against every column. */
#include <math.h>

#include "pleiotropy/logistic.h"
#include "common/simd.h"

#define ENTRY_MARGIN 0.9 /* columns this close to entering join the set, which saves full checks   \
                          */
#define CURVATURE_DECAY 0.9     /* each step first tries this fraction of the last curvature */
#define ROUND_REDUCTION                                                                            \
    1e-3 /* from a cold start, the set is renewed after this fall in the residual */
#define PACKED_REDUCTION 1e-5 /* and otherwise after this, the precision of the packed X */
#define MAX_ROUND_STEPS 1000

#define EACH_STUDY for (ptrdiff_t row = 0; row < size; row += loss->n_columns)

/* Take steps on the m columns of the working set until they imply a residual below target, and
 * return how many. The first starts `extrapolation` times the path's last move ahead of the point.
 */
HESS_KERNEL static int run_fista_steps(const Loss *loss, int m, double lambda, double extrapolation,
                                       double target, int max_iterations, SolverState *state,
                                       Scratch *scratch)
{
    const ptrdiff_t size = loss->n_studies * loss->n_columns, n = loss->n_samples;
    const int *columns = scratch->columns;
    double *restrict current = scratch->coefs, *restrict lookahead = current + size;
    double *restrict next = lookahead + size, *restrict step = next + size;
    double *restrict gradient = step + size;
    float *restrict shift = scratch->sample_arrays, *restrict lookahead_shift = shift + n;
    float *restrict change = lookahead_shift + n, *restrict variance = change + n;

    EACH_STUDY for (int j = 0; j < m; j++) {
        ptrdiff_t index = row + columns[j];
        double coef = state->coefs[index];
        step[row + j] = coef == 0 ? 0 : extrapolation * (coef - state->previous_coefs[index]);
        current[row + j] = lookahead[row + j] = coef + step[row + j];
    }
    logistic_compute_shift(loss, columns, m, step, shift);
    memcpy(lookahead_shift, shift, n * sizeof *shift);

    double L = state->curvature, t = 1;
    int iterations = 0;
    while (iterations++ < max_iterations) {
        logistic_compute_gradient(loss, state, columns, m, lookahead_shift, gradient, variance,
                                  change);
        double squared_norm, max_square, restart_criterion;
        for (L *= CURVATURE_DECAY;; L *= 2) {
            double step_size = 1 / L;
            EACH_STUDY for (int j = 0; j < m; j++)
                next[row + j] = lookahead[row + j] - step_size * gradient[row + j];
            logistic_apply_prox(loss, &scratch->penalty, step_size * lambda, next, scratch->norms);
            squared_norm = max_square = restart_criterion = 0;
            EACH_STUDY {
#pragma omp simd reduction(+ : squared_norm, restart_criterion) reduction(max : max_square)
                for (ptrdiff_t index = row; index < row + m; index++) {
                    double d = step[index] = next[index] - lookahead[index];
                    squared_norm += d * d;
                    max_square = d * d > max_square ? d * d : max_square;
                    restart_criterion -= d * (next[index] - current[index]);
                }
            }
            logistic_compute_shift(loss, columns, m, step, change);
            if (!(logistic_bound_curvature(loss, variance, change, 1) > L * squared_norm))
                break;
        }

        /* Momentum restarts when it points uphill (O'Donoghue and Candes 2015). */
        t = restart_criterion > 0 ? 1 : t;
        double next_t = (1 + sqrt(1 + 4 * t * t)) / 2, momentum = (t - 1) / next_t;
        t = next_t;
        EACH_STUDY for (ptrdiff_t index = row; index < row + m; index++) {
            lookahead[index] = next[index] + momentum * (next[index] - current[index]);
            current[index] = next[index];
        }
        for (ptrdiff_t i = 0; i < n; i++) {
            float moved = lookahead_shift[i] + change[i];
            lookahead_shift[i] = moved + (float)momentum * (moved - shift[i]);
            shift[i] = moved;
        }
        if (!(L * sqrt(max_square * loss->n_studies) > target))
            break;
    }
    state->curvature = L;
    if (state->lambda != lambda)
        memcpy(state->previous_coefs, state->coefs, size * sizeof(double));
    EACH_STUDY for (int j = 0; j < m; j++)
        state->coefs[row + columns[j]] = current[row + j];
    return iterations;
}

double logistic_solve_fista(const Loss *loss, const Penalty *penalty, double lambda,
                            double tolerance, int max_iterations, SolverState *state,
                            Scratch *scratch)
{
    /* Coefficients are nearly linear in log(lambda), so the last two fits predict this one. */
    double extrapolation = 0;
    if (state->previous_lambda > state->lambda && state->lambda > lambda)
        extrapolation =
            fmin(1.5, log(state->lambda / lambda) / log(state->previous_lambda / state->lambda));
    double residual = logistic_compute_kkt(loss, penalty, lambda, state, scratch->norms);
    state->previous_lambda = residual > tolerance ? state->lambda : 0;
    for (; residual > tolerance && max_iterations > 0; extrapolation = 0) {
        int m = logistic_build_working_set(loss, penalty, ENTRY_MARGIN * lambda, state, scratch);
        double target =
            fmax(tolerance, (extrapolation > 0 ? PACKED_REDUCTION : ROUND_REDUCTION) * residual);
        int steps = max_iterations < MAX_ROUND_STEPS ? max_iterations : MAX_ROUND_STEPS;
        max_iterations -=
            run_fista_steps(loss, m, lambda, extrapolation, target, steps, state, scratch);
        state->lambda = lambda;
        logistic_refresh(loss, state, scratch, 1);
        residual = logistic_compute_kkt(loss, penalty, lambda, state, scratch->norms);
    }
    state->lambda = lambda;
    return residual;
}
