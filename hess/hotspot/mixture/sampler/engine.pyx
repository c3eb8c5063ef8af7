"""One chain: the order of a sweep, and its state and running sums as Python objects."""

cimport cython
from cython.parallel cimport prange, threadid
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memset

from hess.hotspot.mixture.sampler.arrays cimport (
    ArrayOwner, LikelihoodArrays, ProposalArrays, SignalTable,
)
from hess.hotspot.mixture.sampler.hierarchy cimport Hierarchy
from hess.hotspot.mixture.sampler.kernels cimport SCALE_COUNT
from hess.hotspot.mixture.sampler.links cimport LinkTable
from hess.hotspot.mixture.sampler.moves.hotspot_birth cimport HotspotBirthMove
from hess.hotspot.mixture.sampler.moves.hyperparameters cimport HyperparameterMoves
from hess.hotspot.mixture.sampler.moves.signals cimport HotspotProposals, SignalMoves
from hess.hotspot.mixture.sampler.moves.split_merge cimport SplitMergeMove
from hess.hotspot.mixture.sampler.moves.statistics cimport (
    BIRTH_MOVE, HOTSPOT_MOVE, MOVE_COUNT, PAIR_MOVE, RATES_MOVE, WEIGHTS_MOVE, MoveStatistics,
)
from hess.mcmc.random_stream cimport derive_stream_key, seed_stream

import numpy as np

cdef enum:
    RESPONSES_PER_TASK = 16


@cython.final
cdef class Engine(ArrayOwner):
    """`signals` holds this process's responses; `hierarchy` is the same in every process."""

    cdef readonly SignalTable signals
    cdef readonly Hierarchy hierarchy
    cdef readonly object efforts  # how often each of those responses repeats its moves in a sweep
    cdef object log_likelihoods
    cdef LikelihoodArrays arrays
    cdef ProposalArrays proposals
    cdef LinkTable links
    cdef HotspotProposals hotspot_proposals
    cdef HyperparameterMoves hyperparameters
    cdef HotspotBirthMove hotspot_birth
    cdef SplitMergeMove split_merge
    cdef list workspaces
    cdef void **workspace_pointers
    cdef double *log_likelihood_pointer
    cdef const double *effort_pointer
    cdef const bint *is_enabled
    cdef uint64_t key
    cdef int thread_count

    def __init__(
        self, LikelihoodArrays arrays, ProposalArrays proposals, priors, is_enabled, rows,
        uint64_t seed, int chain, int thread_count, reduce=None,
    ):
        self.arrays, self.proposals, self.thread_count = arrays, proposals, thread_count
        self.key = derive_stream_key(seed, chain)
        self.is_enabled = <bint *>self.retain(is_enabled, np.intc)
        self.signals = SignalTable(arrays, rows.start, len(rows))
        self.hierarchy = Hierarchy(priors, arrays.p, arrays.pattern_count)
        self.links = LinkTable(self.signals, self.hierarchy, priors, reduce)
        self.hotspot_proposals = HotspotProposals(self.hierarchy)
        self.workspaces = [
            SignalMoves(
                arrays, self.signals, self.hierarchy, proposals, self.hotspot_proposals, is_enabled,
                priors.reference_weights,
            )
            for _ in range(thread_count)
        ]
        self.workspace_pointers = <void **>self.allocate(thread_count * sizeof(void *))
        for thread, workspace in enumerate(self.workspaces):
            self.workspace_pointers[thread] = <void *>workspace
        self.hyperparameters = HyperparameterMoves(self.hierarchy, self.links)
        self.hotspot_birth = HotspotBirthMove(
            self.hierarchy, self.links, proposals, (<SignalMoves>self.workspaces[0]).regression
        )
        self.split_merge = SplitMergeMove(
            self.hierarchy, self.links, [(<SignalMoves>workspace).regression for workspace in self.workspaces],
            proposals,
        )
        self.efforts = np.ones(len(rows))
        self.effort_pointer = <double *>self.retain(self.efforts, float)
        self.log_likelihoods = np.zeros(len(rows))
        self.log_likelihood_pointer = <double *>self.retain(self.log_likelihoods, float)

    def run_sweep(self, int sweep):
        cdef uint64_t key = derive_stream_key(self.key, sweep)
        with nogil:
            self.update_responses(derive_stream_key(key, 0))
            self.update_hierarchy(derive_stream_key(key, 1))
            if self.is_enabled[<int>PAIR_MOVE]:
                seed_stream(&self.split_merge.stream, derive_stream_key(key, 2))
                self.split_merge.update_pairs()

    cdef void update_responses(self, uint64_t key) noexcept nogil:
        cdef int row, first = self.signals.first
        self.hotspot_proposals.index_hotspots(self.hierarchy, self.proposals)
        for row in prange(
            self.signals.row_count, num_threads=self.thread_count, schedule="dynamic",
            chunksize=RESPONSES_PER_TASK, use_threads_if=self.thread_count > 1,
        ):
            self.log_likelihood_pointer[row] = (<SignalMoves>self.workspace_pointers[threadid()]).update_response(
                first + row, self.effort_pointer[row], key
            )

    cdef void update_hierarchy(self, uint64_t key) noexcept nogil:
        seed_stream(&self.hyperparameters.stream, key)
        self.links.gather()
        if self.is_enabled[<int>BIRTH_MOVE]:
            seed_stream(&self.hotspot_birth.stream, derive_stream_key(key, 0))
            self.links.index_exposures()
            self.hotspot_birth.update_candidates()
        self.hyperparameters.draw_event_counts()
        if self.is_enabled[<int>RATES_MOVE]:
            self.hyperparameters.update_rates()
        self.links.index_exposures()
        if self.is_enabled[<int>HOTSPOT_MOVE]:
            self.hyperparameters.update_hotspots()
        if self.is_enabled[<int>WEIGHTS_MOVE]:
            self.hyperparameters.update_class_weights()
        if self.is_enabled[<int>HOTSPOT_MOVE] or self.is_enabled[<int>WEIGHTS_MOVE] or self.is_enabled[<int>BIRTH_MOVE]:
            self.hyperparameters.update_hotspot_weights()

    def fit_hierarchy(self, int step_count):
        """Update the hierarchy alone, so that it matches the starting signals."""
        cdef int step
        for step in range(step_count):
            self.update_hierarchy(derive_stream_key(~self.key, step))

    def get_pairs(self):
        """Return response * p + predictor, in the study's order, of this process's signals."""
        pairs = np.empty(self.signals.views["sizes"].sum(), np.int64)
        cdef int64_t[::1] out = pairs
        cdef Py_ssize_t row, count = 0
        cdef int slot, predictor
        for row in range(self.signals.row_count):
            for slot in range(self.signals.sizes[row]):
                predictor = self.signals.signals[row * self.signals.max_size + slot].predictor
                out[count] = (self.signals.first + row) * self.arrays.p + self.arrays.predictors.study_indices[predictor]
                count += 1
        return pairs

    def sum_log_likelihoods(self):
        """Return the log-likelihood ratio of all processes' signals, as the last sweep began."""
        values = self.links.exchange_view[: self.arrays.q].view(float)
        values[:] = 0
        values[self.signals.first : self.signals.first + self.signals.row_count] = self.log_likelihoods
        self.links.sum_over_ranks(self.arrays.q)
        return values.sum()

    def count_scales(self):
        """Return how many signals of all processes have each scale."""
        counts = np.zeros(SCALE_COUNT, np.int64)
        cdef int64_t[::1] out = counts
        cdef int index
        for index in range(self.links.count):
            out[self.links.links[index].scale] += 1
        return counts

    def take_move_counts(self):
        """Return (proposed, accepted) of each move, and reset them."""
        counts = np.zeros((MOVE_COUNT, 2), np.int64)
        for workspace in self.workspaces:
            counts += take_counts(&(<SignalMoves>workspace).statistics)
        replicated = take_counts(&self.hyperparameters.statistics) + take_counts(&self.split_merge.statistics)
        replicated += take_counts(&self.hotspot_birth.statistics)
        return counts + replicated * (self.signals.first == 0)


cdef object take_counts(MoveStatistics *statistics):
    counts = np.array(<int64_t[:MOVE_COUNT, :2]>&statistics.counts[0][0])
    memset(statistics, 0, sizeof(MoveStatistics))
    return counts
