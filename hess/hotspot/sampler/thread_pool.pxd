from libc.math cimport llrint
from libc.stdint cimport int64_t, uint64_t

from hess.hotspot.sampler.state cimport (
    FIXED_POINT_SCALE, Move, ReductionSlot, Replica, ThreadWorkspace,
)
from hess.mcmc.random_stream cimport RandomStream, derive_stream_key, seed_stream

ctypedef void (*BlockTask)(
    Replica *replica, ThreadWorkspace *workspace, int start, int stop
) noexcept nogil

cdef double get_monotonic_seconds() noexcept nogil
cdef void parallel_for(Replica *replica, BlockTask task, int count, int block_size) noexcept nogil
cdef ReductionSlot *reduce_sums(Replica *replica, int count, bint across_processes) noexcept nogil


cdef inline void parallel_for_responses(Replica *replica, BlockTask task) noexcept nogil:
    parallel_for(replica, task, replica.context.data.n_local, replica.context.tuning.block_size)


cdef inline void advance_stream_stage(Replica *replica) noexcept nogil:
    replica.stage += 1
    replica.stage_key = derive_stream_key(
        derive_stream_key(replica.rng_key, replica.sweep), replica.stage
    )


cdef inline RandomStream *seed_item_stream(
    const Replica *replica, ThreadWorkspace *workspace, uint64_t item
) noexcept nogil:
    """Seed and return the stream of one response, column or pair in the current stage."""
    seed_stream(&workspace.stream, derive_stream_key(replica.stage_key, item))
    return &workspace.stream


cdef inline RandomStream *seed_replicated_stream(Replica *replica) noexcept nogil:
    """A new stream that is the same in every process, valid until the next `parallel_for`."""
    advance_stream_stage(replica)
    return seed_item_stream(replica, replica.context.thread_pool.workspaces, 0)


cdef inline int64_t to_fixed_point(double value) noexcept nogil:
    return llrint(value * FIXED_POINT_SCALE)


cdef inline bint record_move(
    const Replica *replica, ThreadWorkspace *workspace, Move move, bint accepted
) noexcept nogil:
    if replica.index == 0:
        workspace.move_counts[<int>move][0] += 1
        workspace.move_counts[<int>move][1] += accepted
    return accepted


cdef inline bint record_replicated_move(
    const Replica *replica, ThreadWorkspace *workspace, Move move, bint accepted
) noexcept nogil:
    """For a move that every process repeats."""
    return (
        record_move(replica, workspace, move, accepted) if replica.context.data.first_response == 0
        else accepted
    )
