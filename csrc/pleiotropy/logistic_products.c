/* Products with X, which take most of the time and are limited by the speed of memory. */
#include <math.h>

#include "pleiotropy/logistic.h"
#include "common/simd.h"

#define BLOCK 8 /* columns that share one pass over the samples */
#define HALF (LOGISTIC_LANES / 2)
#define LEVELS 32766 /* INT16_MAX - 1, which allows for the low half's carry */
#define HIGH_ONE 65536

/* A word holds two samples that are HALF apart, so that unpacking takes one shift and no shuffle.
 */
#define HIGH(words) __builtin_convertvector(words, FloatVector)
#define LOW(words) __builtin_convertvector((words) << 16, FloatVector)
#define EACH_COLUMN for (int c = 0; c < BLOCK; c++)

HESS_KERNEL double logistic_pack(ptrdiff_t n_samples, const float *x, int32_t *words)
{
    float largest = 1e-30f;
#pragma omp simd reduction(max : largest)
    for (ptrdiff_t i = 0; i < n_samples; i++)
        largest = fabsf(x[i]) > largest ? fabsf(x[i]) : largest;
    float levels = LEVELS / largest;
    for (ptrdiff_t i = 0; i < n_samples; i += LOGISTIC_LANES, words += HALF)
#pragma omp simd
        for (int lane = 0; lane < HALF; lane++) {
            /* HIGH reads the whole word, so the high half makes up for the low one. */
            float low = rintf(x[i + HALF + lane] * levels);
            float high = rintf(x[i + lane] * levels - low / HIGH_ONE);
            words[lane] = (int32_t)high * HIGH_ONE + (int32_t)low;
        }
    return 1.0 / levels / HIGH_ONE;
}

typedef struct {
    int column[BLOCK];
    double coef[BLOCK];
} Terms;

/* The next non-zero coefficients from *j on, if any. A short block is filled with zero terms. */
HESS_INLINE int gather_next_terms(const int *columns, int m, const double *coefs, int *j,
                                  Terms *terms)
{
    int term_count = 0;
    for (; *j < m && term_count < BLOCK; ++*j) {
        terms->column[term_count] = columns[*j];
        terms->coef[term_count] = coefs[*j];
        term_count += coefs[*j] != 0;
    }
    for (int c = term_count; term_count && c < BLOCK; c++)
        terms->column[c] = terms->column[0], terms->coef[c] = 0;
    return term_count;
}

HESS_INLINE const IntVector *get_packed_column(const Loss *loss, int column)
{
    return (const IntVector *)(loss->packed + column * loss->n_samples / 2);
}

HESS_KERNEL void logistic_predict(const Loss *loss, const int *columns, int m, const double *coefs,
                                  double *restrict eta)
{
    Terms terms;
    memset(eta, 0, loss->n_samples * sizeof *eta);
    for (int k = 0; k < loss->n_studies; k++, coefs += loss->n_columns)
        for (int j = 0; gather_next_terms(columns, m, coefs, &j, &terms);) {
            const ptrdiff_t last = loss->study_start[k + 1];
            const float *x[BLOCK];
            double b[BLOCK];
            EACH_COLUMN x[c] = loss->X + terms.column[c] * loss->n_samples, b[c] = terms.coef[c];
            for (ptrdiff_t i = loss->study_start[k]; i < last; i += 4) {
                DoubleVector sum = *(DoubleVector *)(eta + i);
                EACH_COLUMN sum += b[c] * LOAD_AS_DOUBLES(x[c] + i);
                *(DoubleVector *)(eta + i) = sum;
            }
        }
}

HESS_KERNEL void logistic_compute_shift(const Loss *loss, const int *columns, int m,
                                        const double *step, float *restrict shift)
{
    Terms terms;
    FloatVector *halves = (FloatVector *)shift;
    memset(shift, 0, loss->n_samples * sizeof *shift);
    for (int k = 0; k < loss->n_studies; k++, step += loss->n_columns)
        for (int j = 0; gather_next_terms(columns, m, step, &j, &terms);) {
            const ptrdiff_t last = loss->study_start[k + 1] / LOGISTIC_LANES;
            const IntVector *x[BLOCK];
            float b[BLOCK];
            EACH_COLUMN {
                x[c] = get_packed_column(loss, terms.column[c]);
                b[c] = terms.coef[c] * loss->unit[terms.column[c]];
            }
            for (ptrdiff_t i = loss->study_start[k] / LOGISTIC_LANES; i < last; i++) {
                FloatVector high = halves[2 * i], low = halves[2 * i + 1];
                EACH_COLUMN high += b[c] * HIGH(x[c][i]), low += b[c] * LOW(x[c][i]);
                halves[2 * i] = high, halves[2 * i + 1] = low;
            }
        }
}

HESS_KERNEL void logistic_correlate(const Loss *loss, const double *residual, double *out)
{
    const ptrdiff_t m = loss->n_columns;
    for (int j = 0; j < m; j += BLOCK) {
        const float *x[BLOCK];
        EACH_COLUMN x[c] = loss->X + (j + c < m ? j + c : j) * loss->n_samples;
        for (int k = 0; k < loss->n_studies; k++) {
            DoubleVector sum[BLOCK] = {0};
            for (ptrdiff_t i = loss->study_start[k]; i < loss->study_start[k + 1]; i += 4)
                EACH_COLUMN sum[c] +=
                    LOAD_AS_DOUBLES(x[c] + i) * *(const DoubleVector *)(residual + i);
            EACH_COLUMN if (j + c < m) {
                DoubleVector v = sum[c];
                out[k * m + j + c] = loss->scale * ((v[0] + v[2]) + (v[1] + v[3]));
            }
        }
    }
}

HESS_KERNEL void logistic_correlate_change(const Loss *loss, const int *columns, int m,
                                           const float *change, double *out)
{
    const FloatVector *halves = (const FloatVector *)change;
    for (int j = 0; j < m; j += BLOCK) {
        const IntVector *x[BLOCK];
        EACH_COLUMN x[c] = get_packed_column(loss, columns[j + c < m ? j + c : j]);
        for (int k = 0; k < loss->n_studies; k++) {
            const ptrdiff_t last = loss->study_start[k + 1] / LOGISTIC_LANES;
            FloatVector sum[BLOCK] = {0};
            for (ptrdiff_t i = loss->study_start[k] / LOGISTIC_LANES; i < last; i++)
                EACH_COLUMN {
                    sum[c] += HIGH(x[c][i]) * halves[2 * i];
                    sum[c] += LOW(x[c][i]) * halves[2 * i + 1];
                }
            EACH_COLUMN if (j + c < m) {
                FloatVector v = sum[c];
                float total = ((v[0] + v[4]) + (v[1] + v[5])) + ((v[2] + v[6]) + (v[3] + v[7]));
                out[k * loss->n_columns + j + c] = loss->scale * loss->unit[columns[j + c]] * total;
            }
        }
    }
}
