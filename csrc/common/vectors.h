/* Double-precision operations on sample vectors, whose length n is a multiple of 8.
 * They are too short to be worth a BLAS call. */
#ifndef HESS_VECTORS_H
#define HESS_VECTORS_H

/* out[row] = rows[row] . x */
void compute_dot_products(const double *rows, int n_rows, int n, const double *x,
                          double *out);

/* x -= the sum of coefficients[row] * rows[row] */
void subtract_scaled_rows(const double *rows, int n_rows, int n, const double *coefficients,
                          double *x);

#endif
