#include "family/blocks.h"

#include <math.h>

#include "family/lanes.h"

/* Pivots are at most 1. Their product is turned into a logarithm long before it can underflow. */
static const double MIN_PIVOT_PRODUCT = 1e-100;

/* Run `statement` with `size` a constant where it is small, so that its loops are unrolled. */
#define SIZED_CASE(n, statement) case n: { const int size = n; statement; break; }
#define WITH_SIZE(value, statement)                                                                \
    switch (value) {                                                                               \
        SIZED_CASE(1, statement) SIZED_CASE(2, statement) SIZED_CASE(3, statement)                 \
        SIZED_CASE(4, statement) SIZED_CASE(5, statement) SIZED_CASE(6, statement)                 \
        SIZED_CASE(7, statement) SIZED_CASE(8, statement)                                          \
    default: { const int size = value; statement; }                                                \
    }

HESS_INLINE int count_triangle_cells(int size) { return size * (size + 1) / 2; }

HESS_INLINE void fill_batch(int size, const Lanes *restrict observed_mask, double correlation,
                            double slope, const float *restrict sharing, Lanes *restrict cell)
{
    for (int k = 0; k < size; cell += size - k, sharing += LANES * (size - k), k++) {
        cell[0] = ONES;
        for (int i = 1; i < size - k; i++)
            cell[i] = observed_mask[k] * observed_mask[k + i]
                      * (correlation + slope * LOAD_AS_DOUBLES(sharing + LANES * i));
    }
}

/* Turn R into its factor, and the residual in y into D^-1 L^-1 r. */
HESS_INLINE void factorize_batch(int size, const Lanes *restrict observed_mask,
                                 Lanes *restrict column, Lanes *restrict y, double *product,
                                 LdlFactor *restrict factor)
{
    Lanes quadratic = {0};
#pragma GCC unroll 8
    for (int k = 0; k < size; k++) {
        const int length = size - k;
        const Lanes inverse = observed_mask[k] / column[0], solved = y[k];
        if ((*product *= LANE_PRODUCT(column[0])) < MIN_PIVOT_PRODUCT) {
            factor->log_det += log(*product);
            *product = 1;
        }
        column[0] = inverse;
        y[k] = solved * inverse;
        quadratic += solved * y[k];
        Lanes *trailing = column + length;
        for (int j = 1; j < length; j++) {
            const Lanes multiplier = column[j] * inverse;
            for (int i = j; i < length; i++)
                trailing[i - j] -= multiplier * column[i];
            trailing += length - j;
            column[j] = multiplier;
            y[k + j] -= multiplier * solved;
        }
        column += length;
    }
    factor->quadratic += LANE_SUM(quadratic);
}

/* Without a locus, every entry of a column of L is the same, and one recursion gives them all:
 * once a sib is conditioned on, the others' covariance falls from c to c (1 - rho) / pivot. */
HESS_INLINE void factorize_exchangeable(int size, const Lanes *restrict observed_mask,
                                        double correlation, Lanes *restrict column,
                                        Lanes *restrict y, double *product,
                                        LdlFactor *restrict factor)
{
    Lanes covariance = ONES * correlation, predicted = {0}, quadratic = {0};
#pragma GCC unroll 8
    for (int k = 0; k < size; k++) {
        const Lanes pivot = 1 + observed_mask[k] * (covariance - correlation),
                    inverse = observed_mask[k] / pivot;
        const Lanes solved = y[k] - predicted, multiplier = covariance * inverse;
        if ((*product *= LANE_PRODUCT(pivot)) < MIN_PIVOT_PRODUCT) {
            factor->log_det += log(*product);
            *product = 1;
        }
        column[0] = inverse;
        for (int i = 1; i < size - k; i++)
            column[i] = observed_mask[k + i] * multiplier;
        y[k] = solved * inverse;
        quadratic += solved * y[k];
        predicted += multiplier * solved;
        covariance -= covariance * multiplier;
        column += size - k;
    }
    factor->quadratic += LANE_SUM(quadratic);
}

HESS_KERNEL void family_factorize(const BlockStructure *blocks, const double *observed,
                                  double correlation, double slope, const float *sharing,
                                  const double *residual, LdlFactor *factor)
{
    const Lanes *observed_mask = (const Lanes *)observed;
    Lanes *cell = (Lanes *)factor->lower, *y = (Lanes *)factor->half_solved;
    double product = 1;
    memcpy(y, residual, blocks->slots * sizeof *residual);
    factor->log_det = factor->quadratic = 0;
    for (int batch = 0; batch < blocks->n_batches; batch++) {
        const int sibs = blocks->sizes[batch];
        if (sharing) {
            WITH_SIZE(sibs, fill_batch(size, observed_mask, correlation, slope, sharing, cell);
                      factorize_batch(size, observed_mask, cell, y, &product, factor))
            sharing += LANES * count_triangle_cells(sibs);
        } else
            WITH_SIZE(sibs, factorize_exchangeable(size, observed_mask, correlation, cell, y,
                                                   &product, factor))
        observed_mask += sibs, y += sibs, cell += count_triangle_cells(sibs);
    }
    factor->log_det += log(product);
}

HESS_INLINE void solve_forward_batch(int size, const Lanes *restrict cell,
                                     const float *restrict column, Lanes *restrict y,
                                     Lanes *restrict total)
{
    for (int i = 0; i < size; i++)
        y[i] = LOAD_AS_DOUBLES(column + LANES * i);
#pragma GCC unroll 8
    for (int k = 0; k < size; cell += size - k, k++) {
        const Lanes solved = y[k];
        for (int i = 1; i < size - k; i++)
            y[k + i] -= cell[i] * solved;
        y[k] = solved * cell[0];
        *total += solved * y[k];
    }
}

HESS_KERNEL double family_solve_forward(const BlockStructure *blocks, const double *lower,
                                        const float *column, double *half_solved)
{
    const Lanes *cell = (const Lanes *)lower;
    Lanes *y = (Lanes *)half_solved, total = {0};
    for (int batch = 0; batch < blocks->n_batches; batch++) {
        const int sibs = blocks->sizes[batch];
        WITH_SIZE(sibs, solve_forward_batch(size, cell, column, y, &total))
        cell += count_triangle_cells(sibs), column += LANES * sibs, y += sibs;
    }
    return LANE_SUM(total);
}

HESS_INLINE void solve_backward_batch(int size, const Lanes *restrict cell, Lanes *restrict y)
{
    cell += count_triangle_cells(size);
#pragma GCC unroll 8
    for (int length = 1; length <= size; length++) {
        Lanes *x = y + size - length, sum = x[0];
        cell -= length;
        for (int i = length - 1; i > 0; i--)
            sum -= cell[i] * x[i];
        x[0] = sum;
    }
}

HESS_KERNEL void family_solve_backward(const BlockStructure *blocks, const double *lower,
                                       double *half_solved, double step, double *precision_residual,
                                       float *residual_float)
{
    const Lanes *cell = (const Lanes *)lower;
    Lanes *y = (Lanes *)half_solved;
    for (int batch = 0; batch < blocks->n_batches; batch++) {
        const int sibs = blocks->sizes[batch];
        WITH_SIZE(sibs, solve_backward_batch(size, cell, y))
        cell += count_triangle_cells(sibs), y += sibs;
    }
#pragma omp simd
    for (int i = 0; i < blocks->slots; i++)
        residual_float[i] = (float)(precision_residual[i] += step * half_solved[i]);
}

HESS_KERNEL double family_compute_dot(int slots, const float *column, const double *vector)
{
    double total = 0;
#pragma omp simd reduction(+ : total)
    for (int i = 0; i < slots; i++)
        total += column[i] * vector[i];
    return total;
}

HESS_KERNEL void family_add_scaled(int slots, const float *column, double step, double *vector)
{
#pragma omp simd
    for (int i = 0; i < slots; i++)
        vector[i] += step * column[i];
}

HESS_KERNEL double family_compute_masked_dot(int slots, const double *observed, const double *first,
                                             const double *second)
{
    double total = 0;
#pragma omp simd reduction(+ : total)
    for (int i = 0; i < slots; i++)
        total += observed[i] * first[i] * second[i];
    return total;
}

HESS_KERNEL double family_compute_pair_r2(const BlockStructure *blocks, const double *observed,
                                          const double *residual, double intercept, double slope,
                                          const float *sharing)
{
    const Lanes *observed_mask = (const Lanes *)observed, *r = (const Lanes *)residual;
    Lanes pairs = {0}, sum = {0}, squares = {0}, errors = {0};
    for (int batch = 0; batch < blocks->n_batches; batch++)
        for (int remaining = blocks->sizes[batch]; remaining > 0;
             sharing += LANES * remaining--, observed_mask++, r++)
            for (int i = 1; i < remaining; i++) {
                const Lanes pair_mask = observed_mask[0] * observed_mask[i],
                            product = pair_mask * r[0] * r[i];
                const Lanes fit = intercept + slope * LOAD_AS_DOUBLES(sharing + LANES * i);
                const Lanes error = product - pair_mask * fit;
                pairs += pair_mask, sum += product;
                squares += product * product, errors += error * error;
            }
    const double total = LANE_SUM(sum), n_pairs = LANE_SUM(pairs);
    return n_pairs > 1 ? 1 - LANE_SUM(errors) / (LANE_SUM(squares) - total * total / n_pairs) : 0;
}
