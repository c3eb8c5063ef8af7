#include "hotspot/log_product.h"

#include <math.h>

#include "common/simd.h"

#define SERIES_LIMIT 0.125
#define NEGLIGIBLE 1e-9 /* its square is below rounding error */

HESS_INLINE void add_power_sums(const double *v, int count, double *sums)
{
    double lanes[LOG_PRODUCT_TERMS][8] = {{0}};
    for (int start = 0; start < count; start += 8) {
        double base[8] = {0}, power[8];
        for (int lane = 0; lane < 8; lane++)
            power[lane] = base[lane] = start + lane < count ? v[start + lane] : 0;
        for (int m = 0; m < LOG_PRODUCT_TERMS; m++)
#pragma omp simd
            for (int lane = 0; lane < 8; lane++) {
                lanes[m][lane] += power[lane];
                power[lane] *= base[lane];
            }
    }
    for (int m = 0; m < LOG_PRODUCT_TERMS; m++)
        for (int lane = 0; lane < 8; lane++)
            sums[m] += lanes[m][lane] / (m + 1);
}

HESS_KERNEL void build_log_product_table(LogProductTable *table, const double *v, int count)
{
    double sum = 0, maximum = 1e-300;
#pragma omp simd reduction(+ : sum) reduction(max : maximum)
    for (int i = 0; i < count; i++) {
        sum += v[i];
        maximum = v[i] > maximum ? v[i] : maximum;
    }
    table->sum = sum;
    table->maximum = maximum;

    /* Large elements fill the buffer from the front, small ones from the back. */
    double *buffer = table->large, scale = 1 / maximum, negligible_sum = 0;
    int n_large = 0, first_small = count;
    for (int i = 0; i < count; i++) {
        double value = v[i] * scale;
        buffer[n_large] = buffer[first_small - 1] = value;
        n_large += value > SERIES_LIMIT;
        first_small -= (value <= SERIES_LIMIT) & (value > NEGLIGIBLE);
        negligible_sum += value > NEGLIGIBLE ? 0 : value;
    }
    table->n_large = n_large;
    memset(table->small, 0, sizeof table->small);
    table->small[0] = negligible_sum;
    add_power_sums(buffer + first_small, count - first_small, table->small);
    memcpy(table->all, table->small, sizeof table->all);
    add_power_sums(buffer, n_large, table->all);
}

HESS_INLINE double evaluate_series(const double *coefficients, double x)
{
    int terms = x < 1e-8 ? 2 : x < 2e-3 ? 6 : LOG_PRODUCT_TERMS;
    double sum = 0;
    while (terms--)
        sum = (sum + coefficients[terms]) * x;
    return -sum;
}

HESS_KERNEL double compute_log_product(const LogProductTable *table, double x)
{
    x *= table->maximum;
    if (x <= SERIES_LIMIT)
        return evaluate_series(table->all, x);
    if (x >= 1)
        return -INFINITY;
    double result = evaluate_series(table->small, x), product = 1;
    for (int i = 0; i < table->n_large; i++) {
        product *= 1 - x * table->large[i];
        if (product < 1e-200) {
            result += log(product);
            product = 1;
        }
    }
    return result + log(product);
}
