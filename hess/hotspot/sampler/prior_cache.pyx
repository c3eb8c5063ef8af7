# distutils: sources = csrc/hotspot/log_product.c
"""Rebuild and check a replica's `PriorCache`. Within a sweep, its fields are valid as follows.

omega_table              always
rho32, rho_cumulative    from `rebuild_rho_proposals` until the singleton move changes rho
column_counts            from `count_columns` until the split-merge or a tempering move
n_associations           from `count_columns` until a tempering move
rho_table                within `update_omega`
"""

from libc.math cimport log1p
from libc.stdint cimport int64_t

from hess.hotspot.sampler.state cimport ActiveSet, ReductionSlot, ThreadWorkspace
from hess.hotspot.sampler.thread_pool cimport parallel_for_responses, reduce_sums


cdef extern from "hotspot/log_product.h" nogil:
    void build_log_product_table(LogProductTable *table, const double *v, int count)
    double compute_log_product(const LogProductTable *table, double x)

cdef double MIN_PROPOSAL_RHO = 1e-12


cdef double evaluate_log_product(const LogProductTable *table, double x) noexcept nogil:
    return compute_log_product(table, x)


cdef void rebuild_omega_table(Replica *replica) noexcept nogil:
    build_log_product_table(
        &replica.cache.omega_table, replica.parameters.omega, replica.context.data.q
    )


cdef void rebuild_rho_table(Replica *replica) noexcept nogil:
    build_log_product_table(
        &replica.cache.rho_table, replica.parameters.rho, replica.context.data.p
    )


cdef void rebuild_rho_proposals(Replica *replica) noexcept nogil:
    """Fill `rho32` and `rho_cumulative`, which the add-delete-swap proposals read."""
    cdef const double *rho = replica.parameters.rho
    cdef double running_sum = 0
    cdef int j
    for j in range(replica.context.data.p):
        replica.cache.rho32[j] = rho[j] if rho[j] > MIN_PROPOSAL_RHO else 0
    for j in range(replica.context.data.p):
        running_sum += rho[j]
        replica.cache.rho_cumulative[j] = running_sum


cdef void count_columns(Replica *replica) noexcept nogil:
    cdef int j
    parallel_for_responses(replica, count_block_members)
    cdef const ReductionSlot *totals = reduce_sums(replica, replica.context.data.p, True)
    cdef int64_t n_associations = 0
    for j in range(replica.context.data.p):
        replica.cache.column_counts[j] = totals[j].count
        n_associations += totals[j].count
    replica.cache.n_associations = n_associations


cdef void count_block_members(
    Replica *replica, ThreadWorkspace *workspace, int start, int stop
) noexcept nogil:
    cdef const ActiveSet *active_set
    cdef int i, position
    for i in range(start, stop):
        active_set = &replica.responses[i].active_set
        for position in range(active_set.size):
            workspace.reduction[active_set.members[position]].count += 1


cdef dict measure_cache_errors(const Replica *replica):
    """Absolute errors of the incrementally updated fields, for a chain in a single process."""
    cdef const double *omega = replica.parameters.omega
    cdef const LogProductTable *table = &replica.cache.omega_table
    cdef double x = 0.5 / table.maximum, log_product = 0, omega_sum = 0
    cdef int i, j, position, p = replica.context.data.p
    counts = [0] * p
    for i in range(replica.context.data.n_local):
        omega_sum += omega[i]
        log_product += log1p(-x * omega[i])
        for position in range(replica.responses[i].active_set.size):
            counts[replica.responses[i].active_set.members[position]] += 1
    return {
        "column_counts": max([abs(counts[j] - replica.cache.column_counts[j]) for j in range(p)]),
        "n_associations": abs(sum(counts) - replica.cache.n_associations),
        "omega_sum": abs(omega_sum - table.sum),
        "omega_log_product": abs(log_product - compute_log_product(table, x)),
    }
