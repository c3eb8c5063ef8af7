# distutils: sources = csrc/hotspot/scan.c
"""Compute a response's proposal weights over its shortlist or over all predictors."""

from libc.stdlib cimport realloc

from hess.hotspot.sampler.likelihood cimport factorize_residual, find_member, get_factor_entry
from hess.hotspot.sampler.state cimport ActiveSet, Shortlist


cdef extern from "hotspot/scan.h" nogil:
    ctypedef struct ScanInput:
        int size, n_conditions
        const float *triangle
        const float **products
        const float *rho
        float omega, shrinkage, half_nu
        float *scratch

    double compute_scan_weights(
        const ScanInput *scan, int count, float *weights, float *sums, double *log_shift
    )
    int search_scan_weights(const float *weights, const float *sums, int count, double target)
    int find_predictor_index(const int *ids, int count, int predicate)
    void compute_scan_products(
        const float *X, int n, const int *ids, int count, const float *vector, float *out
    )


cdef ProposalWeights compute_proposal_weights(
    const Replica *replica, ResponseState *state, const CandidateSet *candidates, int size,
    ThreadWorkspace *workspace
) noexcept nogil:
    """Fill `workspace.weights` with the posterior odds of adding each candidate.

    The odds are given the first `size` members, for which `workspace.residual` is also set.
    """
    cdef const ActiveSet *active_set = &state.active_set
    cdef int r = active_set.r, i, a, b
    cdef float *triangle = workspace.triangle
    cdef const double *entry = active_set.factor
    cdef ProposalWeights proposal
    cdef double log_shift
    factorize_residual(active_set, size, state.g, workspace)
    for i in range(size):
        workspace.products[i] = get_member_products(
            replica, state, candidates, active_set.members[i], workspace
        )
        for b in range(i):
            triangle[b] = entry[r + b]
        triangle[i] = 1 / <float>entry[r + i]
        triangle += i + 1
        entry += r + i + 1
    for a in range(r):
        workspace.products[size + a] = (
            candidates.cross + <size_t>a * candidates.stride + candidates.start
        )
        entry = active_set.factor
        for i in range(size):
            triangle[i] = entry[a]
            entry += r + i + 1
        for b in range(a + 1):
            triangle[size + b] = workspace.residual.lower[a * r + b]
        triangle += size + a + 1
    cdef ScanInput scan = ScanInput(
        size, r, workspace.triangle, workspace.products, candidates.rho, candidates.omega,
        workspace.residual.shrinkage, replica.inverse_temperature * active_set.nu / 2,
        workspace.substitution_buffer
    )
    proposal.total = compute_scan_weights(
        &scan, candidates.count, workspace.weights, workspace.weight_sums, &log_shift
    )
    proposal.log_null_weight = (
        replica.inverse_temperature * r * workspace.residual.half_log_g - log_shift
    )
    return proposal


cdef int select_candidate(
    const CandidateSet *candidates, double target, ThreadWorkspace *workspace
) noexcept nogil:
    return search_scan_weights(workspace.weights, workspace.weight_sums, candidates.count, target)


cdef int find_candidate(const CandidateSet *candidates, int j) noexcept nogil:
    """Return the index of predictor j among the candidates, or -1."""
    if candidates.ids:
        return find_predictor_index(candidates.ids, candidates.count, j)
    return (
        j - candidates.start if candidates.start <= j < candidates.start + candidates.count else -1
    )


cdef inline const float *get_member_products(
    const Replica *replica, ResponseState *state, const CandidateSet *candidates, int j,
    ThreadWorkspace *workspace
) noexcept nogil:
    cdef size_t index = 0
    if candidates.ids:
        return get_shortlist_products(replica, state, j, workspace)
    if replica.context.data.gram32:
        return (
            replica.context.data.gram32 + <size_t>j * replica.context.data.p_padded
            + candidates.start
        )
    while candidates.gram_ids[index] != j:
        index += 1
    return candidates.gram + index * candidates.stride + candidates.start


cdef const float *get_shortlist_products(
    const Replica *replica, ResponseState *state, int j, ThreadWorkspace *workspace
) noexcept nogil:
    """Member j's products with the shortlist, cached until a later member needs the slot."""
    cdef const SamplerData *data = &replica.context.data
    cdef Shortlist *shortlist = &state.shortlist
    cdef int count = replica.context.tuning.shortlist_size, slot, i
    for slot in range(shortlist.n_slots):
        if shortlist.slot_ids[slot] == j:
            return shortlist.gram + slot * count
    slot = shortlist.next_slot
    while find_member(&state.active_set, shortlist.slot_ids[slot]) >= 0:
        slot = (slot + 1) % shortlist.n_slots
    shortlist.next_slot = (slot + 1) % shortlist.n_slots
    shortlist.slot_ids[slot] = j
    cdef float *out = shortlist.gram + slot * count
    cdef const float *cached
    if data.gram32:
        cached = data.gram32 + <size_t>j * data.p_padded
        for i in range(count):
            out[i] = cached[shortlist.ids[i]]
    else:
        compute_scan_products(
            data.X32, data.n, shortlist.ids, count, data.X32 + <size_t>j * data.n, out
        )
    return out


cdef CandidateSet get_shortlist_candidates(
    const Replica *replica, ResponseState *state, const float *rho, double omega,
    ThreadWorkspace *workspace
) noexcept nogil:
    """Valid for one model change. Empty if the members' products cannot be allocated."""
    cdef Shortlist *shortlist = &state.shortlist
    cdef int count = replica.context.tuning.shortlist_size
    if (
        shortlist.n_slots < state.active_set.size
        and not grow_slots(shortlist, state.active_set.size + 1, count)
    ):
        count, workspace.out_of_memory = 0, True
    return CandidateSet(count, shortlist.ids, 0, rho, omega, shortlist.cross, count, NULL, NULL)


cdef bint grow_slots(Shortlist *shortlist, int n_slots, int count) noexcept nogil:
    cdef void *resized = realloc(shortlist.gram, n_slots * (count * sizeof(float) + sizeof(int)))
    cdef int slot
    if not resized:
        return False
    shortlist.gram, shortlist.n_slots = <float *>resized, n_slots
    shortlist.slot_ids = <int *>(shortlist.gram + n_slots * count)
    for slot in range(n_slots):
        shortlist.slot_ids[slot] = -1
    return True


cdef void refresh_shortlist(
    const Replica *replica, ResponseState *state, ThreadWorkspace *workspace
) noexcept nogil:
    """Recompute X'Y on the shortlist, after either has changed."""
    cdef const SamplerData *data = &replica.context.data
    cdef int count = replica.context.tuning.shortlist_size, a
    for a in range(state.active_set.r):
        convert_to_float(state.active_set.Y + a * data.n, data.n, workspace.float_vector)
        compute_scan_products(
            data.X32, data.n, state.shortlist.ids, count, workspace.float_vector,
            state.shortlist.cross + a * count,
        )


cdef inline void convert_to_float(const double *values, int count, float *out) noexcept nogil:
    cdef int i
    for i in range(count):
        out[i] = values[i]


cdef void multiply_vectors(ThreadWorkspace *workspace, int n_vectors) noexcept with gil:
    """NumPy releases the GIL for the product, and its BLAS is already loaded, unlike SciPy's."""
    (<object>workspace.matmul_callback)(n_vectors)


cdef inline int count_uncached_vectors(const Replica *replica, int i) noexcept nogil:
    cdef const ActiveSet *active_set = &replica.responses[i].active_set
    return (
        (0 if replica.context.data.responses[i].cross else active_set.r)
        + (0 if replica.context.data.gram32 else active_set.size)
    )


cdef void visit_full_scans(
    Replica *replica, ThreadWorkspace *workspace, int start, int stop, ResponsePredicate predicate,
    CandidateVisitor visit
) noexcept nogil:
    """Call `visit` with all predictors as candidates, for each response that passes `predicate`.

    Uncached products come from one matrix product of up to `max_vectors` vectors. Without the Gram
    cache they cover only the current members, so the candidate set is valid for one model change.
    """
    cdef const SamplerData *data = &replica.context.data
    cdef const ActiveSet *active_set
    cdef int n = data.n, p = data.p_padded, n_vectors, batch_stop, i, position
    cdef const float *products
    cdef CandidateSet candidates
    while start < stop:
        n_vectors, batch_stop = 0, start
        while (
            batch_stop < stop
            and n_vectors + count_uncached_vectors(replica, batch_stop)
            <= replica.context.tuning.max_vectors
        ):
            active_set = &replica.responses[batch_stop].active_set
            if predicate(replica, batch_stop):
                if not data.responses[batch_stop].cross:
                    convert_to_float(
                        active_set.Y, active_set.r * n, workspace.vectors + n_vectors * n
                    )
                    n_vectors += active_set.r
                for position in range(0 if data.gram32 else active_set.size):
                    convert_to_float(
                        data.X + <size_t>active_set.members[position] * n, n,
                        workspace.vectors + n_vectors * n
                    )
                    n_vectors += 1
            batch_stop += 1
        if n_vectors:
            multiply_vectors(workspace, n_vectors)
        products = workspace.vector_products
        for i in range(start, batch_stop):
            if not predicate(replica, i):
                continue
            active_set = &replica.responses[i].active_set
            candidates = CandidateSet(
                p, NULL, 0, replica.cache.rho32, replica.parameters.omega[data.first_response + i],
                data.responses[i].cross, p, NULL, workspace.scanned_members
            )
            if not candidates.cross:
                candidates.cross = products
                products += <size_t>active_set.r * p
            candidates.gram = products
            for position in range(0 if data.gram32 else active_set.size):
                workspace.scanned_members[position] = active_set.members[position]
                products += p
            visit(replica, i, &candidates, workspace)
        start = batch_stop
