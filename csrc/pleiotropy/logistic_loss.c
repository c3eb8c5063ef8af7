/* The logistic loss of several studies: residuals, gradients and curvature. */
#include <math.h>

#include "pleiotropy/logistic.h"
#include "common/simd.h"

#define NEGLIGIBLE 1e-18 /* keeps probabilities clear of the slow subnormal numbers */

HESS_KERNEL void logistic_refresh(const Loss *loss, SolverState *state, Scratch *scratch,
                                  int with_gradient)
{
    const double *y = loss->y, *eta = state->eta;
    const float *count = loss->count;
    float *mu = state->mu, *one_minus_mu = state->one_minus_mu;
    double *residual = scratch->residual;
    logistic_predict(loss, scratch->all_columns, loss->n_columns, state->coefs, state->eta);
#pragma omp simd
    for (ptrdiff_t i = 0; i < loss->n_samples; i++) {
        double odds_against = hess_exp(-eta[i]), probability = 1 / (1 + odds_against);
        residual[i] = count[i] * (probability - y[i]);
        mu[i] = probability + NEGLIGIBLE;
        one_minus_mu[i] = odds_against * probability + NEGLIGIBLE;
    }
    if (with_gradient)
        logistic_correlate(loss, residual, state->gradient);
}

/* exp(x), and exp(x) - 1 without cancellation, to single precision; x is clamped to +-40. */
HESS_INLINE float compute_exp_and_expm1(float x, float *minus_one)
{
    const float shifter = 0x1.8p23f;
    x = x < -40 ? -40 : x;
    x = x > 40 ? 40 : x;
    float shifted = x * 1.44269504f + shifter, f = x - (shifted - shifter) * 0.693147181f, power;
    float tail = 1.0f / 24 + f * (1.0f / 120 + f * (1.0f / 720 + f * (1.0f / 5040)));
    float series = f + f * f * (0.5f + f * (1.0f / 6 + f * tail));
    uint32_t bits;
    memcpy(&bits, &shifted, sizeof bits);
    bits = (bits + 127) << 23;
    memcpy(&power, &bits, sizeof power);
    *minus_one = power * series + (power - 1);
    return power * series + power;
}

/* A shift d turns mu into mu e^d / (1 - mu + mu e^d). */
HESS_KERNEL void logistic_compute_gradient(const Loss *loss, const SolverState *state,
                                           const int *columns, int m, const float *shift,
                                           double *gradient, float *variance,
                                           float *residual_change)
{
    const float *count = loss->count, *mu = state->mu, *one_minus_mu = state->one_minus_mu;
#pragma omp simd
    for (ptrdiff_t i = 0; i < loss->n_samples; i++) {
        float growth, factor = compute_exp_and_expm1(shift[i], &growth);
        float inverse = 1 / (one_minus_mu[i] + mu[i] * factor),
              complement = one_minus_mu[i] * inverse;
        residual_change[i] = count[i] * mu[i] * growth * complement;
        variance[i] = mu[i] * factor * inverse * complement;
    }
    logistic_correlate_change(loss, columns, m, residual_change, gradient);
    for (ptrdiff_t row = 0; row < loss->n_studies * loss->n_columns; row += loss->n_columns)
        for (int j = 0; j < m; j++)
            gradient[row + j] += state->gradient[row + columns[j]];
}

/* The variance is at most 1/4, and grows at most by exp(d) over a move of d. Integrated twice, that
 * factor is 2 (exp(d) - d - 1) / d^2, which is below 1 + d up to d = 3. Unlike a difference of two
 * losses, this needs no logarithm and does not cancel when the steps become tiny. */
HESS_KERNEL double logistic_bound_curvature(const Loss *loss, const float *variance,
                                            const float *change, double step)
{
    const float *count = loss->count, multiplier = step;
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (ptrdiff_t i = 0; i < loss->n_samples; i++) {
        float d = fabsf(multiplier * change[i]), bound = variance[i] * (1 + d);
        bound = (d > 3) | (bound > 0.25f) ? 0.25f : bound;
        sum += count[i] * bound * d * d;
    }
    return loss->scale * sum;
}
