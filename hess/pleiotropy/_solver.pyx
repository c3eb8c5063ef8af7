# distutils: sources = csrc/pleiotropy/logistic_products.c csrc/pleiotropy/logistic_loss.c csrc/pleiotropy/logistic_penalty.c csrc/pleiotropy/logistic_fista.c csrc/pleiotropy/logistic_admm.c
"""The binding of the solvers in csrc/pleiotropy/logistic.h."""

from libc.stdint cimport int32_t
from libc.string cimport memcpy

import numpy as np


cdef extern from "pleiotropy/logistic.h" nogil:
    enum:
        LOGISTIC_LANES, LOGISTIC_FISTA_ARRAYS, LOGISTIC_ADMM_ARRAYS, LOGISTIC_SAMPLE_ARRAYS

    ctypedef struct Loss:
        Py_ssize_t n_columns, n_samples, n_studies
        const int *study_start
        const float *X
        const int32_t *packed
        const double *unit
        const double *y
        const float *count
        double scale

    ctypedef struct Penalty:
        int n_groups
        int *group_start
        double *group_weight
        double *column_weight

    ctypedef struct SolverState:
        double *coefs
        double *gradient
        double *previous_coefs
        double lambda_ "lambda"
        double previous_lambda
        double curvature
        double *eta
        float *mu
        float *one_minus_mu

    ctypedef struct Scratch:
        double *coefs
        float *sample_arrays
        double *residual
        double *norms
        int *all_columns
        int *columns
        Penalty penalty

    double logistic_pack(Py_ssize_t, const float *, int32_t *)
    void logistic_refresh(const Loss *, SolverState *, Scratch *, bint with_gradient)
    double logistic_solve_fista(
        const Loss *, const Penalty *, double, double, int, SolverState *, Scratch *
    )
    double logistic_solve_admm(
        const Loss *, const Penalty *, double, double, int, SolverState *, Scratch *
    )

LANES = LOGISTIC_LANES


def pack_columns(const float[:, ::1] X, int32_t[:, ::1] packed):
    return np.array([logistic_pack(X.shape[1], &X[j, 0], &packed[j, 0]) for j in range(len(X))])


def follow_path(
    design,
    counts,
    penalty,
    const double[::1] lambdas,
    const double[::1] tolerances,
    start,
    bint admm,
    int max_iterations,
):
    cdef const float[:, ::1] X = design.X
    cdef const int32_t[:, ::1] packed = design.packed
    cdef const double[::1] unit = design.packed_unit
    cdef const float[::1] count = counts.astype(np.float32)
    cdef const double[::1] y = design.y
    cdef const int[::1] study_start = design.study_start
    cdef int[::1] group_start = design.group_start
    cdef double[::1] group_weight = penalty.groups, column_weight = penalty.columns
    cdef double[:, ::1] coefs = start.coefs, gradient = start.gradient
    cdef double[:, ::1] previous_coefs = start.previous_coefs
    cdef Py_ssize_t p = X.shape[0], n = X.shape[1], n_studies = coefs.shape[0], index
    cdef Py_ssize_t n_fits = lambdas.shape[0], size = n_studies * p

    fits, etas = np.empty((n_fits, n_studies, p)), np.empty((n_fits, n))
    residuals = np.empty(n_fits)
    cdef double[:, :, ::1] fits_out = fits
    cdef double[:, ::1] etas_out = etas
    cdef double[::1] residuals_out = residuals

    cdef Py_ssize_t n_arrays = LOGISTIC_ADMM_ARRAYS if admm else LOGISTIC_FISTA_ARRAYS
    cdef double[::1] per_coef = np.empty(n_arrays * size)
    cdef double[:, ::1] per_sample = np.empty((2, n))
    cdef double[:, ::1] per_column = np.empty((3, p))
    cdef float[:, ::1] float_arrays = np.empty((2 + LOGISTIC_SAMPLE_ARRAYS, n), np.float32)
    cdef int[::1] indices = np.arange(3 * p + 2, dtype=np.intc)

    cdef Loss loss = Loss(
        p, n, n_studies, &study_start[0], &X[0, 0], &packed[0, 0], &unit[0], &y[0], &count[0],
        n_studies / counts.sum(),
    )
    cdef Penalty full_penalty = Penalty(
        group_weight.shape[0], &group_start[0], &group_weight[0], &column_weight[0]
    )
    cdef SolverState state = SolverState(
        &coefs[0, 0], &gradient[0, 0], &previous_coefs[0, 0],
        start.lambda_, start.previous_lambda, start.curvature,
        &per_sample[0, 0], &float_arrays[0, 0], &float_arrays[1, 0],
    )
    cdef Scratch scratch = Scratch(
        &per_coef[0], &float_arrays[2, 0], &per_sample[1, 0], &per_column[0, 0],
        &indices[0], &indices[p],
        Penalty(0, &indices[2 * p], &per_column[1, 0], &per_column[2, 0]),
    )
    solve = logistic_solve_admm if admm else logistic_solve_fista
    with nogil:
        logistic_refresh(&loss, &state, &scratch, state.lambda_ == 0)
        for index in range(n_fits):
            residuals_out[index] = solve(
                &loss, &full_penalty, lambdas[index], tolerances[index], max_iterations, &state,
                &scratch
            )
            memcpy(&fits_out[index, 0, 0], state.coefs, size * sizeof(double))
            memcpy(&etas_out[index, 0], state.eta, n * sizeof(double))
    start.lambda_, start.previous_lambda = state.lambda_, state.previous_lambda
    start.curvature = state.curvature
    return fits, etas, residuals
