"""NumPy arrays as the pointers that the moves use without the GIL."""

cimport cython

from hess.hotspot.mixture.sampler.kernels cimport Projection

import numpy as np

from hess.core.arrays import allocate_aligned_zeros

PREDICTOR_TABLE_BYTES = 256 * 2**20
EVIDENCE_TABLE_BYTES = 128 * 2**20
# A birth with the approximate posterior odds x is proposed at a rate in proportion to x^BIRTH_POWER.
BIRTH_POWER = 0.75
SIGNAL_DTYPE = np.dtype(
    {
        "names": ["predictor", "pattern", "lane", "subset"],
        "formats": [np.int32, np.int16, np.int16, np.uint64],
        "offsets": [0, 8, 10, 16],
    }
)
assert SIGNAL_DTYPE.itemsize == sizeof(Signal)


cdef class ArrayOwner:
    """Keeps arrays alive for as long as the pointers into them."""

    def __cinit__(self):
        self._arrays = []

    cdef void *retain(self, values, dtype) except NULL:
        """Return the address of `values`, which is copied only if its type or layout differs."""
        array = np.ascontiguousarray(values, dtype)
        self._arrays.append(array)
        return <void *><size_t>array.ctypes.data

    cdef void *allocate(self, Py_ssize_t byte_count) except NULL:
        """Return zeros. Pages that are never written take no memory."""
        return self.retain(allocate_aligned_zeros((max(byte_count, 1),), np.uint8), np.uint8)


@cython.final
cdef class LikelihoodArrays(ArrayOwner):
    """The data that all chains and threads of one process share."""

    def __init__(self, likelihood):
        self.likelihood = likelihood
        self.q, self.r, self.n = likelihood.Y.shape
        self.p = len(likelihood.study_indices)
        self.max_rank = likelihood.covariance.loadings.shape[1]
        self.max_size, self.pattern_count = likelihood.max_size, likelihood.pattern_count
        self.max_linked_distance = self.p
        self.largest_condition = likelihood.residual_df.sum(axis=0).argmax()
        self.Y = <float *>self.retain(likelihood.Y, np.float32)
        self.projection_indices = <int *>self.retain(likelihood.projection_indices, np.intc)
        self.residual_df = <double *>self.retain(likelihood.residual_df, float)
        self.ranks = <int *>self.retain(likelihood.covariance.ranks, np.intc)
        self.loadings = <float *>self.retain(likelihood.covariance.loadings, np.float32)
        self.specific_sd = <double *>self.retain(likelihood.covariance.specific_sd, float)
        self.raw_directions = <float *>self.retain(likelihood.raw_directions, np.float32)
        self.subset_probabilities = <double *>self.retain(likelihood.subset_probabilities, float)

        cdef Py_ssize_t projection_count = len(likelihood.projections)
        cdef Projection *projections = <Projection *>self.allocate(projection_count * sizeof(Projection))
        padded_bases = {}  # projections that differ in their shrinkage alone share a basis
        for index, projection in enumerate(likelihood.projections):
            if id(projection.basis) not in padded_bases:
                padded_bases[id(projection.basis)] = self._pad(projection.basis)
            projections[index].rank = len(projection.basis)
            projections[index].mask = <float *>self.retain(self._pad(projection.mask[None]), np.float32)
            projections[index].basis = <float *>self.retain(padded_bases[id(projection.basis)], np.float32)
            projections[index].shrinkage = <float *>self.retain(projection.shrinkage, np.float32)

        cdef PredictorTable *table = &self.predictors
        table.sample_count, table.n, table.predictor_count = likelihood.genotypes.shape[1], self.n, self.p
        table.genotypes = <float *>self.retain(likelihood.genotypes, np.float32)
        table.study_indices = <int *>self.retain(likelihood.study_indices, np.intc)
        table.means = <float *>self.retain(likelihood.genotype_means, np.float32)
        table.multipliers = <float *>self.retain(likelihood.genotype_multipliers, np.float32)
        table.projections = projections
        table.slots = <int32_t *>self.allocate(projection_count * self.p * sizeof(int32_t))
        table.capacity = min(PREDICTOR_TABLE_BYTES // (4 * self.n), 2 * projection_count * self.p)
        table.rows = <float *>self.allocate(<Py_ssize_t>table.capacity * self.n * sizeof(float))

    def _pad(self, rows):
        padded = allocate_aligned_zeros((len(rows), self.n), np.float32)
        padded[:, : rows.shape[1]] = rows
        return padded


@cython.final
cdef class SignalTable(ArrayOwner):
    """The signals and residual precisions of the responses from `first` on."""

    def __init__(self, LikelihoodArrays arrays, int first, int row_count):
        self.first, self.row_count, self.r, self.max_size = first, row_count, arrays.r, arrays.max_size
        self.views = {
            "sizes": np.zeros(row_count, np.intc),
            "signals": np.zeros((row_count, self.max_size), SIGNAL_DTYPE),
            "effects": np.zeros((row_count, self.max_size, self.r), np.float32),
            "precisions": np.ones((row_count, self.r)),
        }
        self.sizes = <int *>self.retain(self.views["sizes"], np.intc)
        self.signals = <Signal *>self.retain(self.views["signals"], SIGNAL_DTYPE)
        self.effects = <float *>self.retain(self.views["effects"], np.float32)
        self.precisions = <double *>self.retain(self.views["precisions"], float)

    def get_predictors(self, int response):
        row = response - self.first
        return self.views["signals"]["predictor"][row, : self.sizes[row]].copy()

    def save(self):
        """Return the signals as flat arrays, ordered by response."""
        sizes = self.views["sizes"]
        rows = np.repeat(np.arange(self.row_count, dtype=np.int32), sizes)
        slots = np.arange(len(rows)) - (np.cumsum(sizes) - sizes)[rows]
        signals = self.views["signals"][rows, slots]
        return {name: signals[name].copy() for name in SIGNAL_DTYPE.names} | {
            "response": rows + self.first,
            "effects": self.views["effects"][rows, slots],
            "precisions": self.views["precisions"].copy(),
        }

    def restore(self, state):
        """Take this table's rows from a saved state of all responses."""
        rows = state["response"] - self.first
        is_owned = (rows >= 0) & (rows < self.row_count)
        rows = rows[is_owned]
        slots = np.arange(len(rows)) - np.searchsorted(rows, rows)
        self.views["sizes"][:] = np.bincount(rows, minlength=self.row_count)
        for name in SIGNAL_DTYPE.names:
            self.views["signals"][name][rows, slots] = state[name][is_owned]
        self.views["effects"][rows, slots] = state["effects"][is_owned]
        self.views["precisions"][:] = state["precisions"][self.first : self.first + self.row_count]


@cython.final
cdef class ProposalArrays(ArrayOwner):
    """The proposal distributions that all chains and threads of one process share."""

    def __init__(self, LikelihoodArrays arrays, proposals):
        self.reference = SignalTable(arrays, 0, arrays.q)
        self.reference.restore(proposals.reference)
        self.linkage_reach, self.matching_count = proposals.linkage_reach, proposals.matching_count
        arrays.max_linked_distance = 4 * self.linkage_reach
        self.group_offsets = <int *>self.retain(proposals.group_offsets, np.intc)
        self.starts = <int *>self.retain(proposals.starts, np.intc)
        self.stops = <int *>self.retain(proposals.stops, np.intc)
        self.step_counts = <float *>self.retain(proposals.step_counts, np.float32)
        self.birth_weights = <float *>self.retain(proposals.bayes_factor_sums**BIRTH_POWER, np.float32)
        self.entry_offsets = <Py_ssize_t *>self.retain(proposals.entry_offsets, np.intp)
        self.entry_predictors = <int *>self.retain(proposals.entry_predictors, np.intc)
        self.entry_cumulative = <float *>self.retain(proposals.entry_cumulative, np.float32)
        self.candidate_view, self.candidate_count = proposals.candidate_evidence, len(proposals.candidate_predictors)
        self.candidate_predictors = <int *>self.retain(proposals.candidate_predictors, np.intc)
        self.candidate_evidence = <uint8_t *>self.retain(proposals.candidate_evidence, np.uint8)
        self.evidence_capacity = min(EVIDENCE_TABLE_BYTES // arrays.q, 2 * arrays.p)
        self.evidence_slots = <int32_t *>self.allocate(arrays.p * sizeof(int32_t))
        self.evidence_rows = <uint8_t *>self.allocate(<Py_ssize_t>self.evidence_capacity * arrays.q)
