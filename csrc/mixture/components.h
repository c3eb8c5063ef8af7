/* The mixture prior of a signal's effects, and the Bayes factor of each of its components.
 *
 * A component is a pattern, a scale and a sign. On the m conditions where the pattern is active,
 * the effects are t v + e with the total variance S = scale / sqrt(m):
 *
 *     t ~ N(sign sqrt(MEAN_FRACTION (1 - h) S), (1 - MEAN_FRACTION) (1 - h) S),   e ~ N(0, h S I)
 *
 * where v is the pattern's direction and h its heterogeneity. The mean keeps t away from zero:
 * a prior with its mode at zero counts effects that are not there, and understates the FDR.
 */
#ifndef HESS_COMPONENTS_H
#define HESS_COMPONENTS_H

#include <stdint.h>

/* Pattern PATTERN_SINGLE + c acts in condition c alone. */
enum { PATTERN_EQUAL, PATTERN_EQUAL_RAW, PATTERN_CORRELATED, PATTERN_INDEPENDENT, PATTERN_SUBSET,
       PATTERN_SINGLE };
/* A lane is a scale and a sign: lane % SCALE_COUNT, and negative from SCALE_COUNT up. */
enum { SCALE_COUNT = 4, LANE_COUNT = 2 * SCALE_COUNT, MAX_SUBSET_CONDITIONS = 64 };

typedef struct {
    int16_t pattern, lane;
    uint64_t subset; /* bit c is set if PATTERN_SUBSET is active in condition c */
} Component;

typedef struct {
    int r, pattern_count;
    double scales[SCALE_COUNT];
    const float *raw_direction; /* r: v of PATTERN_EQUAL_RAW, for the current response */
    double *scratch;            /* (r + 8) r SCALE_COUNT + pattern_count LANE_COUNT doubles */
    int *active;                /* r + pattern_count; starts with one component's active conditions */
} EffectPrior;

/* effects[active[a]] = shared_sd direction[a] z[0] + own_sd z[1 + a], z ~ N((shift, 0, ...), I) */
typedef struct {
    int active_count, dimension; /* dimension is 1 if own_sd is 0 */
    double shared_sd, own_sd, shift;
    const float *direction; /* NULL for all ones */
} ComponentFactor;

/* Also sets prior->active. */
ComponentFactor factor_component(EffectPrior *prior, Component component);

/* Given the log-likelihood scores' b - b' information b / 2, set `weights` (patterns, lanes) to
 * `weight_sum` times the components' posterior, and return the log of their mean Bayes factor.
 * `prior_weights` holds those of the patterns, then those of the scales. `subset` stands in for
 * all subsets, with the importance weight `subset_weight`. */
double weigh_components(EffectPrior *prior, const double *scores, const double *information,
                        const double *prior_weights, uint64_t subset, double subset_weight,
                        double *weights, double *weight_sum);

#endif
