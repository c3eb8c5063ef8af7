"""Parallel loops and reductions whose results do not depend on the number of threads.

Loops are split into fixed blocks, every item has its own random stream, and sums are integers.
"""

from cython.parallel cimport prange, threadid
from libc.string cimport memcpy, memset
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

from hess.hotspot.sampler.state cimport ThreadPool


cdef double get_monotonic_seconds() noexcept nogil:
    cdef timespec time
    clock_gettime(CLOCK_MONOTONIC, &time)
    return time.tv_sec + 1e-9 * time.tv_nsec


cdef void parallel_for(Replica *replica, BlockTask task, int count, int block_size) noexcept nogil:
    cdef ThreadPool *thread_pool = replica.context.thread_pool
    cdef int i, n_blocks = (count + block_size - 1) // block_size
    cdef double start_time = get_monotonic_seconds()
    advance_stream_stage(replica)
    if thread_pool.n_threads == 1 or n_blocks == 1:
        for i in range(n_blocks):
            task(replica, thread_pool.workspaces, i * block_size, min((i + 1) * block_size, count))
    else:
        # A static schedule keeps each response in one core's cache from stage to stage.
        for i in prange(
            n_blocks, num_threads=thread_pool.n_threads, schedule="static", chunksize=1
        ):
            task(
                replica, thread_pool.workspaces + threadid(), i * block_size,
                min((i + 1) * block_size, count)
            )
    thread_pool.parallel_seconds += get_monotonic_seconds() - start_time


cdef ReductionSlot *reduce_sums(Replica *replica, int count, bint across_processes) noexcept nogil:
    """Sum the first `count` reduction slots over all threads, and reset them to zero."""
    cdef ThreadPool *thread_pool = replica.context.thread_pool
    cdef ReductionSlot *totals = thread_pool.totals
    cdef ReductionSlot *partial_sums
    cdef int thread, i
    memcpy(totals, thread_pool.workspaces.reduction, count * sizeof(ReductionSlot))
    for thread in range(thread_pool.n_threads):
        partial_sums = thread_pool.workspaces[thread].reduction
        if thread:
            for i in range(count):
                totals[i].count += partial_sums[i].count
        memset(partial_sums, 0, count * sizeof(ReductionSlot))
    if across_processes and thread_pool.allreduce:
        thread_pool.allreduce(thread_pool.allreduce_argument, count)
    return totals
