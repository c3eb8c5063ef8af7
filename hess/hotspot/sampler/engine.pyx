"""One chain: its replicas, the order of moves in a sweep, and the interface to Python."""

from libc.math cimport exp, log
from libc.stdint cimport int64_t, uint64_t
from libc.stdlib cimport free, realloc

import numpy as np

from hess.hotspot.sampler.candidates cimport refresh_shortlist
from hess.hotspot.sampler.likelihood cimport append_member, compute_log_likelihood
from hess.hotspot.sampler.memory cimport SamplerAllocator
from hess.hotspot.sampler.moves.add_delete_swap cimport scan_responses, update_responses
from hess.hotspot.sampler.moves.hyperparameters cimport update_g, update_omega_scale
from hess.hotspot.sampler.moves.imputation cimport rebuild_active_set
from hess.hotspot.sampler.moves.omega_rho cimport update_omega, update_rho
from hess.hotspot.sampler.moves.singleton cimport update_singletons
from hess.hotspot.sampler.moves.split_merge cimport update_split_merge
from hess.hotspot.sampler.moves.tempering cimport exchange_replicas
from hess.hotspot.sampler.prior_cache cimport (
    count_columns, measure_cache_errors, rebuild_omega_table, rebuild_rho_proposals,
)
from hess.hotspot.sampler.shortlists cimport update_shortlists
from hess.hotspot.sampler.state cimport (
    N_MOVES, N_STAGES, STAGE_PARAMETERS, STAGE_RESPONSES, STAGE_SCANS, STAGE_SHORTLISTS,
    STAGE_SPLIT_MERGE, STAGE_TEMPERING, ActiveSet, Replica, ResponseState, SamplerContext, Stage,
    ThreadWorkspace,
)
from hess.hotspot.sampler.thread_pool cimport get_monotonic_seconds, parallel_for_responses
from hess.mcmc.random_stream cimport derive_stream_key

cdef double TARGET_EXCHANGE_RATE = 0.5
cdef double MIN_INVERSE_TEMPERATURE = 0.25


cdef class Engine:
    """Response states are local to this process; all else is replicated in every process."""

    cdef public double log_temperature_ratio  # log of the ratio of adjacent temperatures
    cdef SamplerAllocator allocator  # owns everything that the two pointers below refer to
    cdef const SamplerContext *context
    cdef Replica *replicas
    cdef readonly list arrays
    cdef double stage_seconds[<int>N_STAGES]
    cdef double stage_start_time
    cdef int64_t *sampled_pairs
    cdef Py_ssize_t n_sampled_pairs, sampled_pairs_capacity
    cdef double[:, ::1] response_sums, column_sums

    def __init__(
        self, precomputed, priors, tuning, uint64_t seed, int chain, int threads, allreduce=None
    ):
        self.allocator = SamplerAllocator(precomputed, priors, tuning, threads, allreduce)
        self.context, self.replicas = &self.allocator.context, self.allocator.replicas
        self.arrays = self.allocator.arrays
        cdef int index
        for index in range(tuning.n_replicas):
            self.replicas[index].rng_key = derive_stream_key(derive_stream_key(seed, chain), index)
        self.response_sums = np.zeros((2, self.context.data.n_local))
        self.column_sums = np.zeros((2, self.context.data.p))

    def __dealloc__(self):
        free(self.sampled_pairs)

    def run_sweeps(self, int first_sweep, int n_sweeps, bint adapting):
        cdef int sweep
        with nogil:
            self.stage_start_time = get_monotonic_seconds()
            for sweep in range(first_sweep, first_sweep + n_sweeps):
                self.run_sweep(sweep, adapting)
        for thread in range(self.context.thread_pool.n_threads):
            if self.context.thread_pool.workspaces[thread].out_of_memory:
                raise MemoryError("the sampler ran out of memory")

    cdef void run_sweep(self, int sweep, bint adapting) noexcept nogil:
        cdef int n_replicas = self.context.tuning.n_replicas, index
        cdef Replica *replica
        cdef double exchange_rate
        for index in range(n_replicas):
            replica = self.replicas + index
            replica.sweep, replica.adapting, replica.stage = sweep, adapting, 0
            replica.inverse_temperature = exp(-index * self.log_temperature_ratio)
            if adapting and sweep < self.context.tuning.anneal_sweeps:
                replica.inverse_temperature *= (
                    MIN_INVERSE_TEMPERATURE
                    + (1 - MIN_INVERSE_TEMPERATURE) * sweep / self.context.tuning.anneal_sweeps
                )
            rebuild_rho_proposals(replica)
            if adapting or sweep == 0:
                update_shortlists(replica)
            self.record_stage_time(STAGE_SHORTLISTS)
            scan_responses(replica)
            self.record_stage_time(STAGE_SCANS)
            update_responses(replica)
            count_columns(replica)
            update_singletons(replica)
            self.record_stage_time(STAGE_RESPONSES)
            update_rho(replica)
            self.record_stage_time(STAGE_PARAMETERS)
            update_split_merge(replica)
            self.record_stage_time(STAGE_SPLIT_MERGE)
            update_omega(replica)
            update_omega_scale(replica)
            update_g(replica)
            self.record_stage_time(STAGE_PARAMETERS)
        if n_replicas > 1:
            exchange_rate = exchange_replicas(self.replicas)
            if adapting:
                self.log_temperature_ratio *= exp(0.2 * (exchange_rate - TARGET_EXCHANGE_RATE))
                self.log_temperature_ratio = min(
                    max(self.log_temperature_ratio, 0.01),
                    -log(MIN_INVERSE_TEMPERATURE) / (n_replicas - 1)
                )
            self.record_stage_time(STAGE_TEMPERING)
        if not adapting:
            self.record_sweep()
            self.record_stage_time(STAGE_PARAMETERS)

    cdef inline void record_stage_time(self, Stage stage) noexcept nogil:
        cdef double previous = self.stage_start_time
        self.stage_start_time = get_monotonic_seconds()
        self.stage_seconds[<int>stage] += self.stage_start_time - previous

    cdef void record_sweep(self) noexcept nogil:
        cdef const Replica *replica = self.replicas
        cdef double *rho_sum = &self.column_sums[0, 0]
        cdef double *above_one = &self.column_sums[1, 0]
        cdef Py_ssize_t n_required = self.n_sampled_pairs + count_pairs(replica)
        cdef void *resized
        cdef int i, j
        if n_required > self.sampled_pairs_capacity:
            resized = realloc(self.sampled_pairs, 2 * n_required * sizeof(int64_t))
            if not resized:
                self.context.thread_pool.workspaces.out_of_memory = True
                return
            self.sampled_pairs, self.sampled_pairs_capacity = <int64_t *>resized, 2 * n_required
        write_pairs(replica, self.sampled_pairs + self.n_sampled_pairs)
        self.n_sampled_pairs = n_required
        for i in range(self.context.data.n_local):
            self.response_sums[0, i] += (
                replica.parameters.omega[self.context.data.first_response + i]
            )
            self.response_sums[1, i] += replica.responses[i].g
        for j in range(self.context.data.p):
            rho_sum[j] += replica.parameters.rho[j]
            above_one[j] += replica.parameters.rho[j] > 1

    def drain_records(self):
        """Return and reset the selected pairs of each kept sweep, the sums and the move counts."""
        sampled_pairs = np.zeros(0, np.int64)
        if self.n_sampled_pairs:
            sampled_pairs = np.array(<int64_t[:self.n_sampled_pairs]>self.sampled_pairs)
        response_sums, column_sums = np.array(self.response_sums), np.array(self.column_sums)
        moves = np.zeros((N_MOVES, 2), np.int64)
        cdef ThreadWorkspace *workspaces = self.context.thread_pool.workspaces
        cdef int64_t[:, ::1] thread_counts
        for thread in range(self.context.thread_pool.n_threads):
            thread_counts = <int64_t[:N_MOVES, :2]>&workspaces[thread].move_counts[0][0]
            moves += thread_counts
            thread_counts[:] = 0
        self.n_sampled_pairs = 0
        self.response_sums[:] = 0
        self.column_sums[:] = 0
        return sampled_pairs, response_sums, column_sums, moves

    def get_timings(self):
        """Seconds in each stage, and the total seconds spent inside `parallel_for`."""
        return self.stage_seconds, self.context.thread_pool.parallel_seconds

    def get_pairs(self, int index=0):
        """A replica's selected pairs as response * p + predictor, in the order of the factors."""
        cdef int64_t[::1] out = np.empty(count_pairs(self.replicas + index) + 1, np.int64)
        write_pairs(self.replicas + index, &out[0])
        return out.base[:out.shape[0] - 1]

    def get_scalars(self, int index=0):
        cdef const Replica *replica = self.replicas + index
        return {
            "g": replica.parameters.g,
            "omega_b": replica.parameters.omega_b,
            "rho_shape": replica.parameters.rho_shape,
            "rho_rate": replica.parameters.rho_rate,
            "log_likelihood": replica.log_likelihood,
        }

    def get_response_values(self, int index=0):
        """Each response's g, mean model size and imputed cells."""
        cdef const ResponseState *states = self.replicas[index].responses
        cdef int i, cell
        return (
            np.array([states[i].g for i in range(self.context.data.n_local)]),
            np.array([states[i].mean_model_size for i in range(self.context.data.n_local)]),
            np.array([
                states[i].active_set.imputed[cell]
                for i in range(self.context.data.n_local)
                for cell in range(self.context.data.responses[i].n_missing)
            ]),
        )

    def compute_log_likelihoods(self):
        """Each response's log likelihood in replica 0, from its incrementally updated factor."""
        cdef ResponseState *states = self.replicas.responses
        return np.array(
            [
                compute_log_likelihood(
                    &states[i].active_set, states[i].active_set.size, states[i].g,
                    self.context.thread_pool.workspaces
                )
                for i in range(self.context.data.n_local)
            ]
        )

    def measure_cache_errors(self, int index=0):
        return measure_cache_errors(self.replicas + index)

    def count_resizable_bytes(self):
        """Bytes in the factors and shortlist products, which NumPy does not allocate."""
        return self.allocator.count_resizable_bytes()

    def load_replica(
        self, int index, scalars, const int64_t[::1] pairs, const double[::1] g,
        const double[::1] mean_model_size, const double[::1] imputed,
    ):
        """Set the state that `get_scalars`, `get_pairs` and `get_response_values` return."""
        cdef Replica *replica = self.replicas + index
        cdef ResponseState *state
        cdef Py_ssize_t offset = 0
        cdef int i, cell
        replica.parameters.g, replica.parameters.omega_b = scalars["g"], scalars["omega_b"]
        replica.parameters.rho_shape, replica.parameters.rho_rate = (
            scalars["rho_shape"], scalars["rho_rate"]
        )
        replica.log_likelihood = scalars.get("log_likelihood", 0)
        for i in range(self.context.data.n_local):
            state = replica.responses + i
            state.g, state.mean_model_size, state.active_set.size = g[i], mean_model_size[i], 0
            for cell in range(self.context.data.responses[i].n_missing):
                state.active_set.imputed[cell] = imputed[offset]
                offset += 1
        for offset in range(pairs.shape[0]):
            state = (
                replica.responses + pairs[offset] // self.context.data.p
                - self.context.data.first_response
            )
            append_member(
                &self.context.data, &state.active_set, pairs[offset] % self.context.data.p,
                self.context.thread_pool.workspaces
            )
        with nogil:
            parallel_for_responses(replica, rebuild_block)
            parallel_for_responses(replica, refresh_block)
            rebuild_omega_table(replica)

    def rebuild_factors(self):
        """Recompute the factors as `load_replica` does, so that a checkpoint changes no draw."""
        cdef int index
        with nogil:
            for index in range(self.context.tuning.n_replicas):
                parallel_for_responses(self.replicas + index, rebuild_block)
                rebuild_omega_table(self.replicas + index)


cdef void rebuild_block(
    Replica *replica, ThreadWorkspace *workspace, int start, int stop
) noexcept nogil:
    cdef int i
    for i in range(start, stop):
        rebuild_active_set(
            &replica.context.data, replica.context.data.responses + i,
            &replica.responses[i].active_set, workspace
        )


cdef void refresh_block(
    Replica *replica, ThreadWorkspace *workspace, int start, int stop
) noexcept nogil:
    cdef int i
    for i in range(start, stop):
        refresh_shortlist(replica, replica.responses + i, workspace)


cdef Py_ssize_t count_pairs(const Replica *replica) noexcept nogil:
    cdef Py_ssize_t count = 0
    cdef int i
    for i in range(replica.context.data.n_local):
        count += replica.responses[i].active_set.size
    return count


cdef void write_pairs(const Replica *replica, int64_t *out) noexcept nogil:
    cdef const ActiveSet *active_set
    cdef int i, position
    for i in range(replica.context.data.n_local):
        active_set = &replica.responses[i].active_set
        for position in range(active_set.size):
            out[position] = (
                <int64_t>(replica.context.data.first_response + i) * replica.context.data.p
                + active_set.members[position]
            )
        out += active_set.size
