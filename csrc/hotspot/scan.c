#include "hotspot/scan.h"

#include "common/simd.h"

/* Four vectors at a time hide the latency of the substitution. */
#define WIDTH 8
#define VECTORS (SCAN_LANES / WIDTH)
#define EACH_VECTOR _Pragma("GCC unroll 4") for (int v = 0; v < VECTORS; v++)

/* Below this squared residual norm, a predictor's weight would be rounding noise. */
#define MIN_RESIDUAL_NORM2 1e-5f
#define EXCLUDED -1e30f

/* Macros, because Clang rejects a vector as an argument or result of a call from an AVX clone. */
#define BROADCAST(x) ((FloatVector){x, x, x, x, x, x, x, x})
#define SUM_LANES(x) \
    ((((x)[0] + (x)[4]) + ((x)[2] + (x)[6])) + (((x)[1] + (x)[5]) + ((x)[3] + (x)[7])))
#define SELECT_LANES(mask, if_true, if_false) \
    ((FloatVector)(((mask) & (IntVector)(if_true)) | (~(mask) & (IntVector)(if_false))))
#define MAXIMUM(a, b) SELECT_LANES((a) > (b), a, b)

/* In place, for the same reason. */
HESS_INLINE void approximate_log2(FloatVector *x)
{
    IntVector bits = (IntVector)*x - 0x3f3504f3;
    FloatVector mantissa = (FloatVector)((bits & 0x007fffff) + 0x3f3504f3);
    FloatVector s = (mantissa - 1) / (mantissa + 1), s2 = s * s;
    FloatVector exponent = __builtin_convertvector(bits >> 23, FloatVector);
    *x = exponent + s * (2.88539008f + s2 * (0.96147f + s2 * 0.59898f));
}

/* For x <= 0. The floor keeps products with the prior odds clear of subnormal numbers. */
HESS_INLINE void approximate_exp2(FloatVector *x)
{
    FloatVector floored = MAXIMUM(*x, BROADCAST(-60));
    FloatVector shifted = floored + 0x1.8p23f, f = floored - (shifted - 0x1.8p23f);
    FloatVector power = (FloatVector)(((IntVector)shifted - (0x4b400000 - 127)) << 23);
    *x = power * (1 + f * (0.69312f + f * (0.24225f + f * 0.05592f)));
}

/* One row of a forward substitution, for SCAN_LANES right-hand sides. */
HESS_INLINE void substitute_row(const float *row, int i, const float *products,
                                FloatVector *solved, FloatVector squares[VECTORS])
{
    FloatVector value[VECTORS];
    EACH_VECTOR value[v] = ((const FloatVector *)products)[v];
    for (int l = 0; l < i; l++, solved += VECTORS)
        EACH_VECTOR value[v] -= row[l] * solved[v];
    EACH_VECTOR {
        solved[v] = value[v] *= row[i];
        squares[v] += value[v] * value[v];
    }
}

HESS_KERNEL double compute_scan_weights(const ScanInput *input, int count, float *weights,
                                        float *sums, double *log_shift)
{
    const ScanInput scan = *input;
    FloatVector *solved = (FloatVector *)scan.scratch;
    FloatVector lane_maxima = BROADCAST(0);

    for (int start = 0; start < count; start += SCAN_LANES) {
        const FloatVector *rho = (const FloatVector *)(scan.rho + start);
        FloatVector spanned[VECTORS], explained[VECTORS], *gains = (FloatVector *)(weights + start);
        EACH_VECTOR spanned[v] = explained[v] = BROADCAST(0);
        const float *row = scan.triangle;
        int i = 0;
        for (; i < scan.size; row += ++i)
            substitute_row(row, i, scan.products[i] + start, solved, spanned);
        for (; i < scan.size + scan.n_conditions; row += ++i)
            substitute_row(row, i, scan.products[i] + start, solved, explained);
        EACH_VECTOR {
            FloatVector residual_norm2 = 1 - spanned[v];
            FloatVector ratio = 1 - scan.shrinkage * explained[v] / residual_norm2;
            ratio = MAXIMUM(ratio, BROADCAST(1e-7f));
            approximate_log2(&ratio);
            FloatVector gain = -scan.half_nu * ratio;
            IntVector is_eligible = (residual_norm2 > MIN_RESIDUAL_NORM2) & (rho[v] > 0);
            gains[v] = gain = SELECT_LANES(is_eligible, gain, BROADCAST(EXCLUDED));
            lane_maxima = MAXIMUM(lane_maxima, gain);
        }
    }
    float max_gain = 0;
    for (int lane = 0; lane < WIDTH; lane++)
        max_gain = lane_maxima[lane] > max_gain ? lane_maxima[lane] : max_gain;

    double total = 0;
    for (int start = 0; start < count; start += SCAN_LANES) {
        const FloatVector *rho = (const FloatVector *)(scan.rho + start);
        FloatVector sum = BROADCAST(0), *chunk = (FloatVector *)(weights + start);
        EACH_VECTOR {
            FloatVector prior = scan.omega * rho[v], odds = prior * (1 + prior * (1 + prior));
            FloatVector weight = chunk[v] - max_gain;
            approximate_exp2(&weight);
            weight *= odds;
            sum += chunk[v] = SELECT_LANES(chunk[v] > EXCLUDED, weight, BROADCAST(0));
        }
        total += sums[start / SCAN_LANES] = SUM_LANES(sum);
    }
    *log_shift = max_gain * 0.6931471805599453;
    return total;
}

int search_scan_weights(const float *weights, const float *sums, int count, double target)
{
    int start = 0;
    while (start + SCAN_LANES < count && target >= sums[start / SCAN_LANES]) {
        target -= sums[start / SCAN_LANES];
        start += SCAN_LANES;
    }
    int index = start;
    while (index + 1 < start + SCAN_LANES && target >= weights[index])
        target -= weights[index++];
    return index;
}

HESS_KERNEL int find_predictor_index(const int *ids, int count, int predictor)
{
    int found = 0;
    for (int i = 0; i < count; i++)
        found |= ids[i] == predictor ? i + 1 : 0;
    return found - 1;
}

HESS_KERNEL void compute_scan_products(const float *X, int n, const int *ids, int count,
                                       const float *vector, float *out)
{
    for (int first = 0; first < count; first += VECTORS) {
        const FloatVector *rows[VECTORS];
        FloatVector sums[VECTORS];
        EACH_VECTOR {
            rows[v] = (const FloatVector *)(X + (size_t)ids[first + v] * n);
            sums[v] = BROADCAST(0);
        }
        for (int i = 0; i < n / WIDTH; i++)
            EACH_VECTOR sums[v] += rows[v][i] * ((const FloatVector *)vector)[i];
        EACH_VECTOR out[first + v] = SUM_LANES(sums[v]);
    }
}
