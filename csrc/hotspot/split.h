/* One response's term in the split-merge move, at every candidate split of rho_i + rho_j. */
#ifndef HESS_SPLIT_H
#define HESS_SPLIT_H

#include <stdint.h>

#define SPLIT_POINTS 16

/* Sums over responses are integers in units of 1 / FIXED_POINT_SCALE, so order is irrelevant. */
#define FIXED_POINT_SCALE 0x1p30

/* sums[t] += log(own_weight * odds(omega own[t]) + other_weight * odds(omega other[t])) */
void accumulate_split_log_odds(double omega, double own_weight, const double *own,
                               double other_weight, const double *other, int64_t *sums);

#endif
