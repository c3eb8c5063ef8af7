"""Choose each response's shortlist during burn-in. This changes only later proposals.

A predictor is scored as an addition to the current model and as a replacement for each of its
members, so one that has an effect only conditional on another is listed too.
"""

from libc.math cimport exp
from libc.stdlib cimport qsort
from libc.string cimport memset

from hess.hotspot.sampler.candidates cimport (
    CandidateSet, ProposalWeights, compute_proposal_weights, refresh_shortlist, visit_full_scans,
)
from hess.hotspot.sampler.likelihood cimport move_member_last
from hess.hotspot.sampler.state cimport ResponseState, Shortlist, ThreadWorkspace
from hess.hotspot.sampler.thread_pool cimport parallel_for_responses

cdef float SCORE_DECAY = 0.8


cdef void update_shortlists(Replica *replica) noexcept nogil:
    cdef int sweep = replica.sweep, j
    cdef bint is_early_update = sweep < 64 and (sweep & (sweep - 1)) == 0 and sweep % 3 != 2
    if not (is_early_update or sweep % replica.context.tuning.shortlist_interval == 0):
        return
    # Add an empty column's mean rho: its sampled rho is usually near zero, but the singleton move
    # can raise it.
    cdef float empty_column_rho = (
        replica.parameters.rho_shape / (replica.parameters.rho_rate + replica.cache.omega_table.sum)
    )
    for j in range(replica.context.data.p):
        replica.scratch.smoothed_rho32[j] = replica.cache.rho32[j] + empty_column_rho
    parallel_for_responses(replica, update_block_shortlists)


cdef void update_block_shortlists(
    Replica *replica, ThreadWorkspace *workspace, int start, int stop
) noexcept nogil:
    visit_full_scans(replica, workspace, start, stop, needs_shortlist_update, update_shortlist)


cdef bint needs_shortlist_update(const Replica *replica, int i) noexcept nogil:
    """Return True if response i needs a full scan.

    If X'Y is not cached, empty models are scanned only at sweeps 0 and `shortlist_interval`.
    """
    cdef int sweep = replica.sweep
    if sweep == 0 or sweep == replica.context.tuning.shortlist_interval:
        return True
    return (
        replica.responses[i].active_set.size > 0 or replica.context.data.responses[i].cross != NULL
    )


cdef void update_shortlist(
    Replica *replica, int i, CandidateSet *candidates, ThreadWorkspace *workspace
) noexcept nogil:
    cdef ResponseState *state = replica.responses + i
    cdef Shortlist *shortlist = &state.shortlist
    cdef int size = state.active_set.size, count = replica.context.tuning.shortlist_size
    cdef int left_out, j
    cdef float *candidate_score = workspace.candidate_score
    cdef float *weights = workspace.weights
    cdef float scale
    cdef ProposalWeights proposal
    memset(candidate_score, 0, candidates.count * sizeof(float))
    for j in range(count):
        candidate_score[shortlist.ids[j]] = SCORE_DECAY * shortlist.candidate_score[j]
    candidates.rho = replica.scratch.smoothed_rho32
    for left_out in range(size + 1):
        if left_out:
            move_member_last(&state.active_set, 0, workspace)
        proposal = compute_proposal_weights(
            replica, state, candidates, size - (left_out > 0), workspace
        )
        scale = 1 / (proposal.total + exp(proposal.log_null_weight) + 1e-30)
        for j in range(candidates.count):
            candidate_score[j] += scale * weights[j]
    select_top_scores(candidate_score, replica.context.data.p, shortlist.ids, count)
    for j in range(count):
        shortlist.candidate_score[j] = candidate_score[shortlist.ids[j]]
    for j in range(shortlist.n_slots):
        shortlist.slot_ids[j] = -1
    refresh_shortlist(replica, state, workspace)


cdef void select_top_scores(
    float *candidate_score, int n_predictors, int *ids, int count
) noexcept nogil:
    """Replace `ids` by the highest-scoring predictors, in index order; `ids` is the min-heap."""
    cdef int j
    # A negated score marks a listed predictor, which the search below skips.
    for j in range(count):
        candidate_score[ids[j]] = -candidate_score[ids[j]]
    for j in range(count // 2, -1, -1):
        sift_down(candidate_score, ids, count, j)
    cdef float min_score = -candidate_score[ids[0]]
    for j in range(n_predictors):
        if candidate_score[j] > min_score:
            ids[0], candidate_score[j] = j, -candidate_score[j]
            sift_down(candidate_score, ids, count, 0)
            min_score = -candidate_score[ids[0]]
    for j in range(count):
        candidate_score[ids[j]] = -candidate_score[ids[j]]
    qsort(ids, count, sizeof(int), compare_ints)


cdef inline void sift_down(const float *negated, int *ids, int count, int parent) noexcept nogil:
    cdef int child = 2 * parent + 1
    while child < count:
        child += child + 1 < count and negated[ids[child + 1]] > negated[ids[child]]
        if negated[ids[child]] <= negated[ids[parent]]:
            return
        ids[parent], ids[child] = ids[child], ids[parent]
        parent, child = child, 2 * child + 1


cdef int compare_ints(const void *a, const void *b) noexcept nogil:
    return (<const int *>a)[0] - (<const int *>b)[0]
