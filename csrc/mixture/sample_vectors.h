/* Inline single-precision operations on sample vectors, whose length n is a multiple of 8. */
#ifndef HESS_SAMPLE_VECTORS_H
#define HESS_SAMPLE_VECTORS_H

#include "common/simd.h"

#define LANES(pointer) (*(const FloatVector *)(pointer))
#define SUM_LANES(v) ((((v)[0] + (v)[4]) + ((v)[2] + (v)[6])) + (((v)[1] + (v)[5]) + ((v)[3] + (v)[7])))

HESS_INLINE float compute_product(const float *a, const float *b, int n)
{
    FloatVector s0 = {0}, s1 = {0}, s2 = {0}, s3 = {0};
    int i = 0;
    for (; i + 32 <= n; i += 32) {
        s0 += LANES(a + i) * LANES(b + i);
        s1 += LANES(a + i + 8) * LANES(b + i + 8);
        s2 += LANES(a + i + 16) * LANES(b + i + 16);
        s3 += LANES(a + i + 24) * LANES(b + i + 24);
    }
    for (; i < n; i += 8)
        s0 += LANES(a + i) * LANES(b + i);
    s0 = (s0 + s1) + (s2 + s3);
    return SUM_LANES(s0);
}

HESS_INLINE float compute_masked_product(const float *mask, const float *a, const float *b, int n)
{
    FloatVector even = {0}, odd = {0};
    int i = 0;
    for (; i + 16 <= n; i += 16) {
        even += LANES(mask + i) * LANES(a + i) * LANES(b + i);
        odd += LANES(mask + i + 8) * LANES(a + i + 8) * LANES(b + i + 8);
    }
    if (i < n)
        even += LANES(mask + i) * LANES(a + i) * LANES(b + i);
    even += odd;
    return SUM_LANES(even);
}

/* out[row] = rows[row] . x */
HESS_INLINE void compute_row_products(const float *rows, int row_count, int n, const float *x,
                                      float *out)
{
    int row = 0;
    for (; row + 4 <= row_count; row += 4, rows += 4 * n) {
        FloatVector s0 = {0}, s1 = {0}, s2 = {0}, s3 = {0};
        for (int i = 0; i < n; i += 8) {
            FloatVector lanes = LANES(x + i);
            s0 += lanes * LANES(rows + i);
            s1 += lanes * LANES(rows + n + i);
            s2 += lanes * LANES(rows + 2 * n + i);
            s3 += lanes * LANES(rows + 3 * n + i);
        }
        out[row] = SUM_LANES(s0);
        out[row + 1] = SUM_LANES(s1);
        out[row + 2] = SUM_LANES(s2);
        out[row + 3] = SUM_LANES(s3);
    }
    for (; row < row_count; row++, rows += n)
        out[row] = compute_product(rows, x, n);
}

/* y += coefficient * x */
HESS_INLINE void add_scaled(float *y, const float *x, float coefficient, int n)
{
    for (int i = 0; i < n; i += 8)
        *(FloatVector *)(y + i) += coefficient * LANES(x + i);
}

/* out = a * b, element by element */
HESS_INLINE void multiply_elements(float *out, const float *a, const float *b, int n)
{
    for (int i = 0; i < n; i += 8)
        *(FloatVector *)(out + i) = LANES(a + i) * LANES(b + i);
}

#endif
