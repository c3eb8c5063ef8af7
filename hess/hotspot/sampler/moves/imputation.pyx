"""Integrate missing cells out by data augmentation."""

from libc.math cimport sqrt
from libc.string cimport memcpy

from hess.hotspot.sampler.likelihood cimport (
    compute_log_likelihood, compute_log_likelihood_ratio, dot_rows, factorize_residual,
    get_factor_entry, rebuild_factor, subtract_rows,
)
from hess.hotspot.sampler.state cimport ResponseState
from hess.mcmc.random_stream cimport (
    RandomStream, accept_proposal, draw_gamma, draw_normal, draw_uniform,
)


cdef void rebuild_active_set(
    const SamplerData *data, const ResponseData *response, ActiveSet *active_set,
    ThreadWorkspace *workspace
) noexcept nogil:
    """Rebuild all that an active set derives from its members and imputed cells."""
    cdef int n = data.n, r = active_set.r, a, cell
    if response.n_missing:
        memcpy(active_set.Y, response.Y, r * n * sizeof(double))
        for cell in range(response.n_missing):
            active_set.Y[response.missing[cell]] = active_set.imputed[cell]
        for a in range(r):
            dot_rows(data.basis, data.n_basis, n, active_set.Y + a * n, workspace.scratch_vector)
            subtract_rows(
                data.basis, data.n_basis, n, workspace.scratch_vector, active_set.Y + a * n
            )
    for a in range(r):
        dot_rows(active_set.Y, a + 1, n, active_set.Y + a * n, active_set.scatter_matrix + a * r)
        active_set.scatter_matrix[a * r + a] += response.h
    active_set.empty_log_likelihood = compute_log_likelihood(
        active_set, 0, workspace.residual.g, workspace
    )
    rebuild_factor(data, active_set, workspace)


cdef bint impute_cells(const Replica *replica, int i, ThreadWorkspace *workspace) noexcept nogil:
    """Draw Sigma, the effects and then the cells, and discard the first two.

    That is reversible for p(Y | gamma, g), so inverse temperature 1 always accepts. Other replicas
    target p(Y | empty) ratio^inverse_temperature and apply a Metropolis-Hastings correction.
    """
    cdef const SamplerData *data = &replica.context.data
    cdef const ResponseData *response = data.responses + i
    cdef ResponseState *state = replica.responses + i
    cdef ActiveSet *active_set = &state.active_set
    cdef int n = data.n, r = active_set.r
    cdef double *residuals = workspace.imputation_buffer
    cdef double *previous = residuals + r * n
    cdef double *bartlett = previous + r * n
    cdef double *precision = bartlett + r * r
    cdef double previous_log_ratio = 0
    if replica.inverse_temperature < 1:
        previous_log_ratio = compute_log_likelihood_ratio(active_set, state.g, workspace)
        memcpy(previous, active_set.imputed, response.n_missing * sizeof(double))
    factorize_residual(active_set, active_set.size, state.g, workspace)
    draw_precision(active_set, bartlett, precision, precision + r * r, workspace)
    draw_residuals(data, active_set, bartlett, residuals, precision + r * r, workspace)
    draw_cells(response, active_set, n, precision, residuals, &workspace.stream)
    rebuild_active_set(data, response, active_set, workspace)
    if (
        replica.inverse_temperature == 1
        or accept_proposal(
            &workspace.stream,
            (replica.inverse_temperature - 1)
            * (compute_log_likelihood_ratio(active_set, state.g, workspace) - previous_log_ratio)
        )
    ):
        return True
    memcpy(active_set.imputed, previous, response.n_missing * sizeof(double))
    rebuild_active_set(data, response, active_set, workspace)
    return False


cdef void draw_precision(
    const ActiveSet *active_set, double *bartlett, double *precision, double *factor,
    ThreadWorkspace *workspace
) noexcept nogil:
    """Sigma^-1 ~ Wishart(nu, M^-1), as F F' with F = C'^-1 A, M = C C' and Bartlett's A."""
    cdef const double *lower = workspace.residual.lower
    cdef int r = active_set.r, a, b, l
    cdef double value
    for a in range(r):
        for b in range(r):
            bartlett[a * r + b] = draw_normal(&workspace.stream) if b < a else 0
        bartlett[a * r + a] = sqrt(2 * draw_gamma(&workspace.stream, (active_set.nu - a) / 2))
    for a in range(r - 1, -1, -1):
        for b in range(r):
            value = bartlett[a * r + b]
            for l in range(a + 1, r):
                value -= lower[l * r + a] * factor[l * r + b]
            factor[a * r + b] = value * lower[a * r + a]
    for a in range(r):
        for b in range(r):
            value = 0
            for l in range(r):
                value += factor[a * r + l] * factor[b * r + l]
            precision[a * r + b] = value


cdef void draw_noise(
    int r, const double *bartlett, double *out, int stride, ThreadWorkspace *workspace
) noexcept nogil:
    """N(0, Sigma), as C A'^-1 z."""
    cdef const double *lower = workspace.residual.lower
    cdef double *solved = workspace.scratch_vector
    cdef int a, l
    cdef double value
    for a in range(r - 1, -1, -1):
        value = draw_normal(&workspace.stream)
        for l in range(a + 1, r):
            value -= bartlett[l * r + a] * solved[l]
        solved[a] = value / bartlett[a * r + a]
    for a in range(r):
        value = solved[a] / lower[a * r + a]
        for l in range(a):
            value += lower[a * r + l] * solved[l]
        out[a * stride] = value


cdef void draw_residuals(
    const SamplerData *data, const ActiveSet *active_set, const double *bartlett, double *residuals,
    double *coefficients, ThreadWorkspace *workspace,
) noexcept nogil:
    """Y minus a draw of the covariates' and the members' effects."""
    cdef int n = data.n, r = active_set.r, size = active_set.size, width = data.n_basis + size
    cdef int a, i, l
    cdef double shrinkage = workspace.residual.shrinkage
    cdef double *effects
    cdef const double *entry
    memcpy(residuals, active_set.Y, r * n * sizeof(double))
    for i in range(width):
        draw_noise(r, bartlett, coefficients + i, width, workspace)
    for a in range(r):
        subtract_rows(data.basis, data.n_basis, n, coefficients + a * width, residuals + a * n)
        effects = coefficients + a * width + data.n_basis
        for i in range(size):
            effects[i] = (
                shrinkage * get_factor_entry(active_set, i)[a] + sqrt(shrinkage) * effects[i]
            )
        for i in range(size - 1, -1, -1):
            entry = get_factor_entry(active_set, i) + r
            effects[i] /= entry[i]
            for l in range(i):
                effects[l] -= entry[l] * effects[i]
            subtract_rows(
                data.X + <size_t>active_set.members[i] * n, 1, n, effects + i, residuals + a * n
            )


cdef void draw_cells(
    const ResponseData *response, ActiveSet *active_set, int n, const double *precision,
    double *residuals, RandomStream *stream
) noexcept nogil:
    """Each cell given the sample's other conditions; in either order, to be reversible."""
    cdef int r = active_set.r, step, cell, a, b, sample
    cdef bint backwards = draw_uniform(stream) < 0.5
    cdef double weighted_error, change
    for step in range(response.n_missing):
        cell = response.n_missing - 1 - step if backwards else step
        a = response.missing[cell] // n
        sample = response.missing[cell] - a * n
        weighted_error = 0
        for b in range(r):
            weighted_error += precision[a * r + b] * residuals[b * n + sample]
        change = (
            (draw_normal(stream) * sqrt(precision[a * r + a]) - weighted_error)
            / precision[a * r + a]
        )
        residuals[a * n + sample] += change
        active_set.imputed[cell] += change
