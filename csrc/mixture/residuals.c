#include "mixture/residuals.h"

#include <math.h>

#include "mixture/sample_vectors.h"

/* Solve C_i G_i = L' on the observed conditions, where C_i C_i' = I + L' L, for all samples at
 * once. Row k of every C_i follows from rows 0 to k - 1 of G_i. */
HESS_INLINE void factor_precisions(Residuals *residuals, const float *loadings)
{
    int n = residuals->n, r = residuals->r, rank = residuals->rank;
    float *restrict entry = residuals->scratch, *restrict diagonal = entry + n;
    for (int k = 0; k < rank; k++) {
        const float *loading = loadings + k * r;
        for (int i = 0; i < n; i++)
            diagonal[i] = 1;
        for (int c = 0; c < r; c++) {
            float *restrict G = residuals->G + (c * rank + k) * n;
            const float *restrict mask = residuals->mask + c * n;
            for (int i = 0; i < n; i++) {
                G[i] = mask[i] * loading[c];
                diagonal[i] += G[i] * loading[c];
            }
        }
        for (int earlier = 0; earlier < k; earlier++) {
            memset(entry, 0, n * sizeof(float));
            for (int c = 0; c < r; c++)
                add_scaled(entry, residuals->G + (c * rank + earlier) * n, loading[c], n);
            for (int i = 0; i < n; i++)
                diagonal[i] -= entry[i] * entry[i];
            for (int c = 0; c < r; c++) {
                float *G = residuals->G + c * rank * n;
                for (int i = 0; i < n; i += 8)
                    *(FloatVector *)(G + k * n + i) -= LANES(entry + i) * LANES(G + earlier * n + i);
            }
        }
        for (int i = 0; i < n; i++)
            diagonal[i] = 1 / sqrtf(diagonal[i]);
        for (int c = 0; c < r; c++) {
            float *G = residuals->G + (c * rank + k) * n;
            multiply_elements(G, G, diagonal, n);
        }
    }
}

HESS_KERNEL void load_residuals(Residuals *residuals, const float *restrict Y, const float *loadings,
                                int rank)
{
    float *restrict mask = residuals->mask, *restrict values = residuals->values;
    int cell_count = residuals->r * residuals->n;
    for (int cell = 0; cell < cell_count; cell++) {
        int is_observed = Y[cell] == Y[cell];
        mask[cell] = is_observed ? 1.0f : 0.0f;
        values[cell] = is_observed ? Y[cell] : 0.0f;
    }
    residuals->rank = rank;
    factor_precisions(residuals, loadings);
    int sample = 0, n = residuals->n;
    while (sample < n && mask[sample] == 0)
        sample++;
    int is_common = sample < n && !memcmp(mask, mask + n, (cell_count - n) * sizeof(float));
    residuals->common_sample = is_common ? sample : -1;
}

HESS_KERNEL void add_effects(Residuals *residuals, const float *const *column, const float *effects,
                             float sign)
{
    int n = residuals->n;
    for (int c = 0; c < residuals->r; c++) {
        float *values = residuals->values + c * n, effect = sign * effects[c];
        const float *mask = residuals->mask + c * n, *x = column[c];
        if (effect != 0)
            for (int i = 0; i < n; i += 8)
                *(FloatVector *)(values + i) += effect * LANES(mask + i) * LANES(x + i);
    }
}

HESS_KERNEL void weight_residuals(Residuals *residuals)
{
    int n = residuals->n, r = residuals->r, rank = residuals->rank;
    float *factors = residuals->scratch;
    memset(factors, 0, rank * n * sizeof(float));
    for (int c = 0; c < r; c++) {
        float multiplier = residuals->multipliers[c];
        const float *values = residuals->values + c * n, *G = residuals->G + c * rank * n;
        for (int k = 0; k < rank; k++)
            for (int i = 0; i < n; i += 8)
                *(FloatVector *)(factors + k * n + i) += multiplier * LANES(values + i) * LANES(G + k * n + i);
    }
    for (int c = 0; c < r; c++) {
        float multiplier = residuals->multipliers[c], *weighted = residuals->weighted + c * n;
        const float *values = residuals->values + c * n, *G = residuals->G + c * rank * n;
        for (int i = 0; i < n; i += 8) {
            FloatVector lanes = multiplier * LANES(values + i);
            for (int k = 0; k < rank; k++)
                lanes -= LANES(G + k * n + i) * LANES(factors + k * n + i);
            *(FloatVector *)(weighted + i) = multiplier * lanes;
        }
    }
}

HESS_KERNEL void compute_scores(const Residuals *residuals, const float *const *column, double *out)
{
    for (int c = 0; c < residuals->r; c++)
        out[c] = compute_product(column[c], residuals->weighted + c * residuals->n, residuals->n);
}

/* sums (r, r) = the products over samples and factors of G[c] first[c] and G[d] second[d], for a
 * tile of TILE x TILE conditions at a time. The products with G never leave the registers. */
enum { TILE = 3 };

HESS_INLINE void multiply_tile(const Residuals *residuals, const float *const *first,
                               const float *const *second, int row, int column, int is_diagonal,
                               double *sums)
{
    int n = residuals->n, r = residuals->r, rank = residuals->rank, rows[TILE], columns[TILE];
    FloatVector tile[TILE][TILE] = {0};
    for (int a = 0; a < TILE; a++) { /* a partial tile repeats the last condition */
        rows[a] = row + a < r ? row + a : r - 1;
        columns[a] = column + a < r ? column + a : r - 1;
    }
    for (int k = 0; k < rank; k++) {
        const float *G = residuals->G + k * n;
        for (int i = 0; i < n; i += 8) {
            FloatVector left[TILE];
            for (int a = 0; a < TILE; a++)
                left[a] = LANES(G + rows[a] * rank * n + i) * LANES(first[rows[a]] + i);
            for (int b = 0; b < TILE; b++) {
                FloatVector right = left[b];
                if (!is_diagonal)
                    right = LANES(G + columns[b] * rank * n + i) * LANES(second[columns[b]] + i);
                for (int a = is_diagonal ? b : 0; a < TILE; a++)
                    tile[a][b] += left[a] * right;
            }
        }
    }
    for (int b = 0; b < TILE; b++)
        for (int a = is_diagonal ? b : 0; a < TILE; a++)
            sums[rows[a] * r + columns[b]] = SUM_LANES(tile[a][b]);
}

HESS_INLINE int is_same_in_all_conditions(const float *const *column, int r)
{
    for (int c = 1; c < r; c++)
        if (column[c] != column[0])
            return 0;
    return 1;
}

/* Every sample has the same precision, so one product of the predictors scales it. */
HESS_INLINE void compute_common_information(const Residuals *residuals, const float *first,
                                            const float *second, double *out)
{
    int n = residuals->n, r = residuals->r, rank = residuals->rank;
    const float *G = residuals->G + residuals->common_sample;
    const double *multipliers = residuals->multipliers;
    double product = compute_masked_product(residuals->mask, first, second, n);
    for (int c = 0; c < r; c++)
        for (int other = 0; other <= c; other++) {
            double precision = c == other;
            for (int k = 0; k < rank; k++)
                precision -= (double)G[(c * rank + k) * n] * G[(other * rank + k) * n];
            out[c * r + other] = out[other * r + c] = product * precision * multipliers[c] * multipliers[other];
        }
}

HESS_KERNEL void compute_information(const Residuals *residuals, const float *const *first,
                                     const float *const *second, double *out)
{
    int n = residuals->n, r = residuals->r;
    int is_symmetric = first == second;
    const double *multipliers = residuals->multipliers;
    if (residuals->common_sample >= 0 && is_same_in_all_conditions(first, r)
        && is_same_in_all_conditions(second, r)) {
        compute_common_information(residuals, first[0], second[0], out);
        return;
    }
    for (int row = 0; row < r; row += TILE)
        for (int column = 0; column < (is_symmetric ? row + 1 : r); column += TILE)
            if (is_symmetric && column == row)
                multiply_tile(residuals, first, first, row, row, 1, out);
            else
                multiply_tile(residuals, first, second, row, column, 0, out);
    for (int c = 0; c < r; c++) {
        out[c * r + c] -= compute_masked_product(residuals->mask + c * n, first[c], second[c], n);
        for (int other = 0; other < (is_symmetric ? c + 1 : r); other++) {
            out[c * r + other] *= -multipliers[c] * multipliers[other];
            if (is_symmetric)
                out[other * r + c] = out[c * r + other];
        }
    }
}

HESS_KERNEL double compute_r2(const float *first, const float *second, int n)
{
    double product = compute_product(first, second, n);
    return product * product / ((double)compute_product(first, first, n) * compute_product(second, second, n) + 1e-30);
}

HESS_KERNEL float compute_inner_product(const float *first, const float *second, int n)
{
    return compute_product(first, second, n);
}
