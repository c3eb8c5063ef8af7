/* log prod_i (1 - x v_i) for many x and one vector v, without visiting v each time.
 *
 * It equals -sum_m x^m S_m / m, where S_m = sum_i v_i^m. When some x v_i is too large for that
 * series to converge quickly, the elements above max(v) / 8 are multiplied out instead.
 */
#ifndef HESS_LOG_PRODUCT_H
#define HESS_LOG_PRODUCT_H

#define LOG_PRODUCT_TERMS 18

typedef struct {
    double sum, maximum;
    double all[LOG_PRODUCT_TERMS], small[LOG_PRODUCT_TERMS]; /* S_m / m, for v / largest */
    int n_large;
    double *large; /* the caller's buffer, as long as v */
} LogProductTable;

void build_log_product_table(LogProductTable *table, const double *v, int count);

/* -INFINITY if some x v_i >= 1. */
double compute_log_product(const LogProductTable *table, double x);

#endif
