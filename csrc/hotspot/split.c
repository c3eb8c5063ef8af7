#include "hotspot/split.h"

#include "common/simd.h"

HESS_KERNEL void accumulate_split_log_odds(double omega, double own_weight,
                                           const double *restrict own, double other_weight,
                                           const double *restrict other, int64_t *restrict sums)
{
    /* Adding this leaves the fixed-point value in the low bits, which AVX2 cannot convert to. */
    const double rounding_offset = 0x1.8p52 / FIXED_POINT_SCALE;
    int64_t offset_bits;
    memcpy(&offset_bits, &rounding_offset, sizeof offset_bits);
#pragma omp simd
    for (int t = 0; t < SPLIT_POINTS; t++) {
        double a = omega * own[t], b = omega * other[t];
        double odds = (own_weight * a * (1 - b) + other_weight * b * (1 - a)) / ((1 - a) * (1 - b));
        /* Impossible splits give arbitrary values here; their prior weight is already zero. */
        double shifted = hess_log(odds > 1e-300 ? odds : 1e-300) + rounding_offset;
        int64_t bits;
        memcpy(&bits, &shifted, sizeof bits);
        sums[t] += bits - offset_bits;
    }
}
