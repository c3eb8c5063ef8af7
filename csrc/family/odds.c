#include "family/odds.h"

#include <math.h>

#include "family/lanes.h"

_Static_assert(sizeof(FloatVector) == FAMILY_TILE / 2 * sizeof(float), "a tile is two vectors");

enum { BYTES_PER_LOG = 16 };

/* Each pattern of four bits as lanes of 0 and 1. */
#define BITS(n) {n & 1, n >> 1 & 1, n >> 2 & 1, n >> 3}
static const Lanes BIT_MASKS[16] = {BITS(0), BITS(1), BITS(2),  BITS(3),  BITS(4),  BITS(5),
                                BITS(6), BITS(7), BITS(8),  BITS(9),  BITS(10), BITS(11),
                                BITS(12), BITS(13), BITS(14), BITS(15)};

HESS_INLINE double approximate_odds(const ScanContext *s, int snp, double cis, double score)
{
    double mean = s->size + s->snp_size[snp] + cis * s->cis_size;
    double log_prior = s->rate + s->snp_rate[snp] + cis * s->cis_rate;
    double variance = 1 / (s->within_weight * s->within[snp] + s->between_weight * s->between[snp]
                           + s->slab_precision);
    double prior_score = mean * s->slab_precision;
    double exponent =
        log_prior
        + 0.5 * ((score + prior_score) * (score + prior_score) * variance - mean * prior_score);
    return hess_exp(exponent) * sqrt(variance * s->slab_precision);
}

double family_approximate_odds(const ScanContext *scan, int snp, double score)
{
    return approximate_odds(scan, snp, scan->cis[snp / 8] >> snp % 8 & 1, score);
}

HESS_KERNEL void family_approximate_tile_odds(const ScanContext *scan, int tile,
                                              const float *precision_residual,
                                              double *restrict odds)
{
    const ScanContext s = *scan;
    const FloatVector *dosages = (const FloatVector *)s.tiles + 2 * (size_t)tile * s.slots;
    FloatVector sums[2 * LANES] = {0};
    for (int i = 0; i < s.slots; i += LANES, dosages += 2 * LANES)
#pragma GCC unroll 8
        for (int k = 0; k < 2 * LANES; k++)
            sums[k] += dosages[k] * precision_residual[i + k / 2];
    float products[FAMILY_TILE];
    double cis[FAMILY_TILE];
    for (int k = 0; k < 2; k++) {
        ((FloatVector *)products)[k] = (sums[k] + sums[k + 2]) + (sums[k + 4] + sums[k + 6]);
        ((Lanes *)cis)[2 * k] = BIT_MASKS[s.cis[2 * tile + k] & 15];
        ((Lanes *)cis)[2 * k + 1] = BIT_MASKS[s.cis[2 * tile + k] >> 4];
    }
#pragma omp simd
    for (int i = 0; i < FAMILY_TILE; i++)
        odds[i] = approximate_odds(&s, tile * FAMILY_TILE + i, cis[i],
                                   products[i] * s.residual_precision);
}

HESS_KERNEL double family_sum_log_normalisers(int count, const double *odds,
                                              const unsigned char *cis, double factor,
                                              double cis_factor)
{
    const Lanes *lanes = (const Lanes *)odds;
    const double change = cis_factor - factor;
    double sum = 0;
    for (int first = 0, bytes = count / 8; first < bytes; first += BYTES_PER_LOG) {
        Lanes low = ONES, high = ONES;
        for (int i = first; i < bytes && i < first + BYTES_PER_LOG; i++) {
            low += low * (lanes[2 * i] * (factor + change * BIT_MASKS[cis[i] & 15]));
            high += high * (lanes[2 * i + 1] * (factor + change * BIT_MASKS[cis[i] >> 4]));
        }
        const double product = LANE_PRODUCT(low) * LANE_PRODUCT(high);
        if (isfinite(product))
            sum += log(product);
        else
            for (int lane = 0; lane < LANES; lane++)
                sum += log(low[lane]) + log(high[lane]);
    }
    return sum;
}
