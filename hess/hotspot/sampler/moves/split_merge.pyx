# distutils: sources = csrc/hotspot/split.c
"""The split-merge move ("pair" in outputs): move, split or merge hotspots between columns in LD.

For a pair of columns, rho_i + rho_j and the responses that hold one of the two stay fixed. Which
one each holds is summed out, the split of rho is drawn from several candidates, and the
responses are then reassigned. Pairs are chosen and batched by quantities that the move
leaves unchanged. A response with two pairs in a batch takes part in the first only, and keeps
its column in the other, so that the pairs of a batch are independent.
"""

from libc.math cimport INFINITY, exp, log, pow
from libc.stdint cimport int64_t

from hess.hotspot.sampler.likelihood cimport (
    append_member, compute_log_bayes_factor, compute_prior_odds, factorize_residual, find_member,
    get_factor_entry, move_member_last, project_predictor,
)
from hess.hotspot.sampler.prior_cache cimport evaluate_log_product
from hess.hotspot.sampler.state cimport (
    FIXED_POINT_SCALE, SPLIT_MERGE, SPLIT_POINTS, ActiveSet, ColumnAssignment, ColumnPair,
    MoveScratch, ReductionSlot, ResponseState, ThreadWorkspace,
)
from hess.hotspot.sampler.thread_pool cimport (
    parallel_for, parallel_for_responses, record_replicated_move, reduce_sums, seed_item_stream,
    seed_replicated_stream,
)
from hess.mcmc.random_stream cimport RandomStream, draw_integer, draw_uniform


cdef extern from "hotspot/split.h" nogil:
    void accumulate_split_log_odds(
        double omega, double own_weight, const double *own, double other_weight,
        const double *other, int64_t *sums,
    )

# A batch holds at most this many members per response, or else one pair. A response held fixed in
# one column constrains the split, and a large hotspot with many of them could never change columns.
cdef double MAX_BATCH_FRACTION = 0.3


cdef void update_split_merge(Replica *replica) noexcept nogil:
    cdef MoveScratch *scratch = replica.scratch
    if not replica.context.tuning.enabled[<int>SPLIT_MERGE]:
        return
    cdef int n_pairs = choose_pairs(replica), n_batch_members, index
    cdef const ReductionSlot *totals
    cdef const ColumnPair *pair
    cdef RandomStream *stream
    parallel_for(replica, propose_splits, n_pairs, 16)
    scratch.batch_stop = 0
    while scratch.batch_stop < n_pairs:
        scratch.batch_start, n_batch_members = scratch.batch_stop, 0
        while scratch.batch_stop < n_pairs:
            pair = scratch.pairs + scratch.batch_stop
            n_batch_members += count_pair_members(replica, pair.columns[0], pair.columns[1])
            if (
                n_batch_members > MAX_BATCH_FRACTION * replica.context.data.q
                and scratch.batch_stop > scratch.batch_start
            ):
                break
            scratch.batch_stop += 1
        parallel_for_responses(replica, process_batch_block)
        totals = reduce_sums(
            replica, (scratch.batch_stop - scratch.batch_start) * SPLIT_POINTS, True
        )
        stream = seed_replicated_stream(replica)
        for index in range(scratch.batch_start, scratch.batch_stop):
            sample_split(replica, scratch.pairs + index, totals, stream)
            totals += SPLIT_POINTS
    if n_pairs:
        scratch.batch_start = n_pairs
        parallel_for_responses(replica, process_batch_block)


cdef inline int count_pair_members(const Replica *replica, int i, int j) noexcept nogil:
    return replica.cache.column_counts[i] + replica.cache.column_counts[j]


cdef int choose_pairs(Replica *replica) noexcept nogil:
    cdef MoveScratch *scratch = replica.scratch
    cdef int p = replica.context.data.p, n_pairs = 0, i, j
    cdef int matching = draw_integer(
        seed_replicated_stream(replica), replica.context.data.n_matchings
    )
    cdef const int *partner = replica.context.data.matchings + <size_t>p * matching
    for i in range(p):
        scratch.pair_index[i] = -1
    for i in range(p):
        j = partner[i]
        if count_pair_members(replica, i, j) >= replica.context.tuning.min_pair_members and i < j:
            scratch.pairs[n_pairs].columns[0], scratch.pairs[n_pairs].columns[1] = i, j
            scratch.pair_index[i] = scratch.pair_index[j] = n_pairs
            n_pairs += 1
    return n_pairs


cdef void propose_splits(
    Replica *replica, ThreadWorkspace *workspace, int start, int stop
) noexcept nogil:
    """Candidate splits: the current one, new draws, and the mirror image of each.

    The fraction f has the prior (f (1 - f))^(shape - 1). It is drawn uniformly with probability
    1 / 2, and otherwise from the prior's spike at zero, which merges a hotspot into one column.
    """
    cdef RandomStream *stream = seed_item_stream(replica, workspace, start)
    cdef double spike_shape = min(replica.parameters.rho_shape, 1.0)
    cdef double first, second, total, f, a, b, log_weight
    cdef ColumnPair *pair
    cdef int index, t
    for index in range(start, stop):
        pair = replica.scratch.pairs + index
        first, second = (
            replica.parameters.rho[pair.columns[0]], replica.parameters.rho[pair.columns[1]]
        )
        total = first + second
        for t in range(0, SPLIT_POINTS, 2):
            if t:
                f = draw_uniform(stream)
                f = pow(f, 1 / spike_shape) if draw_uniform(stream) < 0.5 else f
                f = f if f > 1e-87 else 0
                first, second = total * f, total * (1 - f)
            a, b = pow(first / total, 1 - spike_shape), pow(second / total, 1 - spike_shape)
            log_weight = (
                evaluate_log_product(&replica.cache.omega_table, first)
                + evaluate_log_product(&replica.cache.omega_table, second)
            )
            log_weight -= log(spike_shape * (a + b) + 2 * a * b)
            if replica.parameters.rho_shape > 1:
                log_weight += (replica.parameters.rho_shape - 1) * log(first * second)
            pair.rho[0][t] = pair.rho[1][t + 1] = first
            pair.rho[1][t] = pair.rho[0][t + 1] = second
            pair.log_weight[t] = pair.log_weight[t + 1] = log_weight


cdef void process_batch_block(
    Replica *replica, ThreadWorkspace *workspace, int start, int stop
) noexcept nogil:
    """Sample the previous batch's assignments and accumulate this batch's weights, in one pass."""
    cdef int i
    for i in range(start, stop):
        if replica.scratch.assignments[i].pair >= 0:
            sample_column_assignment(replica, i, workspace)
        accumulate_split_weights(replica, i, workspace)


cdef inline void accumulate_split_weights(
    Replica *replica, int i, ThreadWorkspace *workspace
) noexcept nogil:
    cdef MoveScratch *scratch = replica.scratch
    cdef ResponseState *state = replica.responses + i
    cdef ColumnAssignment *assignment = scratch.assignments + i
    cdef ActiveSet *active_set = &state.active_set
    cdef unsigned int batch_size = scratch.batch_stop - scratch.batch_start
    cdef int n_in_batch = 0, position, j, index, side, resampled_column = -1
    cdef const ColumnPair *pair
    for position in range(active_set.size):
        j = workspace.index_buffer[n_in_batch] = active_set.members[position]
        n_in_batch += <unsigned int>(scratch.pair_index[j] - scratch.batch_start) < batch_size
    for position in range(n_in_batch):
        j = workspace.index_buffer[position]
        index = scratch.pair_index[j]
        if (
            (resampled_column < 0 or index < assignment.pair)
            and find_member(active_set, get_partner(scratch.pairs + index, j)) < 0
        ):
            resampled_column, assignment.pair = j, index
    cdef double own_weight
    for position in range(n_in_batch):
        j = workspace.index_buffer[position]
        pair, own_weight = scratch.pairs + scratch.pair_index[j], 1
        if j == resampled_column:
            own_weight = compute_column_likelihoods(
                replica, state, assignment, j, get_partner(pair, j), workspace
            )
        side = j == pair.columns[1]
        accumulate_split_log_odds(
            replica.parameters.omega[replica.context.data.first_response + i], own_weight,
            pair.rho[side], assignment.other_weight if j == resampled_column else 0,
            pair.rho[1 - side],
            &workspace.reduction[
                (scratch.pair_index[j] - scratch.batch_start) * SPLIT_POINTS
            ].fixed_point
        )


cdef inline int get_partner(const ColumnPair *pair, int j) noexcept nogil:
    return pair.columns[0] + pair.columns[1] - j


cdef double compute_column_likelihoods(
    const Replica *replica, ResponseState *state, ColumnAssignment *assignment, int own, int other,
    ThreadWorkspace *workspace
) noexcept nogil:
    """Store the likelihood with each column, scaled to a maximum of 1; return `own_weight`."""
    cdef ActiveSet *active_set = &state.active_set
    cdef int size = active_set.size - 1
    cdef double log_ratio = -INFINITY, smaller
    move_member_last(active_set, find_member(active_set, own), workspace)
    if project_predictor(&replica.context.data, active_set, size, other, workspace.entry):
        factorize_residual(active_set, size, state.g, workspace)
        log_ratio = (
            replica.inverse_temperature
            * (
                compute_log_bayes_factor(active_set, workspace.entry, workspace)
                - compute_log_bayes_factor(
                    active_set, get_factor_entry(active_set, size), workspace
                )
            )
        )
    smaller = exp(-abs(log_ratio))
    assignment.own_weight, assignment.other_weight = (
        (smaller, 1.0) if log_ratio > 0 else (1.0, smaller)
    )
    return assignment.own_weight


cdef void sample_split(
    Replica *replica, const ColumnPair *pair, const ReductionSlot *totals, RandomStream *stream
) noexcept nogil:
    cdef double weights[SPLIT_POINTS]
    cdef double max_log_weight = -INFINITY, total = 0
    cdef int t
    for t in range(SPLIT_POINTS):
        weights[t] = (
            pair.log_weight[t] + (totals[t].fixed_point - totals[0].fixed_point) / FIXED_POINT_SCALE
        )
        max_log_weight = max(max_log_weight, weights[t])
    for t in range(SPLIT_POINTS):
        total += exp(weights[t] - max_log_weight) if weights[t] > max_log_weight - 40 else 0
        weights[t] = total
    total *= draw_uniform(stream)
    t = 0
    while weights[t] < total:
        t += 1
    record_replicated_move(replica, replica.context.thread_pool.workspaces, SPLIT_MERGE, t > 0)
    replica.parameters.rho[pair.columns[0]], replica.parameters.rho[pair.columns[1]] = (
        pair.rho[0][t], pair.rho[1][t]
    )


cdef void sample_column_assignment(
    Replica *replica, int i, ThreadWorkspace *workspace
) noexcept nogil:
    cdef ResponseState *state = replica.responses + i
    cdef ColumnAssignment *assignment = replica.scratch.assignments + i
    cdef int k = replica.context.data.first_response + i
    cdef int own = state.active_set.members[state.active_set.size - 1]
    cdef int other = get_partner(replica.scratch.pairs + assignment.pair, own)
    cdef double stay_weight = (
        assignment.own_weight
        * compute_prior_odds(replica.parameters.omega[k], replica.parameters.rho[own])
    )
    cdef double switch_weight = (
        assignment.other_weight
        * compute_prior_odds(replica.parameters.omega[k], replica.parameters.rho[other])
    )
    assignment.pair = -1
    if (
        draw_uniform(seed_item_stream(replica, workspace, k)) * (stay_weight + switch_weight)
        < switch_weight
    ):
        state.active_set.size -= 1
        append_member(&replica.context.data, &state.active_set, other, workspace)
