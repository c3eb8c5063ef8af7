#include "common/vectors.h"

#include "common/simd.h"

HESS_KERNEL void compute_dot_products(const double *rows, int n_rows, int n, const double *x,
                                      double *out)
{
    const DoubleVector *b = (const DoubleVector *)x;
    for (int row = 0; row < n_rows; row++, rows += n) {
        const DoubleVector *a = (const DoubleVector *)rows;
        DoubleVector even = {0}, odd = {0};
        for (int i = 0; i < n / 4; i += 2) {
            even += a[i] * b[i];
            odd += a[i + 1] * b[i + 1];
        }
        even += odd;
        out[row] = (even[0] + even[2]) + (even[1] + even[3]);
    }
}

HESS_KERNEL void subtract_scaled_rows(const double *restrict rows, int n_rows, int n,
                                      const double *restrict coefficients, double *restrict x)
{
    for (int row = 0; row < n_rows; row++, rows += n)
        for (int i = 0; i < n; i++)
            x[i] -= coefficients[row] * rows[i];
}
