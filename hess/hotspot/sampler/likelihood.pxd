from libc.math cimport log

from hess.hotspot.sampler.state cimport ActiveSet, ResidualCholesky, SamplerData, ThreadWorkspace

cdef void dot_rows(
    const double *rows, int n_rows, int n, const double *x, double *out
) noexcept nogil
cdef void subtract_rows(
    const double *rows, int n_rows, int n, const double *coefficients, double *x
) noexcept nogil
cdef bint project_predictor(
    const SamplerData *data, const ActiveSet *active_set, int size, int j, double *entry
) noexcept nogil
cdef bint store_member(
    ActiveSet *active_set, int size, int j, const double *entry, ThreadWorkspace *workspace
) noexcept nogil
cdef bint append_member(
    const SamplerData *data, ActiveSet *active_set, int j, ThreadWorkspace *workspace
) noexcept nogil
cdef void move_member_last(
    ActiveSet *active_set, int position, ThreadWorkspace *workspace
) noexcept nogil
cdef void rebuild_factor(
    const SamplerData *data, ActiveSet *active_set, ThreadWorkspace *workspace
) noexcept nogil
cdef void factorize_residual(
    const ActiveSet *active_set, int size, double g, ThreadWorkspace *workspace
) noexcept nogil
cdef double compute_log_bayes_factor(
    const ActiveSet *active_set, const double *entry, ThreadWorkspace *workspace
) noexcept nogil
cdef double compute_log_likelihood(
    const ActiveSet *active_set, int size, double g, ThreadWorkspace *workspace
) noexcept nogil


cdef inline int count_factor_values(int r, int size) noexcept nogil:
    return size * r + size * (size + 1) // 2


cdef inline double *get_factor_entry(const ActiveSet *active_set, int position) noexcept nogil:
    return active_set.factor + count_factor_values(active_set.r, position)


cdef inline int find_member(const ActiveSet *active_set, int j) noexcept nogil:
    cdef int position
    for position in range(active_set.size):
        if active_set.members[position] == j:
            return position
    return -1


cdef inline double compute_log_likelihood_ratio(
    const ActiveSet *active_set, double g, ThreadWorkspace *workspace
) noexcept nogil:
    """Relative to the empty model. The inverse temperature multiplies this term."""
    if active_set.size == 0:
        return 0
    return (
        compute_log_likelihood(active_set, active_set.size, g, workspace)
        - active_set.empty_log_likelihood
    )


cdef inline double compute_prior_odds(double omega_k, double rho_j) noexcept nogil:
    return omega_k * rho_j / (1 - omega_k * rho_j)
