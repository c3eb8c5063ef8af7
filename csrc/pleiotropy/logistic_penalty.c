/* The sparse group penalty: its proximal operator, optimality conditions and working set. */
#include <math.h>

#include "pleiotropy/logistic.h"
#include "common/simd.h"

/* The length of each column's vector over the studies. */
HESS_INLINE void compute_column_norms(const Loss *loss, int m, const double *values,
                                      double *restrict norms)
{
    memset(norms, 0, m * sizeof *norms);
    for (int k = 0; k < loss->n_studies; k++, values += loss->n_columns)
        for (int j = 0; j < m; j++)
            norms[j] += values[j] * values[j];
    for (int j = 0; j < m; j++)
        norms[j] = sqrt(norms[j]);
}

HESS_INLINE double clamp_to_positive(double x) { return x > 0 ? x : 0; }

HESS_INLINE double compute_squared_norm(const Loss *loss, const double *values, int j)
{
    double sum = 0;
    for (int k = 0; k < loss->n_studies; k++)
        sum += values[k * loss->n_columns + j] * values[k * loss->n_columns + j];
    return sum;
}

HESS_INLINE double compute_squared_group_norm(const Loss *loss, const Penalty *penalty, int g,
                                              const double *coefs)
{
    double sum = 0;
    for (int j = penalty->group_start[g]; j < penalty->group_start[g + 1]; j++)
        sum += compute_squared_norm(loss, coefs, j);
    return sum;
}

/* The length of a group's vectors once each is shortened by its own threshold, less the group's. */
HESS_INLINE double compute_group_excess(const Penalty *penalty, int g, double lambda,
                                        const double *norms, double *length)
{
    double sum = 0;
    for (int j = penalty->group_start[g]; j < penalty->group_start[g + 1]; j++) {
        double excess = clamp_to_positive(norms[j] - lambda * penalty->column_weight[j]);
        sum += excess * excess;
    }
    *length = sqrt(sum);
    return *length - lambda * penalty->group_weight[g];
}

/* Exact because each column lies within one group: shrink the columns, then the groups. */
HESS_KERNEL void logistic_apply_prox(const Loss *loss, const Penalty *penalty, double step,
                                     double *coefs, double *restrict norms)
{
    int m = penalty->group_start[penalty->n_groups];
    compute_column_norms(loss, m, coefs, norms);
    for (int g = 0; g < penalty->n_groups; g++) {
        double length, excess = compute_group_excess(penalty, g, step, norms, &length);
        double shrinkage = excess > 0 ? excess / length : 0;
        for (int j = penalty->group_start[g]; j < penalty->group_start[g + 1]; j++) {
            double thresholded = norms[j] - step * penalty->column_weight[j];
            norms[j] = thresholded > 0 ? shrinkage * thresholded / norms[j] : 0;
        }
    }
    for (int k = 0; k < loss->n_studies; k++, coefs += loss->n_columns)
        for (int j = 0; j < m; j++)
            coefs[j] *= norms[j];
}

HESS_KERNEL double logistic_compute_kkt(const Loss *loss, const Penalty *penalty, double lambda,
                                        const SolverState *state, double *norms)
{
    double max_violation = 0, length;
    compute_column_norms(loss, loss->n_columns, state->gradient, norms);
    for (int g = 0; g < penalty->n_groups; g++) {
        double group_norm = sqrt(compute_squared_group_norm(loss, penalty, g, state->coefs));
        if (group_norm == 0) {
            double excess = compute_group_excess(penalty, g, lambda, norms, &length);
            max_violation = excess > max_violation ? excess : max_violation;
            continue;
        }
        double group_multiplier = lambda * penalty->group_weight[g] / group_norm;
        for (int j = penalty->group_start[g]; j < penalty->group_start[g + 1]; j++) {
            double threshold = lambda * penalty->column_weight[j];
            double squared = compute_squared_norm(loss, state->coefs, j),
                   violation = norms[j] - threshold;
            if (squared != 0) {
                double multiplier = group_multiplier + threshold / sqrt(squared), sum = 0;
                for (int k = 0; k < loss->n_studies; k++) {
                    ptrdiff_t index = k * loss->n_columns + j;
                    double slope = state->gradient[index] + multiplier * state->coefs[index];
                    sum += slope * slope;
                }
                if (isnan(sum))
                    return INFINITY;
                violation = sqrt(sum);
            }
            max_violation = violation > max_violation ? violation : max_violation;
        }
    }
    return max_violation;
}

HESS_KERNEL int logistic_build_working_set(const Loss *loss, const Penalty *penalty, double lambda,
                                           const SolverState *state, Scratch *scratch)
{
    Penalty *set = &scratch->penalty;
    double *norms = scratch->norms, length;
    int m = 0;
    compute_column_norms(loss, loss->n_columns, state->gradient, norms);
    set->n_groups = set->group_start[0] = 0;
    for (int g = 0; g < penalty->n_groups; g++) {
        if (compute_group_excess(penalty, g, lambda, norms, &length) < 0
            && compute_squared_group_norm(loss, penalty, g, state->coefs) == 0)
            continue;
        for (int j = penalty->group_start[g]; j < penalty->group_start[g + 1]; j++)
            if (norms[j] >= lambda * penalty->column_weight[j]
                || compute_squared_norm(loss, state->coefs, j) != 0) {
                scratch->columns[m] = j;
                set->column_weight[m++] = penalty->column_weight[j];
            }
        set->group_weight[set->n_groups++] = penalty->group_weight[g];
        set->group_start[set->n_groups] = m;
    }
    return m;
}
