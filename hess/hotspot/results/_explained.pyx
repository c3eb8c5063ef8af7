"""The explained sum-of-squares matrix of one response under each of many small models."""

import numpy as np

from libc.math cimport NAN, sqrt
from libc.stdint cimport int64_t
from scipy.linalg.cython_blas cimport ddot

cdef double MIN_RESIDUAL_FRACTION = 1e-12  # a column with less is collinear with the others


cdef inline double compute_dot(const double* a, const double* b, int n) noexcept nogil:
    cdef int step = 1
    return ddot(&n, <double*> a, &step, <double*> b, &step)


def compute_explained_scatter(
    const double[:, ::1] X,
    const double[:, ::1] Z,
    const int64_t[::1] offsets,
    const int64_t[::1] members,
):
    """Z P Z' for each model, where P projects on its rows of X, which have length 1.

    With L L' the model's Gram matrix and B = L^-1 X Z', this is B'B. NaN if they are collinear.
    """
    cdef Py_ssize_t n_models = offsets.shape[0] - 1, r = Z.shape[0], model, first, i, j, k
    cdef int n = X.shape[1]
    max_model_size = np.diff(offsets).max(initial=1)
    result = np.zeros((n_models, r, r))
    cdef double[:, :, ::1] out = result
    cdef double[:, ::1] L = np.empty((max_model_size, max_model_size)), B = np.empty((max_model_size, r))
    cdef const double* x
    cdef double value, residual
    with nogil:
        for model in range(n_models):
            first = offsets[model]
            for i in range(offsets[model + 1] - first):
                x = &X[members[first + i], 0]
                residual = 1
                for j in range(i):
                    value = compute_dot(x, &X[members[first + j], 0], n)
                    for k in range(j):
                        value -= L[i, k] * L[j, k]
                    L[i, j] = value / L[j, j]
                    residual -= L[i, j] * L[i, j]
                L[i, i] = sqrt(residual) if residual > MIN_RESIDUAL_FRACTION else NAN
                for j in range(r):
                    value = compute_dot(x, &Z[j, 0], n)
                    for k in range(i):
                        value -= L[i, k] * B[k, j]
                    B[i, j] = value / L[i, i]
                for j in range(r):
                    for k in range(r):
                        out[model, j, k] += B[i, j] * B[i, k]
    return result
