"""Moves on one row of Gamma given omega, rho and g. Rows are then independent."""

from libc.math cimport exp, sqrt

from hess.hotspot.sampler.candidates cimport (
    SCAN_LANES, ProposalWeights, compute_proposal_weights, find_candidate, get_shortlist_candidates,
    refresh_shortlist, select_candidate, visit_full_scans,
)
from hess.hotspot.sampler.likelihood cimport (
    compute_log_bayes_factor, compute_prior_odds, factorize_residual, get_factor_entry,
    move_member_last, project_predictor, store_member,
)
from hess.hotspot.sampler.moves.imputation cimport impute_cells
from hess.hotspot.sampler.state cimport (
    BIRTH_DEATH, IMPUTE, SCAN, SHORTLIST, ActiveSet, Move, ResponseData, ResponseState, SamplerData,
)
from hess.hotspot.sampler.thread_pool cimport parallel_for_responses, record_move, seed_item_stream
from hess.mcmc.random_stream cimport RandomStream, draw_integer, draw_uniform


cdef extern from * nogil:
    void __builtin_prefetch(const void *address)


cdef ModelChange propose_slot_change(
    Replica *replica, int i, const CandidateSet *candidates, double odds, ThreadWorkspace *workspace
) noexcept nogil:
    """Empty one slot of the model and resample it from its conditional over the candidates.

    The slot is one of the m members among the candidates, or a new one, each with probability
    1 / (m + 1), so one draw adds, deletes or swaps. The weights are single precision, so the draw
    is a Metropolis-Hastings proposal; the returned change has passed the exact test, and the added
    predictor's entry is in `workspace.entry`. The prior odds are omega rho / (1 - omega rho), or
    `odds` for all predictors if it is not 0.
    """
    cdef ResponseState *state = replica.responses + i
    cdef ActiveSet *active_set = &state.active_set
    cdef RandomStream *stream = &workspace.stream
    cdef ModelChange change = ModelChange(-1, -1), no_change = ModelChange(-1, -1)
    cdef int n_eligible = 0, position, dropped_index = -1, added_index = -1
    for position in range(active_set.size):
        workspace.index_buffer[n_eligible] = position
        n_eligible += find_candidate(candidates, active_set.members[position]) >= 0
    cdef int slot = draw_integer(stream, n_eligible + 1)
    if slot < n_eligible:
        move_member_last(active_set, workspace.index_buffer[slot], workspace)
        change.dropped = active_set.members[active_set.size - 1]
        dropped_index = find_candidate(candidates, change.dropped)
        n_eligible -= 1
    elif active_set.size == replica.context.data.max_model_size or candidates.count == 0:
        return no_change
    cdef int size = active_set.size - (dropped_index >= 0)

    cdef ProposalWeights proposal = compute_proposal_weights(
        replica, state, candidates, size, workspace
    )
    # Hastings factor: with the slot empty, the model has one slot fewer to choose from.
    cdef double null_weight = exp(proposal.log_null_weight) * (n_eligible + 2) / (n_eligible + 1)
    cdef double target = draw_uniform(stream) * (proposal.total + null_weight)
    if target < proposal.total:
        added_index = select_candidate(candidates, target, workspace)
    if added_index == dropped_index:
        return no_change

    # For the added and the dropped predictor: exact weight / proposal weight.
    cdef double omega = replica.parameters.omega[replica.context.data.first_response + i]
    cdef double log_ratio = 0
    cdef double ratio = 1
    if added_index >= 0:
        change.added = (
            candidates.ids[added_index] if candidates.ids else candidates.start + added_index
        )
        if (
            workspace.weights[added_index] == 0
            or not project_predictor(
                &replica.context.data, active_set, size, change.added, workspace.entry
            )
        ):
            return no_change
        log_ratio += (
            replica.inverse_temperature
            * compute_log_bayes_factor(active_set, workspace.entry, workspace)
            + proposal.log_null_weight
        )
        ratio *= (
            (odds or compute_prior_odds(omega, replica.parameters.rho[change.added]))
            / workspace.weights[added_index]
        )
    if dropped_index >= 0:
        log_ratio -= (
            replica.inverse_temperature
            * compute_log_bayes_factor(active_set, get_factor_entry(active_set, size), workspace)
            + proposal.log_null_weight
        )
        ratio *= (
            workspace.weights[dropped_index]
            / (odds or compute_prior_odds(omega, replica.parameters.rho[change.dropped]))
        )
    return change if draw_uniform(stream) < ratio * exp(log_ratio) else no_change


cdef inline void resample_slot(
    Replica *replica, int i, const CandidateSet *candidates, Move move, ThreadWorkspace *workspace
) noexcept nogil:
    cdef ActiveSet *active_set = &replica.responses[i].active_set
    cdef ModelChange change = propose_slot_change(replica, i, candidates, 0, workspace)
    record_move(replica, workspace, move, change.dropped != change.added)
    active_set.size -= change.dropped >= 0
    if change.added >= 0:
        store_member(active_set, active_set.size, change.added, workspace.entry, workspace)


cdef void scan_responses(Replica *replica) noexcept nogil:
    if replica.context.tuning.enabled[<int>SCAN]:
        parallel_for_responses(replica, scan_block)


cdef void scan_block(
    Replica *replica, ThreadWorkspace *workspace, int start, int stop
) noexcept nogil:
    if (
        draw_uniform(
            seed_item_stream(
                replica, workspace,
                replica.context.data.q + replica.context.data.first_response + start
            )
        )
        < replica.context.tuning.scan_rate
    ):
        visit_full_scans(replica, workspace, start, stop, select_every_response, scan_response)


cdef bint select_every_response(const Replica *replica, int i) noexcept nogil:
    return True


cdef void scan_response(
    Replica *replica, int i, CandidateSet *candidates, ThreadWorkspace *workspace
) noexcept nogil:
    """Propose from all predictors, at once or by segment, which allows more changes per scan."""
    cdef RandomStream *stream = seed_item_stream(
        replica, workspace, replica.context.data.first_response + i
    )
    cdef int segment_size = replica.context.tuning.segment_size, p = replica.context.data.p_padded
    cdef int end
    if (
        not replica.context.data.gram32
        or draw_uniform(stream) < replica.context.tuning.unsegmented_scan_fraction
    ):
        resample_slot(replica, i, candidates, SCAN, workspace)
        return
    end = SCAN_LANES * (1 + draw_integer(stream, segment_size // SCAN_LANES))
    while candidates.start < p:
        candidates.count = min(end, p) - candidates.start
        candidates.rho = replica.cache.rho32 + candidates.start
        resample_slot(replica, i, candidates, SCAN, workspace)
        candidates.start, end = end, end + segment_size


cdef void update_responses(Replica *replica) noexcept nogil:
    parallel_for_responses(replica, update_block)


cdef void update_block(
    Replica *replica, ThreadWorkspace *workspace, int start, int stop
) noexcept nogil:
    cdef ResponseState *state
    cdef int i, step
    for i in range(start, stop):
        state = replica.responses + i
        if i + 1 < stop:
            prefetch_response(replica, state + 1)
        seed_item_stream(replica, workspace, replica.context.data.first_response + i)
        if replica.context.data.responses[i].n_missing:
            update_missing_cells(replica, i, workspace)
        if replica.context.tuning.enabled[<int>SHORTLIST]:
            resample_from_shortlist(replica, i, workspace)
        if replica.context.tuning.enabled[<int>BIRTH_DEATH]:
            for step in range(
                draw_step_count(
                    replica, state, replica.context.tuning.birth_death_step_scale, workspace
                )
            ):
                record_move(
                    replica, workspace, BIRTH_DEATH, update_birth_death(replica, i, workspace)
                )
        if replica.adapting:
            state.mean_model_size += (
                (state.active_set.size - state.mean_model_size) / (1 + replica.sweep / 3.0)
            )


cdef inline void prefetch_bytes(const void *start, int n_bytes) noexcept nogil:
    cdef int offset
    for offset in range(0, n_bytes, 64):
        __builtin_prefetch(<const char *>start + offset)


cdef inline void prefetch_response(
    const Replica *replica, const ResponseState *state
) noexcept nogil:
    """The response states exceed the CPU caches, and each spans several buffers."""
    cdef int r = state.active_set.r, size = state.active_set.size
    cdef int count = replica.context.tuning.shortlist_size
    prefetch_bytes(state.shortlist.ids, count * sizeof(int))
    prefetch_bytes(state.shortlist.cross, r * count * sizeof(float))
    prefetch_bytes(state.active_set.scatter_matrix, r * r * sizeof(double))
    if size:
        prefetch_bytes(state.active_set.members, 1)
        prefetch_bytes(state.active_set.factor, size * (r + size // 2 + 1) * sizeof(double))
        prefetch_bytes(state.shortlist.gram, state.shortlist.n_slots * (count + 1) * sizeof(float))
        prefetch_bytes(state.active_set.Y, r * replica.context.data.n * sizeof(double))


cdef inline int draw_step_count(
    const Replica *replica, const ResponseState *state, double step_scale,
    ThreadWorkspace *workspace
) noexcept nogil:
    """Steps proportional to each response's standard deviation minimise the total variance."""
    return <int>(
        step_scale * sqrt(replica.context.tuning.model_size_offset + state.mean_model_size)
        + draw_uniform(&workspace.stream)
    )


cdef void update_missing_cells(Replica *replica, int i, ThreadWorkspace *workspace) noexcept nogil:
    """Impute at a rate that grows with the missing fraction: few cells carry little information."""
    cdef const ResponseData *response = replica.context.data.responses + i
    cdef double rate = (
        replica.context.tuning.imputation_rate_scale
        * sqrt(response.n_missing / <double>(response.r * replica.context.data.n))
    )
    cdef bint should_impute = (
        replica.context.tuning.enabled[<int>IMPUTE] and draw_uniform(&workspace.stream) < rate
    )
    if should_impute:
        record_move(replica, workspace, IMPUTE, impute_cells(replica, i, workspace))
    # A replica exchange also replaces the imputed cells.
    if should_impute or replica.context.tuning.n_replicas > 1:
        refresh_shortlist(replica, replica.responses + i, workspace)


cdef void resample_from_shortlist(
    Replica *replica, int i, ThreadWorkspace *workspace
) noexcept nogil:
    cdef ResponseState *state = replica.responses + i
    cdef const int *ids = state.shortlist.ids
    cdef CandidateSet candidates
    cdef int index, step
    for index in range(replica.context.tuning.shortlist_size):
        workspace.shortlist_rho[index] = replica.cache.rho32[ids[index]]
    for step in range(
        draw_step_count(replica, state, replica.context.tuning.shortlist_step_scale, workspace)
    ):
        candidates = get_shortlist_candidates(
            replica, state, workspace.shortlist_rho,
            replica.parameters.omega[replica.context.data.first_response + i], workspace
        )
        resample_slot(replica, i, &candidates, SHORTLIST, workspace)


cdef bint update_birth_death(Replica *replica, int i, ThreadWorkspace *workspace) noexcept nogil:
    """Add a predictor drawn in proportion to rho, or delete a member.

    This proposes high-rho columns that are not on the shortlist, and deletes unlisted members.
    """
    cdef const SamplerData *data = &replica.context.data
    cdef ResponseState *state = replica.responses + i
    cdef ActiveSet *active_set = &state.active_set
    cdef RandomStream *stream = &workspace.stream
    cdef double omega = replica.parameters.omega[data.first_response + i]
    cdef double total = replica.cache.rho_cumulative[data.p - 1]
    cdef bint adding = draw_uniform(stream) < 0.5
    cdef int size = active_set.size - (not adding), j
    cdef const double *entry = workspace.entry
    if not 0 <= size < data.max_model_size:
        return False
    if adding:
        j = find_lower_bound(replica.cache.rho_cumulative, data.p, draw_uniform(stream) * total)
        if not project_predictor(data, active_set, size, j, workspace.entry):
            return False
    else:
        move_member_last(active_set, draw_integer(stream, active_set.size), workspace)
        j, entry = active_set.members[size], get_factor_entry(active_set, size)
    factorize_residual(active_set, size, state.g, workspace)
    cdef double ratio = (
        exp(replica.inverse_temperature * compute_log_bayes_factor(active_set, entry, workspace))
        * omega * total / ((1 - omega * replica.parameters.rho[j]) * (size + 1))
    )
    if adding:
        return draw_uniform(stream) < ratio and store_member(active_set, size, j, entry, workspace)
    if draw_uniform(stream) * ratio < 1:
        active_set.size = size
    return active_set.size == size


cdef inline int find_lower_bound(
    const double *sorted_values, int count, double value
) noexcept nogil:
    """The first index whose element is at least `value`."""
    cdef int first = 0, half
    while count > 1:
        half = count // 2
        first += half if sorted_values[first + half - 1] < value else 0
        count -= half
    return first
