#include "mixture/components.h"

#include <math.h>
#include <stddef.h>

#include "common/simd.h"

#define MEAN_FRACTION 0.8
#define NEGLIGIBLE_EXPONENT -1e300

static const double HETEROGENEITY[PATTERN_SINGLE + 1] = {0, 0, 0.15, 1, 0.15, 0};

HESS_INLINE double get_heterogeneity(int pattern)
{
    return HETEROGENEITY[pattern < PATTERN_SINGLE ? pattern : PATTERN_SINGLE];
}

HESS_INLINE int list_active_conditions(EffectPrior *prior, int pattern, uint64_t subset)
{
    int count = 0;
    if (pattern >= PATTERN_SINGLE)
        prior->active[count++] = pattern - PATTERN_SINGLE;
    else
        for (int c = 0; c < prior->r; c++)
            if (pattern != PATTERN_SUBSET || subset >> c & 1)
                prior->active[count++] = c;
    return count;
}

ComponentFactor factor_component(EffectPrior *prior, Component component)
{
    int count = list_active_conditions(prior, component.pattern, component.subset);
    double h = get_heterogeneity(component.pattern);
    double variance = prior->scales[component.lane % SCALE_COUNT] / sqrt(count);
    double shift = sqrt(MEAN_FRACTION / (1 - MEAN_FRACTION));
    return (ComponentFactor){
        .active_count = count,
        .dimension = h > 0 ? 1 + count : 1,
        .shared_sd = sqrt((1 - MEAN_FRACTION) * (1 - h) * variance),
        .own_sd = sqrt(h * variance),
        .shift = component.lane < SCALE_COUNT ? shift : -shift,
        .direction = component.pattern == PATTERN_EQUAL_RAW ? prior->raw_direction : NULL,
    };
}

/* The log-likelihood of t, at each scale: constant + score t - information t^2 / 2 */
typedef struct {
    DoubleVector constant, score, information;
} SharedLikelihood;

/* Integrate e out through I + variance * information = L D L', for all scales at once. */
HESS_INLINE void integrate_heterogeneity(EffectPrior *prior, int count, const double *scores,
                                         const double *information, const DoubleVector *variance,
                                         SharedLikelihood *likelihood)
{
    int r = prior->r;
    const int *active = prior->active;
    DoubleVector *inverse_diagonal = (DoubleVector *)prior->scratch;
    DoubleVector *solved_scores = inverse_diagonal + count, *solved_sums = solved_scores + count;
    DoubleVector *row = solved_sums + count, *lower = row + count;
    DoubleVector determinant = {1, 1, 1, 1}, zero = {0};
    for (int a = 0; a < count; a++) {
        const double *entries = information + active[a] * r;
        double sum = 0;
        for (int b = 0; b < count; b++)
            sum += entries[active[b]];
        DoubleVector diagonal = 1 + *variance * entries[active[a]];
        DoubleVector score = zero + scores[active[a]], total = zero + sum;
        DoubleVector *own_lower = lower + a * (a - 1) / 2;
        for (int b = 0; b < a; b++) {
            const DoubleVector *other_lower = lower + b * (b - 1) / 2;
            DoubleVector entry = *variance * entries[active[b]], odd = zero;
            int k = 0;
            for (; k + 2 <= b; k += 2) {
                entry -= row[k] * other_lower[k];
                odd += row[k + 1] * other_lower[k + 1];
            }
            if (k < b)
                entry -= row[k] * other_lower[k];
            row[b] = entry - odd;
            own_lower[b] = row[b] * inverse_diagonal[b];
            diagonal -= own_lower[b] * row[b];
            score -= own_lower[b] * solved_scores[b];
            total -= own_lower[b] * solved_sums[b];
        }
        inverse_diagonal[a] = 1 / diagonal;
        solved_scores[a] = score;
        solved_sums[a] = total;
        DoubleVector weight = *variance * inverse_diagonal[a];
        likelihood->constant += 0.5 * weight * score * score;
        likelihood->score += scores[active[a]] - weight * total * score;
        likelihood->information += sum - weight * total * total;
        determinant *= diagonal;
        if (a % 16 == 15 || a == count - 1) { /* before the product can overflow */
            double logs[SCALE_COUNT];
            for (int s = 0; s < SCALE_COUNT; s++)
                logs[s] = hess_log(determinant[s]);
            likelihood->constant -= 0.5 * *(DoubleVector *)logs;
            determinant = zero + 1;
        }
    }
}

HESS_INLINE void project_on_direction(const EffectPrior *prior, int count, const float *direction,
                                      const double *scores, const double *information,
                                      SharedLikelihood *likelihood)
{
    double score = 0, total = 0;
    for (int a = 0; a < count; a++) {
        int c = prior->active[a];
        double sum = 0, coefficient = direction ? direction[c] : 1;
        for (int b = 0; b < count; b++)
            sum += information[c * prior->r + prior->active[b]] * (direction ? direction[b] : 1);
        score += coefficient * scores[c];
        total += coefficient * sum;
    }
    likelihood->score += score;
    likelihood->information += total;
}

HESS_KERNEL double weigh_components(EffectPrior *prior, const double *scores,
                                    const double *information, const double *prior_weights,
                                    uint64_t subset, double subset_weight, double *restrict weights,
                                    double *weight_sum)
{
    int r = prior->r, *patterns = prior->active + r, pattern_count = 0;
    double *restrict exponents = prior->scratch + (r + 8) * r * SCALE_COUNT, largest = NEGLIGIBLE_EXPONENT;
    const double *scale_weights = prior_weights + prior->pattern_count;
    DoubleVector scales = *(DoubleVector *)prior->scales, zero = {0};
    for (int pattern = 0; pattern < prior->pattern_count; pattern++) {
        double *exponent = exponents + pattern * LANE_COUNT, *weight = weights + pattern * LANE_COUNT;
        double pattern_weight = prior_weights[pattern] * (pattern == PATTERN_SUBSET ? subset_weight : 1);
        int condition = pattern - PATTERN_SINGLE;
        /* An effect that the response has no data for would be found with its prior probability. */
        if (pattern_weight == 0 || (condition >= 0 && information[condition * (r + 1)] == 0)) {
            memset(weight, 0, LANE_COUNT * sizeof(double));
            continue;
        }
        patterns[pattern_count++] = pattern;
        int active_count = list_active_conditions(prior, pattern, subset);
        double h = get_heterogeneity(pattern);
        DoubleVector variance = scales / sqrt(active_count), own_variance = h * variance;
        SharedLikelihood t = {zero, zero, zero};
        if (h > 0)
            integrate_heterogeneity(prior, active_count, scores, information, &own_variance, &t);
        else
            project_on_direction(prior, active_count,
                                 pattern == PATTERN_EQUAL_RAW ? prior->raw_direction : NULL, scores,
                                 information, &t);
        double constant[SCALE_COUNT], score[SCALE_COUNT], curvature[SCALE_COUNT], shared[SCALE_COUNT];
        *(DoubleVector *)constant = t.constant, *(DoubleVector *)score = t.score;
        *(DoubleVector *)curvature = t.information, *(DoubleVector *)shared = (1 - h) * variance;
#pragma omp simd
        for (int s = 0; s < SCALE_COUNT; s++) {
            double squared_mean = MEAN_FRACTION * shared[s], spread = shared[s] - squared_mean;
            double shrinkage = 1 / (1 + curvature[s] * spread);
            double even = 0.5 * shrinkage * (spread * score[s] * score[s] - curvature[s] * squared_mean);
            double odd = shrinkage * sqrt(squared_mean) * score[s];
            even += scale_weights[s] > 0 ? constant[s] : NEGLIGIBLE_EXPONENT;
            exponent[s] = even + odd;
            exponent[SCALE_COUNT + s] = even - odd;
            weight[s] = weight[SCALE_COUNT + s] = 0.5 * pattern_weight * scale_weights[s] * sqrt(shrinkage);
        }
        for (int lane = 0; lane < LANE_COUNT; lane++)
            largest = exponent[lane] > largest ? exponent[lane] : largest;
    }
    double sums[LANE_COUNT] = {0}, total = 0;
    for (int index = 0; index < pattern_count; index++) {
        int offset = patterns[index] * LANE_COUNT;
#pragma omp simd
        for (int lane = 0; lane < LANE_COUNT; lane++) {
            double exponent = exponents[offset + lane] - largest;
            weights[offset + lane] *= hess_exp(exponent < -300 ? -300 : exponent); /* never subnormal */
            sums[lane] += weights[offset + lane];
        }
    }
    for (int lane = 0; lane < LANE_COUNT; lane++)
        total += sums[lane];
    *weight_sum = total;
    return largest + log(total);
}
