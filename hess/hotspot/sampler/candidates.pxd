from hess.hotspot.sampler.state cimport Replica, ResponseState, SamplerData, ThreadWorkspace


cdef extern from "hotspot/scan.h" nogil:
    enum: SCAN_LANES


cdef struct CandidateSet:
    # Predictors whose single-precision products with a response and its members are available.
    int count
    const int *ids          # NULL for the consecutive predictors from `start`
    int start
    const float *rho        # one value per candidate
    float omega
    const float *cross      # X'Y: a row per condition, `stride` apart
    int stride
    const float *gram       # unless cached: a row per predictor in `gram_ids`, `stride` apart
    const int *gram_ids


cdef struct ProposalWeights:
    double total
    double log_null_weight      # the log weight of adding no predictor, on the same scale


cdef ProposalWeights compute_proposal_weights(
    const Replica *replica, ResponseState *state, const CandidateSet *candidates, int size,
    ThreadWorkspace *workspace
) noexcept nogil
cdef int select_candidate(
    const CandidateSet *candidates, double target, ThreadWorkspace *workspace
) noexcept nogil
cdef int find_candidate(const CandidateSet *candidates, int j) noexcept nogil
cdef CandidateSet get_shortlist_candidates(
    const Replica *replica, ResponseState *state, const float *rho, double omega,
    ThreadWorkspace *workspace
) noexcept nogil
cdef void refresh_shortlist(
    const Replica *replica, ResponseState *state, ThreadWorkspace *workspace
) noexcept nogil

ctypedef bint (*ResponsePredicate)(const Replica *replica, int i) noexcept nogil
ctypedef void (*CandidateVisitor)(
    Replica *replica, int i, CandidateSet *candidates, ThreadWorkspace *workspace
) noexcept nogil

cdef void visit_full_scans(
    Replica *replica, ThreadWorkspace *workspace, int start, int stop, ResponsePredicate predicate,
    CandidateVisitor visit
) noexcept nogil
