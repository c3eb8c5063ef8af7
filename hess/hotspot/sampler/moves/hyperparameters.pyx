"""Update the parameters that all responses share: omega's scale b, and g."""

from libc.math cimport INFINITY, exp, lgamma, log, sqrt

from hess.hotspot.sampler.likelihood cimport compute_log_likelihood, compute_log_likelihood_ratio
from hess.hotspot.sampler.prior_cache cimport evaluate_log_product
from hess.hotspot.sampler.state cimport (
    FIXED_POINT_SCALE, G, OMEGA_B, OMEGA_SCALE, RIDGE, ActiveSet, ReductionSlot, ResponseState,
    ThreadWorkspace,
)
from hess.hotspot.sampler.thread_pool cimport (
    parallel_for, parallel_for_responses, record_move, record_replicated_move, reduce_sums,
    seed_item_stream, seed_replicated_stream, to_fixed_point,
)
from hess.mcmc.random_stream cimport RandomStream, accept_proposal, draw_normal, draw_uniform

cdef enum:
    PRIOR_STEPS = 4  # steps per sweep of the cheap moves that involve only the priors


cdef void update_omega_scale(Replica *replica) noexcept nogil:
    """q values of omega determine b tightly, so large steps of b must rescale omega too.

    Where omega rho <= 1 binds, most rescalings are rejected, so steps of b alone are also needed.
    """
    if replica.context.tuning.enabled[<int>OMEGA_B]:
        update_omega_b(replica)
    if replica.context.tuning.enabled[<int>OMEGA_SCALE] and replica.sweep % 2:
        scale_omega(replica)
    if replica.context.tuning.enabled[<int>RIDGE]:
        update_ridge(replica)


cdef void update_omega_b(Replica *replica) noexcept nogil:
    cdef RandomStream *stream = seed_replicated_stream(replica)
    cdef double width = 2.4 / sqrt(replica.context.data.q * replica.context.prior.omega_a)
    cdef double b, density
    cdef double current = compute_omega_log_prior(replica, 1, replica.parameters.omega_b)
    cdef int step
    for step in range(PRIOR_STEPS):
        b = replica.parameters.omega_b * exp(draw_normal(stream) * width)
        density = compute_omega_log_prior(replica, 1, b)
        if record_replicated_move(
            replica, replica.context.thread_pool.workspaces, OMEGA_B,
            accept_proposal(stream, density - current)
        ):
            replica.parameters.omega_b, current = b, density


cdef inline double compute_scaled_log_prior(const Replica *replica, double c) noexcept nogil:
    return compute_omega_log_prior(replica, c, replica.parameters.omega_b / c)


cdef double compute_omega_log_prior(const Replica *replica, double c, double b) noexcept nogil:
    """log p(c omega | b) p(log b), with the Jacobian and up to a constant."""
    cdef double a = replica.context.prior.omega_a
    cdef double z = log(b / replica.context.prior.omega_b) / replica.context.prior.omega_b_log_sd
    if c * replica.cache.omega_table.maximum >= 1:
        return -INFINITY
    return (
        replica.context.data.q * (a * log(c) + lgamma(a + b) - lgamma(b))
        + (b - 1) * evaluate_log_product(&replica.cache.omega_table, c)
        - z * z / 2
    )


cdef void apply_scale(Replica *replica, double c) noexcept nogil:
    cdef int k
    for k in range(replica.context.data.q):
        replica.parameters.omega[k] *= c
    replica.parameters.omega_b /= c
    # The table's other fields are relative to its maximum.
    replica.cache.omega_table.sum *= c
    replica.cache.omega_table.maximum *= c


cdef void scale_omega(Replica *replica) noexcept nogil:
    """omega -> c omega and b -> b / c, which changes the expected number of pairs."""
    cdef RandomStream *stream = seed_replicated_stream(replica)
    cdef double c = exp(draw_normal(stream) * 2 / sqrt(replica.cache.n_associations + 1.0))
    cdef double uniform_draw = draw_uniform(stream)
    cdef const ReductionSlot *totals
    cdef bint accepted = False
    replica.scratch.proposed_scalar = c
    parallel_for(replica, accumulate_scale_column_terms, replica.context.data.p, 1024)
    totals = reduce_sums(replica, 2, False)
    cdef double log_ratio = totals[0].fixed_point / FIXED_POINT_SCALE
    if totals[1].count == 0:
        parallel_for_responses(replica, accumulate_scale_member_terms)
        log_ratio += (
            reduce_sums(replica, 1, True)[0].fixed_point / FIXED_POINT_SCALE
            + replica.cache.n_associations * log(c)
        )
        accepted = (
            log(uniform_draw)
            < log_ratio + compute_scaled_log_prior(replica, c)
            - compute_scaled_log_prior(replica, 1)
        )
    if record_replicated_move(
        replica, replica.context.thread_pool.workspaces, OMEGA_SCALE, accepted
    ):
        apply_scale(replica, c)


cdef void accumulate_scale_column_terms(
    Replica *replica, ThreadWorkspace *workspace, int start, int stop
) noexcept nogil:
    cdef double c = replica.scratch.proposed_scalar, total = 0, rho
    cdef int j
    for j in range(start, stop):
        rho = replica.parameters.rho[j]
        if rho * replica.cache.omega_table.sum < 1e-9:
            total -= (c - 1) * rho * replica.cache.omega_table.sum
        elif c * rho * replica.cache.omega_table.maximum < 1:
            total += (
                evaluate_log_product(&replica.cache.omega_table, c * rho)
                - evaluate_log_product(&replica.cache.omega_table, rho)
            )
        else:
            workspace.reduction[1].count += 1
    workspace.reduction[0].fixed_point += to_fixed_point(total)


cdef void accumulate_scale_member_terms(
    Replica *replica, ThreadWorkspace *workspace, int start, int stop
) noexcept nogil:
    cdef const ActiveSet *active_set
    cdef double inclusion, product
    cdef int i, position
    for i in range(start, stop):
        active_set, product = &replica.responses[i].active_set, 1
        for position in range(active_set.size):
            inclusion = (
                replica.parameters.omega[replica.context.data.first_response + i]
                * replica.parameters.rho[active_set.members[position]]
            )
            product *= (1 - inclusion) / (1 - replica.scratch.proposed_scalar * inclusion)
        if active_set.size:
            workspace.reduction[0].fixed_point += to_fixed_point(log(product))


cdef void update_ridge(Replica *replica) noexcept nogil:
    """omega -> c omega, b -> b / c and rho -> rho / c, which leaves every omega rho unchanged."""
    cdef RandomStream *stream = seed_replicated_stream(replica)
    cdef double total_shape = replica.context.data.p * replica.parameters.rho_shape, total = 0
    cdef double c = 1, proposed, proposed_density
    cdef int j, step
    for j in range(replica.context.data.p):
        total += replica.parameters.rho[j]
    cdef double density = compute_scaled_log_prior(replica, 1) - replica.parameters.rho_rate * total
    for step in range(PRIOR_STEPS):
        proposed = c * exp(draw_normal(stream) * 2 / sqrt(total_shape + 1))
        proposed_density = (
            compute_scaled_log_prior(replica, proposed) - total_shape * log(proposed)
            - replica.parameters.rho_rate * total / proposed
        )
        if record_replicated_move(
            replica, replica.context.thread_pool.workspaces, RIDGE,
            accept_proposal(stream, proposed_density - density)
        ):
            c, density = proposed, proposed_density
    apply_scale(replica, c)
    proposed = 1 / c
    for j in range(replica.context.data.p):
        replica.parameters.rho[j] *= proposed


cdef inline double compute_g_log_prior(const Replica *replica, double g) noexcept nogil:
    """Inverse gamma, as a density of log g."""
    return -replica.context.prior.g_shape * log(g) - replica.context.prior.g_scale / g


cdef inline double propose_g(
    const Replica *replica, RandomStream *stream, double g, double n_effects
) noexcept nogil:
    """A random walk on log g, whose posterior precision is about g_shape + n_effects / 2.

    With many effects the start can be 100 such steps from the mode, so burn-in also uses long ones.
    """
    cdef double step_scale = 15 if replica.adapting and replica.sweep % 2 else 2.4
    cdef double precision = replica.context.prior.g_shape + n_effects / 2 + 0.5
    return g * exp(draw_normal(stream) * step_scale / sqrt(precision))


cdef void update_g(Replica *replica) noexcept nogil:
    """Also updates `replica.log_likelihood`."""
    cdef RandomStream *stream = seed_replicated_stream(replica)
    cdef bint updates_shared_g = (
        replica.context.tuning.enabled[<int>G] and not replica.context.prior.g_per_response
    )
    cdef double uniform_draw = draw_uniform(stream), proposed = replica.parameters.g
    cdef int i
    if updates_shared_g:
        proposed = propose_g(
            replica, stream, replica.parameters.g,
            replica.cache.n_associations * replica.context.data.r_max
        )
    replica.scratch.proposed_scalar = proposed
    parallel_for_responses(replica, accumulate_g_log_likelihood)
    cdef const ReductionSlot *totals = reduce_sums(replica, 2, True)
    cdef double change = totals[1].fixed_point / FIXED_POINT_SCALE
    replica.log_likelihood = totals[0].fixed_point / FIXED_POINT_SCALE
    if (
        updates_shared_g
        and record_replicated_move(
            replica, replica.context.thread_pool.workspaces, G,
            log(uniform_draw)
            < replica.inverse_temperature * change + compute_g_log_prior(replica, proposed)
            - compute_g_log_prior(replica, replica.parameters.g)
        )
    ):
        replica.parameters.g = proposed
        replica.log_likelihood += change
        for i in range(replica.context.data.n_local):
            replica.responses[i].g = proposed


cdef void accumulate_g_log_likelihood(
    Replica *replica, ThreadWorkspace *workspace, int start, int stop
) noexcept nogil:
    cdef ResponseState *state
    cdef double current = 0, empty = 0, proposed = 0
    cdef int i
    for i in range(start, stop):
        state = replica.responses + i
        if replica.context.prior.g_per_response and replica.context.tuning.enabled[<int>G]:
            update_response_g(
                replica, state,
                seed_item_stream(replica, workspace, replica.context.data.first_response + i),
                workspace
            )
        if state.active_set.size:
            current += compute_log_likelihood(
                &state.active_set, state.active_set.size, state.g, workspace
            )
            empty += state.active_set.empty_log_likelihood
    workspace.reduction[0].fixed_point += to_fixed_point(current - empty)
    if replica.scratch.proposed_scalar != replica.parameters.g:
        for i in range(start, stop):
            state = replica.responses + i
            if state.active_set.size:
                proposed += compute_log_likelihood(
                    &state.active_set, state.active_set.size, replica.scratch.proposed_scalar,
                    workspace
                )
        workspace.reduction[1].fixed_point += to_fixed_point(proposed - current)


cdef void update_response_g(
    const Replica *replica, ResponseState *state, RandomStream *stream, ThreadWorkspace *workspace
) noexcept nogil:
    cdef double proposed = propose_g(
        replica, stream, state.g, state.active_set.size * state.active_set.r
    )
    cdef double log_ratio = (
        compute_g_log_prior(replica, proposed) - compute_g_log_prior(replica, state.g)
        + replica.inverse_temperature
        * (
            compute_log_likelihood_ratio(&state.active_set, proposed, workspace)
            - compute_log_likelihood_ratio(&state.active_set, state.g, workspace)
        )
    )
    if record_move(replica, workspace, G, accept_proposal(stream, log_ratio)):
        state.g = proposed
