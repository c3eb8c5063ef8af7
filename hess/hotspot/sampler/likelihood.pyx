# distutils: sources = csrc/common/vectors.c
"""One response's likelihood, maintained by rank-one updates. `reference.py` is the NumPy version.

    log p(Y | gamma, g) = -(r s / 2) log(1 + g) - (nu / 2) log det M
    M = h I + Y'Y - g / (1 + g) Z'Z

Adding a predictor appends a row z to Z, so det M is multiplied by 1 - g / (1 + g) z'M^-1 z.
"""

from libc.math cimport log1p, sqrt
from libc.stdlib cimport realloc
from libc.string cimport memcpy


cdef extern from "common/vectors.h" nogil:
    void compute_dot_products(const double *rows, int n_rows, int n, const double *x, double *out)
    void subtract_scaled_rows(
        const double *rows, int n_rows, int n, const double *coefficients, double *x
    )

# A unit-norm predictor is collinear if its squared residual on the active set is below this.
cdef double COLLINEARITY_TOLERANCE = 1e-9


cdef void dot_rows(
    const double *rows, int n_rows, int n, const double *x, double *out
) noexcept nogil:
    compute_dot_products(rows, n_rows, n, x, out)


cdef void subtract_rows(
    const double *rows, int n_rows, int n, const double *coefficients, double *x
) noexcept nogil:
    subtract_scaled_rows(rows, n_rows, n, coefficients, x)


cdef bint project_predictor(
    const SamplerData *data, const ActiveSet *active_set, int size, int j, double *entry
) noexcept nogil:
    """Compute predictor j's factor entry after the first `size` members; False if collinear."""
    cdef int r = active_set.r, i, l
    cdef const double *x = data.X + <size_t>j * data.n
    cdef const double *member = active_set.factor
    cdef double *row = entry + r
    cdef double value, residual_norm2 = 1
    for i in range(size):
        if data.gram:
            row[i] = data.gram[<size_t>j * data.p + active_set.members[i]]
        else:
            compute_dot_products(
                data.X + <size_t>active_set.members[i] * data.n, 1, data.n, x, row + i
            )
    compute_dot_products(active_set.Y, r, data.n, x, entry)
    for i in range(size):
        value = row[i]
        for l in range(i):
            value -= member[r + l] * row[l]
        value *= 1 / member[r + i]
        row[i] = value
        residual_norm2 -= value * value
        for l in range(r):
            entry[l] -= value * member[l]
        member += r + i + 1
    if residual_norm2 < COLLINEARITY_TOLERANCE:
        return False
    row[size] = sqrt(residual_norm2)
    for l in range(r):
        entry[l] /= row[size]
    return True


cdef bint reserve_capacity(ActiveSet *active_set, int capacity) noexcept nogil:
    cdef size_t n_values = count_factor_values(active_set.r, capacity)
    cdef void *resized = realloc(active_set.members, capacity * sizeof(int))
    if not resized:
        return False
    active_set.members = <int *>resized
    resized = realloc(active_set.factor, n_values * sizeof(double))
    if not resized:
        return False
    active_set.factor, active_set.capacity = <double *>resized, capacity
    return True


cdef bint store_member(
    ActiveSet *active_set, int size, int j, const double *entry, ThreadWorkspace *workspace
) noexcept nogil:
    """Keep the first `size` members and add j, with its `entry` from `project_predictor`."""
    if size >= active_set.capacity and not reserve_capacity(active_set, size + 4):
        workspace.out_of_memory = True
        return False
    memcpy(get_factor_entry(active_set, size), entry, (active_set.r + size + 1) * sizeof(double))
    active_set.members[size] = j
    active_set.size = size + 1
    return True


cdef bint append_member(
    const SamplerData *data, ActiveSet *active_set, int j, ThreadWorkspace *workspace
) noexcept nogil:
    return (
        active_set.size < data.max_model_size
        and project_predictor(data, active_set, active_set.size, j, workspace.entry)
        and store_member(active_set, active_set.size, j, workspace.entry, workspace)
    )


cdef inline void apply_reflection(double *x, double *y, double cosine, double sine) noexcept nogil:
    x[0], y[0] = cosine * x[0] + sine * y[0], sine * x[0] - cosine * y[0]


cdef void move_member_last(
    ActiveSet *active_set, int position, ThreadWorkspace *workspace
) noexcept nogil:
    """Move the member at `position` to the end, so that decrementing `size` deletes it."""
    cdef int r = active_set.r, last = active_set.size - 1, moved = active_set.members[position]
    cdef int i, l
    cdef double *moved_row = workspace.scratch_vector
    cdef double *current_entry = get_factor_entry(active_set, position)
    cdef double *next_entry
    cdef double *later_entry
    cdef double norm, cosine, sine
    if position == last:
        return
    for l in range(position + 1):
        moved_row[l] = current_entry[r + l]
    for i in range(position, last):
        next_entry = current_entry + r + i + 1
        norm = sqrt(
            next_entry[r + i] * next_entry[r + i] + next_entry[r + i + 1] * next_entry[r + i + 1]
        )
        cosine, sine = next_entry[r + i] / norm, next_entry[r + i + 1] / norm
        for l in range(r):
            apply_reflection(current_entry + l, next_entry + l, cosine, sine)
        for l in range(i):
            current_entry[r + l] = next_entry[r + l]
        current_entry[r + i] = norm
        later_entry = next_entry
        for l in range(i + 2, last + 1):
            later_entry += r + l
            apply_reflection(later_entry + r + i, later_entry + r + i + 1, cosine, sine)
        moved_row[i + 1] = sine * moved_row[i]
        moved_row[i] *= cosine
        active_set.members[i] = active_set.members[i + 1]
        current_entry = next_entry
    for l in range(last + 1):
        current_entry[r + l] = moved_row[l]
    active_set.members[last] = moved


cdef void rebuild_factor(
    const SamplerData *data, ActiveSet *active_set, ThreadWorkspace *workspace
) noexcept nogil:
    """Rebuild the factor from the data, which removes accumulated rounding error."""
    cdef int position, size = active_set.size
    active_set.size = 0
    for position in range(size):
        append_member(data, active_set, active_set.members[position], workspace)


cdef void factorize_residual(
    const ActiveSet *active_set, int size, double g, ThreadWorkspace *workspace
) noexcept nogil:
    cdef ResidualCholesky *residual = &workspace.residual
    cdef double *lower = residual.lower
    cdef const double *z
    cdef int r = active_set.r, a, b, i
    cdef double value
    if residual.g != g:
        residual.g, residual.shrinkage, residual.half_log_g = g, g / (1 + g), log1p(g) / 2
    residual.size = size
    for a in range(r):
        for b in range(a + 1):
            value, z = 0, active_set.factor
            for i in range(size):
                value += z[a] * z[b]
                z += r + i + 1
            value = active_set.scatter_matrix[a * r + b] - residual.shrinkage * value
            for i in range(b):
                value -= lower[a * r + i] * lower[b * r + i]
            lower[a * r + b] = value * lower[b * r + b] if b < a else 1 / sqrt(value)


cdef double compute_log_bayes_factor(
    const ActiveSet *active_set, const double *entry, ThreadWorkspace *workspace
) noexcept nogil:
    """For adding `entry` to the members of the last `factorize_residual` call."""
    cdef const ResidualCholesky *residual = &workspace.residual
    cdef double *whitened = workspace.scratch_vector
    cdef int r = active_set.r, a, b
    cdef double value, explained = 0
    for a in range(r):
        value = entry[a]
        for b in range(a):
            value -= residual.lower[a * r + b] * whitened[b]
        whitened[a] = value * residual.lower[a * r + a]
        explained += whitened[a] * whitened[a]
    return -r * residual.half_log_g - active_set.nu / 2 * log(1 - residual.shrinkage * explained)


cdef double compute_log_likelihood(
    const ActiveSet *active_set, int size, double g, ThreadWorkspace *workspace
) noexcept nogil:
    """Log likelihood of the first `size` members; also sets `workspace.residual`."""
    cdef int r = active_set.r, a
    cdef double product = 1, log_product = 0
    factorize_residual(active_set, size, g, workspace)
    for a in range(r):
        product *= workspace.residual.lower[a * r + a]
        if a == r - 1 or not 1e-100 < product < 1e100:
            log_product += log(product)
            product = 1
    return active_set.nu * log_product - r * size * workspace.residual.half_log_g
