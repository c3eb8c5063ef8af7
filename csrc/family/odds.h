/* Inclusion odds, many cells at a time. Cis flags are bits, lowest first. */
#ifndef HESS_FAMILY_ODDS_H
#define HESS_FAMILY_ODDS_H

enum { FAMILY_TILE = 16 };

/* What the inclusion odds of one trait's SNPs depend on. Arrays are padded to whole tiles.
 * A SNP's precision g' R^-1 g / chi is approximated from its sums of squares within and between
 * sibships, which spares a triangular solve. */
typedef struct {
    const float *tiles; /* (tiles, slots, FAMILY_TILE) dosages */
    const double *within, *between, *snp_size, *snp_rate;
    const unsigned char *cis;
    int slots;
    double within_weight, between_weight, residual_precision, slab_precision;
    double size, cis_size, rate, cis_rate; /* the terms of alpha and eta that SNPs share */
} ScanContext;

/* The approximate odds of one SNP, given its score g' R^-1 r / chi. */
double family_approximate_odds(const ScanContext *scan, int snp, double score);

/* The same for the SNPs of one tile, all taken to be out of the model;
 * precision_residual = R^-1 r. */
void family_approximate_tile_odds(const ScanContext *scan, int tile,
                                  const float *precision_residual, double *odds);

/* The sum of log(1 + odds[i] * (cis[i] ? cis_factor : factor)); `count` is a multiple of 8.
 * Infinite where the odds are so large, 1e18 or so, that their product overflows. */
double family_sum_log_normalisers(int count, const double *odds, const unsigned char *cis,
                                  double factor, double cis_factor);

#endif
