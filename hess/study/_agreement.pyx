"""Find rows that agree wherever both are observed, without comparing all pairs.

Missing values rule out hashing, so the distinct rows form a search tree. Each node is a row with
one pivot sample, and its three subtrees hold the rows that are the same there, differ, or are
missing. A search skips whichever of the first two cannot agree.
"""

import numpy as np

from libc.math cimport fabs, isnan

cdef enum:
    SAME = 0
    DIFFERENT = 1
    MISSING = 2
    NONE = -1


cdef inline int select_branch(double value, double pivot) noexcept nogil:
    if isnan(value):
        return MISSING
    return SAME if fabs(value - pivot) <= 1e-12 * fabs(pivot) else DIFFERENT


cdef bint match_rows(const double* a, const double* b, Py_ssize_t n) noexcept nogil:
    """Equal where both are observed, and not merely constant there."""
    cdef Py_ssize_t i, first = NONE
    cdef bint varies = False
    for i in range(n):
        if isnan(a[i]) or isnan(b[i]):
            continue
        if select_branch(a[i], b[i]) == DIFFERENT:
            return False
        if first == NONE:
            first = i
        varies |= b[i] != b[first]
    return varies


cdef Py_ssize_t choose_pivot(
    const double* node, const double* row, Py_ssize_t n, Py_ssize_t start
) noexcept nogil:
    """Return a sample at which `node` and `row` differ, or else one observed in `node`."""
    cdef Py_ssize_t step, i, observed = 0
    for step in range(n):
        i = (start + step) % n
        if not isnan(node[i]):
            if select_branch(row[i], node[i]) == DIFFERENT:
                return i
            observed = i
    return observed


def find_first_matching_rows(const double[:, ::1] X, double flip_total):
    cdef Py_ssize_t p = X.shape[0], n = X.shape[1], j, i
    cdef Py_ssize_t node, stack_size, best, query_branch, branch
    representatives = np.arange(p, dtype=np.intp)
    flips = np.zeros(p, dtype=np.uint8)
    cdef Py_ssize_t[::1] representative = representatives, stack = np.empty(p + 1, dtype=np.intp)
    cdef unsigned char[::1] flipped = flips
    cdef Py_ssize_t[::1] pivot = np.full(p, NONE, dtype=np.intp)
    cdef double[::1] pivot_value = np.empty(p), complement = np.empty(n)
    cdef Py_ssize_t[:, ::1] child = np.full((p, 3), NONE, dtype=np.intp)
    cdef const double* query
    cdef int is_complement
    with nogil:
        for j in range(1, p):
            for i in range(n):
                complement[i] = flip_total - X[j, i]
            best = j
            for is_complement in range(2):
                query = &X[j, 0]
                if is_complement:
                    query = &complement[0]
                stack[0] = 0
                stack_size = 1
                while stack_size:
                    stack_size -= 1
                    node = stack[stack_size]
                    if node >= best:  # all rows in its subtrees have larger indices
                        continue
                    query_branch = MISSING
                    if pivot[node] != NONE:
                        query_branch = select_branch(query[pivot[node]], pivot_value[node])
                    if query_branch != DIFFERENT and match_rows(query, &X[node, 0], n):
                        best = node
                        flipped[j] = is_complement
                        continue
                    for branch in range(3):
                        if child[node, branch] != NONE and (
                            query_branch == MISSING or branch == MISSING or branch == query_branch
                        ):
                            stack[stack_size] = child[node, branch]
                            stack_size += 1
            representative[j] = best
            node = 0
            while best == j and node != j:
                if pivot[node] == NONE:
                    pivot[node] = choose_pivot(&X[node, 0], &X[j, 0], n, 7919 * j)
                    pivot_value[node] = X[node, pivot[node]]
                query_branch = select_branch(X[j, pivot[node]], pivot_value[node])
                if child[node, query_branch] == NONE:
                    child[node, query_branch] = j
                node = child[node, query_branch]
    return representatives, flips.view(bool)
