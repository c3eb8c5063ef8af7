cimport cython
from libc.stdint cimport uint8_t, uint64_t

from hess.hotspot.mixture.sampler.arrays cimport ArrayOwner, ProposalArrays
from hess.hotspot.mixture.sampler.hierarchy cimport Hierarchy
from hess.hotspot.mixture.sampler.moves.statistics cimport Move, MoveStatistics
from hess.hotspot.mixture.sampler.regression cimport Regression


cdef struct Interval:
    # A proposal distribution on the predictors from `start` to `stop`: a mixture of a response's
    # own list, the hotspots, and the uniform distribution.
    int start, stop
    double birth_rate
    double list_fraction, hotspot_fraction
    int entry_count
    const int *entry_predictors
    const float *entry_cumulative
    int first_hotspot, hotspot_stop


@cython.final
cdef class HotspotProposals(ArrayOwner):
    # By hotspot, in ascending order of predictor.
    cdef double *cumulative      # of the proposal weights
    cdef double *birth_rates     # for a Bayes factor and an omega of 1
    cdef uint8_t **evidence      # its row of the shared table, or NULL
    cdef double evidence_rates[256]
    cdef void index_hotspots(self, Hierarchy hierarchy, ProposalArrays proposals) noexcept nogil


@cython.final
cdef class SignalMoves(ArrayOwner):
    cdef Regression regression, reference
    cdef Hierarchy hierarchy
    cdef ProposalArrays proposals
    cdef HotspotProposals hotspots
    cdef MoveStatistics statistics
    cdef const bint *is_enabled
    cdef const double *reference_weights
    cdef uint8_t *is_linked      # by sorted hotspot
    cdef int response

    cdef double update_response(self, int response, double effort, uint64_t key) noexcept nogil
    cdef inline int round_randomly(self, double value) noexcept nogil
    cdef void load_proposal(self, Interval *interval, int group) noexcept nogil
    cdef void update_intervals(self, const int *size) noexcept nogil
    cdef void update_hotspot_links(self, const int *size) noexcept nogil
    cdef uint8_t compute_evidence(self, int predictor) noexcept nogil
    cdef int draw_predictor(self, const Interval *interval) noexcept nogil
    cdef double get_proposal_probability(self, const Interval *interval, int predictor) noexcept nogil
    cdef void update_slot(self, const Interval *interval, int slot, int other_count, Move move) noexcept nogil
    cdef void update_neighbors(self, const int *size) noexcept nogil
    cdef void choose_candidate(self, int slot, int count, double *weights, Move move) noexcept nogil
