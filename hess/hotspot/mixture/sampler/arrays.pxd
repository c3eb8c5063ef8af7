cimport cython
from libc.stdint cimport int32_t, uint8_t

from hess.hotspot.mixture.sampler.kernels cimport Component, PredictorTable

# A log Bayes factor is stored as a byte, in steps of 1/8; 0 means that there is none.
cdef enum:
    EVIDENCE_LEVELS = 256
    MAX_EVIDENCE = 255
    NEUTRAL_EVIDENCE = 64


cdef inline uint8_t encode_evidence(double log_bayes_factor) noexcept nogil:
    return <uint8_t>min(max(8 * log_bayes_factor + NEUTRAL_EVIDENCE + 0.5, 1.0), MAX_EVIDENCE)


cdef inline double decode_evidence(int level) noexcept nogil:
    return (level - NEUTRAL_EVIDENCE) / 8.0


cdef class ArrayOwner:
    cdef list _arrays
    cdef void *retain(self, values, dtype) except NULL
    cdef void *allocate(self, Py_ssize_t byte_count) except NULL


@cython.final
cdef class LikelihoodArrays(ArrayOwner):
    # The fields are those of `likelihood.Likelihood`. Predictors are indexed in genome order.
    cdef readonly object likelihood
    cdef readonly int n, p, q, r, max_rank, max_size, pattern_count, largest_condition
    cdef int max_linked_distance  # in predictors; unlimited until the proposals give the extent of LD
    cdef PredictorTable predictors
    cdef const float *Y
    cdef const int *projection_indices
    cdef const double *residual_df
    cdef const int *ranks
    cdef const float *loadings
    cdef const double *specific_sd
    cdef const float *raw_directions
    cdef const double *subset_probabilities  # by size: the prior probability of one subset


cdef struct Signal:
    int predictor
    Component component


@cython.final
cdef class SignalTable(ArrayOwner):
    cdef readonly int first, row_count
    cdef int r, max_size
    cdef int *sizes
    cdef Signal *signals           # (rows, max_size)
    cdef float *effects            # (rows, max_size, r)
    cdef double *precisions        # (rows, r): tau, the inverse of the residual SD
    cdef dict views

    cdef inline bint owns(self, int response) noexcept nogil:
        return 0 <= response - self.first < self.row_count


@cython.final
cdef class ProposalArrays(ArrayOwner):
    # The fields are those of `proposals.Proposals`.
    cdef SignalTable reference
    cdef int linkage_reach, matching_count
    cdef const int *group_offsets
    cdef const int *starts
    cdef const int *stops
    cdef const float *step_counts
    cdef const float *birth_weights
    cdef const Py_ssize_t *entry_offsets
    cdef const int *entry_predictors
    cdef const float *entry_cumulative
    cdef int candidate_count
    cdef const int *candidate_predictors
    cdef const uint8_t *candidate_evidence
    cdef object candidate_view
    # Quantised Bayes factors of every response for one predictor, filled on demand.
    cdef int32_t *evidence_slots
    cdef uint8_t *evidence_rows
    cdef int32_t evidence_size, evidence_capacity
