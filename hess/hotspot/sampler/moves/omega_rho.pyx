"""Update omega, rho and rho's shape given Gamma, in O(p + q + selected pairs).

Given Gamma, rho_j has the density prior(rho) rho^count prod_(k not in j) (1 - omega_k rho). The
product is taken over all k by `evaluate_log_product`, and the members' factors are divided out.
It is nearly exp(-S rho) with S = sum(omega), so Gamma(shape + count, rate + S) is an accurate
proposal. omega_k is updated in the same way, with a Beta proposal.
"""

from libc.math cimport exp, lgamma, log, log1p, sqrt
from libc.string cimport memcpy

from hess.hotspot.sampler.prior_cache cimport (
    evaluate_log_product, rebuild_omega_table, rebuild_rho_table,
)
from hess.hotspot.sampler.state cimport (
    FIXED_POINT_SCALE, OMEGA, RHO, RHO_SHAPE, ActiveSet, ReductionSlot, SamplerData,
    ThreadWorkspace,
)
from hess.hotspot.sampler.thread_pool cimport (
    parallel_for, parallel_for_responses, record_move, record_replicated_move, reduce_sums,
    seed_item_stream, seed_replicated_stream, to_fixed_point,
)
from hess.mcmc.random_stream cimport (
    accept_proposal, draw_beta, draw_gamma, draw_normal, draw_uniform,
)


cdef enum:
    COLUMN_BLOCK_SIZE = 256
    SHAPE_STEPS = 4

# Near omega rho = 1 the Gamma and Beta proposals overshoot, so this fraction are random walks.
cdef double RANDOM_WALK_FRACTION = 0.25
# Smaller values of rho are stored as 0; their inclusion probability is negligible.
cdef double MIN_LOG_RHO = -200


cdef inline double draw_log_step(RandomStream *stream, double information) noexcept nogil:
    """A step on the log scale, between the conditional's width and a tenth of it."""
    return draw_normal(stream) * 2.4 * exp(-2.3 * draw_uniform(stream)) / sqrt(information)


cdef void update_omega(Replica *replica) noexcept nogil:
    if not replica.context.tuning.enabled[<int>OMEGA]:
        return
    rebuild_rho_table(replica)
    parallel_for_responses(replica, update_omega_block)
    cdef const ReductionSlot *totals = reduce_sums(replica, replica.context.data.q, True)
    cdef int k
    for k in range(replica.context.data.q):
        replica.parameters.omega[k] = totals[k].gathered_value
    rebuild_omega_table(replica)


cdef void update_omega_block(
    Replica *replica, ThreadWorkspace *workspace, int start, int stop
) noexcept nogil:
    cdef const ActiveSet *active_set
    cdef RandomStream *stream
    cdef int i, k, position
    cdef double current, proposed, shape, tail_exponent, log_ratio, member_ratio, step
    for i in range(start, stop):
        k, active_set = replica.context.data.first_response + i, &replica.responses[i].active_set
        stream, current = seed_item_stream(replica, workspace, k), replica.parameters.omega[k]
        shape = replica.context.prior.omega_a + active_set.size
        if draw_uniform(stream) < RANDOM_WALK_FRACTION:
            step = draw_log_step(stream, shape)
            proposed, tail_exponent, log_ratio = (
                current * exp(step), replica.parameters.omega_b - 1, shape * step
            )
        else:
            tail_exponent = -max(replica.cache.rho_table.sum - active_set.size, 0.0)
            proposed, log_ratio = (
                draw_beta(stream, shape, replica.parameters.omega_b - tail_exponent), 0
            )
        if 0 < proposed < 1 and proposed * replica.cache.rho_table.maximum < 1:
            member_ratio = 1
            for position in range(active_set.size):
                member_ratio *= (
                    (1 - current * replica.parameters.rho[active_set.members[position]])
                    / (1 - proposed * replica.parameters.rho[active_set.members[position]])
                )
            log_ratio += tail_exponent * log1p((current - proposed) / (1 - current))
            log_ratio += (
                evaluate_log_product(&replica.cache.rho_table, proposed)
                - evaluate_log_product(&replica.cache.rho_table, current)
            )
            if draw_uniform(stream) < member_ratio * exp(log_ratio):
                current = proposed
        record_move(replica, workspace, OMEGA, current == proposed)
        workspace.reduction[k].gathered_value = current


cdef double draw_rho_proposal(
    const Replica *replica, RandomStream *stream, double shape, double rate
) noexcept nogil:
    """From Gamma(shape, rate + S)."""
    cdef double log_scale
    if shape >= 1:
        return draw_gamma(stream, shape) / (rate + replica.cache.omega_table.sum)
    log_scale = log(draw_uniform(stream)) / shape
    if log_scale < MIN_LOG_RHO:
        return 0
    return draw_gamma(stream, shape + 1) * exp(log_scale) / (rate + replica.cache.omega_table.sum)


cdef double compute_rho_correction(const Replica *replica, double rho) noexcept nogil:
    """log of prod_k (1 - omega_k rho) over its approximation exp(-S rho)."""
    if rho * replica.cache.omega_table.sum < 1e-9:
        return 0
    return (
        evaluate_log_product(&replica.cache.omega_table, rho) + replica.cache.omega_table.sum * rho
    )


cdef void update_rho(Replica *replica) noexcept nogil:
    """Empty columns are resampled jointly with the shape in even sweeps, singly in odd sweeps."""
    cdef const SamplerData *data = &replica.context.data
    cdef bint with_shape = replica.context.tuning.enabled[<int>RHO_SHAPE] and replica.sweep % 2 == 0
    cdef const ReductionSlot *totals
    cdef RandomStream *stream
    cdef int j, n_occupied = 0
    if not replica.context.tuning.enabled[<int>RHO]:
        return
    for j in range(data.p):
        replica.scratch.occupied[n_occupied] = j
        replica.scratch.occupied_index[j] = n_occupied
        n_occupied += replica.cache.column_counts[j] > 0
    parallel_for(replica, propose_occupied_rho, n_occupied, COLUMN_BLOCK_SIZE // 4)
    parallel_for_responses(replica, accumulate_member_log_ratios)
    totals = reduce_sums(replica, n_occupied, True)
    stream = seed_replicated_stream(replica)
    for j in range(n_occupied):
        if record_replicated_move(
            replica, replica.context.thread_pool.workspaces, RHO,
            accept_proposal(
                stream, replica.scratch.log_ratios[j] + totals[j].fixed_point / FIXED_POINT_SCALE
            )
        ):
            replica.parameters.rho[replica.scratch.occupied[j]] = (
                replica.scratch.proposed_rho[replica.scratch.occupied[j]]
            )
    if with_shape:
        update_rho_shape(replica, n_occupied)
    else:
        parallel_for(replica, update_empty_rho, data.p, COLUMN_BLOCK_SIZE)


cdef void propose_occupied_rho(
    Replica *replica, ThreadWorkspace *workspace, int start, int stop
) noexcept nogil:
    cdef RandomStream *stream = seed_item_stream(replica, workspace, start)
    cdef double current, proposed, shape, step, log_ratio
    cdef int slot, j
    for slot in range(start, stop):
        j = replica.scratch.occupied[slot]
        current, shape = (
            replica.parameters.rho[j], replica.parameters.rho_shape + replica.cache.column_counts[j]
        )
        if draw_uniform(stream) < RANDOM_WALK_FRACTION:
            step = draw_log_step(stream, shape)
            proposed = current * exp(step)
            log_ratio = (
                shape * step
                - (replica.parameters.rho_rate + replica.cache.omega_table.sum)
                * (proposed - current)
            )
        else:
            proposed, log_ratio = (
                draw_rho_proposal(replica, stream, shape, replica.parameters.rho_rate), 0
            )
        replica.scratch.log_ratios[slot] = (
            log_ratio + compute_rho_correction(replica, proposed)
            - compute_rho_correction(replica, current)
        )
        replica.scratch.proposed_rho[j] = (
            proposed if proposed * replica.cache.omega_table.maximum < 1 else current
        )


cdef void accumulate_member_log_ratios(
    Replica *replica, ThreadWorkspace *workspace, int start, int stop
) noexcept nogil:
    cdef const ActiveSet *active_set
    cdef double omega
    cdef int i, j, position
    for i in range(start, stop):
        active_set, omega = (
            &replica.responses[i].active_set,
            replica.parameters.omega[replica.context.data.first_response + i]
        )
        for position in range(active_set.size):
            j = active_set.members[position]
            workspace.reduction[replica.scratch.occupied_index[j]].fixed_point += to_fixed_point(
                log(
                    (1 - omega * replica.parameters.rho[j])
                    / (1 - omega * replica.scratch.proposed_rho[j])
                )
            )


cdef void update_empty_rho(
    Replica *replica, ThreadWorkspace *workspace, int start, int stop
) noexcept nogil:
    cdef RandomStream *stream = seed_item_stream(replica, workspace, start)
    cdef double proposed
    cdef int j
    for j in range(start, stop):
        if replica.cache.column_counts[j] == 0:
            proposed = draw_rho_proposal(
                replica, stream, replica.parameters.rho_shape, replica.parameters.rho_rate
            )
            if accept_proposal(
                stream,
                compute_rho_correction(replica, proposed)
                - compute_rho_correction(replica, replica.parameters.rho[j])
            ):
                replica.parameters.rho[j] = proposed


cdef void update_rho_shape(Replica *replica, int n_occupied) noexcept nogil:
    """Move e, where rho ~ Gamma(e, rate e), together with the rho of every empty column.

    With exp(-S rho) in place of the product those can be integrated out. A few steps on that
    marginal propose e, the columns are redrawn, and one test corrects for the approximation.
    """
    cdef RandomStream *stream = seed_replicated_stream(replica)
    cdef double statistic = 0, e = replica.parameters.rho_shape, proposed
    cdef double density, proposed_density, uniform_draw
    cdef int j, step
    for j in range(n_occupied):
        statistic += (
            log(replica.parameters.rho[replica.scratch.occupied[j]])
            - replica.parameters.rho[replica.scratch.occupied[j]]
        )
    density = compute_shape_log_density(replica, e, n_occupied, statistic)
    for step in range(SHAPE_STEPS):
        proposed = e * exp(draw_normal(stream) * 2 / sqrt(n_occupied + 1.0))
        proposed_density = compute_shape_log_density(replica, proposed, n_occupied, statistic)
        if accept_proposal(stream, proposed_density - density):
            e, density = proposed, proposed_density
    replica.scratch.proposed_scalar, uniform_draw = e, draw_uniform(stream)
    parallel_for(replica, propose_empty_rho, replica.context.data.p, COLUMN_BLOCK_SIZE)
    cdef const ReductionSlot *totals = reduce_sums(replica, 2, False)
    if record_replicated_move(
        replica, replica.context.thread_pool.workspaces, RHO_SHAPE,
        totals[1].count == 0 and log(uniform_draw) < totals[0].fixed_point / FIXED_POINT_SCALE
    ):
        replica.parameters.rho_shape = replica.parameters.rho_rate = e
        memcpy(
            replica.parameters.rho, replica.scratch.proposed_rho,
            replica.context.data.p * sizeof(double)
        )


cdef double compute_shape_log_density(
    const Replica *replica, double e, int n_occupied, double statistic
) noexcept nogil:
    cdef double z = (
        log(e / replica.context.prior.rho_shape) / replica.context.prior.rho_shape_log_sd
    )
    return (
        -z * z / 2
        - (replica.context.data.p - n_occupied) * e * log1p(replica.cache.omega_table.sum / e)
        + n_occupied * (e * log(e) - lgamma(e))
        + e * statistic
    )


cdef void propose_empty_rho(
    Replica *replica, ThreadWorkspace *workspace, int start, int stop
) noexcept nogil:
    cdef RandomStream *stream = seed_item_stream(replica, workspace, start)
    cdef double proposed, log_ratio = 0
    cdef int j
    for j in range(start, stop):
        proposed = replica.parameters.rho[j]
        if replica.cache.column_counts[j] == 0:
            proposed = draw_rho_proposal(
                replica, stream, replica.scratch.proposed_scalar, replica.scratch.proposed_scalar
            )
            if proposed * replica.cache.omega_table.maximum < 1:
                log_ratio += (
                    compute_rho_correction(replica, proposed)
                    - compute_rho_correction(replica, replica.parameters.rho[j])
                )
            else:
                workspace.reduction[1].count += 1
        replica.scratch.proposed_rho[j] = proposed
    workspace.reduction[0].fixed_point += to_fixed_point(log_ratio)
