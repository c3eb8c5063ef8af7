"""Add, delete and swap predictors that no other response uses, with their rho integrated out.

Under a heavy-tailed prior an empty column's rho is almost always near zero, so a move conditional
on rho needs hundreds of sweeps to enter that column. Here each response proposes, in parallel, as
if every column were empty. A short serial pass then rejects the proposals for which that is
false, resamples rho and applies the exact Metropolis-Hastings correction.
"""

from libc.math cimport log1p

from hess.hotspot.sampler.candidates cimport CandidateSet, get_shortlist_candidates
from hess.hotspot.sampler.likelihood cimport append_member
from hess.hotspot.sampler.moves.add_delete_swap cimport propose_slot_change
from hess.hotspot.sampler.moves.omega_rho cimport compute_rho_correction, draw_rho_proposal
from hess.hotspot.sampler.state cimport (
    SINGLETON, ActiveSet, ModelChange, ReductionSlot, ThreadWorkspace,
)
from hess.hotspot.sampler.thread_pool cimport (
    parallel_for_responses, record_replicated_move, reduce_sums, seed_item_stream,
    seed_replicated_stream,
)
from hess.mcmc.random_stream cimport RandomStream, accept_proposal, draw_uniform


cdef void update_singletons(Replica *replica) noexcept nogil:
    cdef int k
    if not replica.context.tuning.enabled[<int>SINGLETON]:
        return
    if (
        draw_uniform(seed_replicated_stream(replica)) * replica.parameters.rho_shape
        > replica.context.tuning.singleton_shape_threshold
    ):
        return
    parallel_for_responses(replica, propose_block_changes)
    cdef ModelChange change
    cdef ReductionSlot *totals = reduce_sums(replica, replica.context.data.q, True)
    cdef RandomStream *stream = seed_replicated_stream(replica)
    for k in range(replica.context.data.q):
        change = totals[k].gathered_change
        if (
            change.dropped != change.added
            and not record_replicated_move(
                replica, replica.context.thread_pool.workspaces, SINGLETON,
                accept_singleton_change(replica, replica.parameters.omega[k], change, stream)
            )
        ):
            totals[k].gathered_change = ModelChange(-1, -1)
    parallel_for_responses(replica, apply_block_changes)


cdef void propose_block_changes(
    Replica *replica, ThreadWorkspace *workspace, int start, int stop
) noexcept nogil:
    cdef double mean_rho = (
        replica.parameters.rho_shape
        / (replica.parameters.rho_rate + replica.cache.omega_table.sum)
    )
    cdef double odds
    cdef CandidateSet candidates
    cdef int i, k
    for i in range(start, stop):
        k = replica.context.data.first_response + i
        seed_item_stream(replica, workspace, k)
        odds = replica.parameters.omega[k] * mean_rho
        candidates = get_shortlist_candidates(
            replica, replica.responses + i, replica.context.data.ones, odds, workspace
        )
        workspace.reduction[k].gathered_change = propose_slot_change(
            replica, i, &candidates, odds, workspace
        )


cdef bint accept_singleton_change(
    Replica *replica, double omega, ModelChange change, RandomStream *stream
) noexcept nogil:
    cdef double *rho = replica.parameters.rho
    cdef int dropped = change.dropped, added = change.added
    cdef int j = max(dropped, added), step = 1 if added >= 0 else -1
    cdef double proposed, log_ratio
    if added >= 0 and replica.cache.column_counts[added]:
        return False
    if dropped >= 0 and replica.cache.column_counts[dropped] > 1:
        return False
    if dropped >= 0 and added >= 0:
        rho[dropped], rho[added] = rho[added], rho[dropped]
        replica.cache.column_counts[dropped], replica.cache.column_counts[added] = 0, 1
        return True
    proposed = draw_rho_proposal(
        replica, stream, replica.parameters.rho_shape + (added >= 0), replica.parameters.rho_rate
    )
    if proposed * replica.cache.omega_table.maximum >= 1:
        return False
    log_ratio = compute_rho_correction(replica, proposed) - compute_rho_correction(replica, rho[j])
    if not accept_proposal(
        stream, log_ratio - step * log1p(-omega * (proposed if added >= 0 else rho[j]))
    ):
        return False
    rho[j] = proposed
    replica.cache.column_counts[j] += step
    replica.cache.n_associations += step
    return True


cdef void apply_block_changes(
    Replica *replica, ThreadWorkspace *workspace, int start, int stop
) noexcept nogil:
    cdef ActiveSet *active_set
    cdef const ReductionSlot *totals = replica.context.thread_pool.totals
    cdef ModelChange change
    cdef int i
    for i in range(start, stop):
        change = totals[replica.context.data.first_response + i].gathered_change
        active_set = &replica.responses[i].active_set
        active_set.size -= change.dropped >= 0
        if change.added >= 0:
            append_member(&replica.context.data, active_set, change.added, workspace)
