"""Evolutionary Monte Carlo (Bottolo and Richardson 2010): replicas exchange rows of Gamma.

Every replica has its own omega, rho and g, so a model is evaluated under those of the destination
replica. Imputed cells are exchanged with the row; crossover exchanges part of a row.
"""

from libc.math cimport exp, log

from hess.hotspot.sampler.likelihood cimport (
    append_member, compute_log_likelihood_ratio, compute_prior_odds, rebuild_factor,
)
from hess.hotspot.sampler.state cimport (
    ALL_PAIRS_EXCHANGE, CROSSOVER, DELAYED_EXCHANGE, FIXED_POINT_SCALE, ActiveSet, ReductionSlot,
    ThreadWorkspace,
)
from hess.hotspot.sampler.thread_pool cimport (
    parallel_for_responses, record_move, reduce_sums, seed_item_stream, to_fixed_point,
)
from hess.mcmc.random_stream cimport RandomStream, accept_proposal, draw_integer, draw_uniform


cdef struct ExchangeTable:
    int n_replicas
    double log_density[MAX_REPLICAS][MAX_REPLICAS]  # [source replica][destination replica]
    int source[MAX_REPLICAS]              # the source of the model now in each replica


cdef double exchange_replicas(Replica *replicas) noexcept nogil:
    """Return the mean swap probability of replicas 0 and 1, over responses where they differ."""
    parallel_for_responses(replicas, exchange_block)
    cdef const ReductionSlot *totals = reduce_sums(replicas, 2, True)
    return (totals[0].fixed_point / FIXED_POINT_SCALE + 0.5) / (totals[1].count + 1)


cdef void exchange_block(
    Replica *replicas, ThreadWorkspace *workspace, int start, int stop
) noexcept nogil:
    cdef ExchangeTable table
    cdef RandomStream *stream
    cdef int n_replicas = replicas.context.tuning.n_replicas, i, a, b
    cdef ActiveSet active_sets[MAX_REPLICAS]
    for i in range(start, stop):
        stream = seed_item_stream(replicas, workspace, replicas.context.data.first_response + i)
        if replicas.context.tuning.enabled[<int>CROSSOVER]:
            a = draw_integer(stream, n_replicas - 1)
            record_move(replicas, workspace, CROSSOVER, apply_crossover(replicas + a, i, workspace))
        table.n_replicas = n_replicas
        for a in range(n_replicas):
            active_sets[a], table.source[a] = replicas[a].responses[i].active_set, a
            for b in range(n_replicas):
                table.log_density[a][b] = compute_log_density(
                    replicas + b, i, active_sets + a, workspace
                )
        if abs(compute_swap_log_ratio(&table, 0, 1)) > 1e-9:
            workspace.reduction[0].fixed_point += to_fixed_point(
                compute_swap_probability(&table, 0, 1)
            )
            workspace.reduction[1].count += 1
        if replicas.context.tuning.enabled[<int>DELAYED_EXCHANGE]:
            record_move(
                replicas, workspace, DELAYED_EXCHANGE,
                exchange_with_delayed_rejection(&table, stream)
            )
        if replicas.context.tuning.enabled[<int>ALL_PAIRS_EXCHANGE]:
            record_move(
                replicas, workspace, ALL_PAIRS_EXCHANGE, exchange_among_all_pairs(&table, stream)
            )
        for a in range(n_replicas):
            replicas[a].responses[i].active_set = active_sets[table.source[a]]


cdef double compute_log_density(
    const Replica *replica, int i, const ActiveSet *active_set, ThreadWorkspace *workspace
) noexcept nogil:
    """Log density of `active_set` as response i of `replica`, relative to the empty model.

    Zero prior odds contribute -1e100, not -inf, so that differences are defined.
    """
    cdef double omega = replica.parameters.omega[replica.context.data.first_response + i], total = 0
    cdef double odds
    cdef int position
    for position in range(active_set.size):
        odds = compute_prior_odds(omega, replica.parameters.rho[active_set.members[position]])
        total += log(odds) if odds > 0 else -1e100
    return (
        total
        + replica.inverse_temperature
        * compute_log_likelihood_ratio(active_set, replica.responses[i].g, workspace)
    )


cdef inline double compute_swap_log_ratio(const ExchangeTable *table, int a, int b) noexcept nogil:
    cdef int x = table.source[a], y = table.source[b]
    return (
        (table.log_density[x][b] + table.log_density[y][a])
        - (table.log_density[x][a] + table.log_density[y][b])
    )


cdef inline double compute_swap_probability(
    const ExchangeTable *table, int a, int b
) noexcept nogil:
    return exp(min(compute_swap_log_ratio(table, a, b), 0.0))


cdef inline void swap_models(ExchangeTable *table, int a, int b) noexcept nogil:
    table.source[a], table.source[b] = table.source[b], table.source[a]


cdef bint exchange_with_delayed_rejection(
    ExchangeTable *table, RandomStream *stream
) noexcept nogil:
    """Propose any two replicas; on rejection, two adjacent ones (Green and Mira 2001)."""
    cdef int n = table.n_replicas, a = draw_integer(stream, n)
    cdef int b = (a + 1 + draw_integer(stream, n - 1)) % n, adjacent = draw_integer(stream, n - 1)
    cdef double rejection_probability = 1 - compute_swap_probability(table, a, b)
    cdef double log_ratio = compute_swap_log_ratio(table, adjacent, adjacent + 1)
    if draw_uniform(stream) > rejection_probability:
        swap_models(table, a, b)
        return True
    swap_models(table, adjacent, adjacent + 1)
    if accept_proposal(
        stream, log_ratio + log((1 - compute_swap_probability(table, a, b)) / rejection_probability)
    ):
        return True
    swap_models(table, adjacent, adjacent + 1)
    return False


cdef double sum_swap_probabilities(
    const ExchangeTable *table, double stop, int *found
) noexcept nogil:
    """Sum the swap probabilities; set `found` to the pair at which the sum exceeds `stop`."""
    cdef double total = 0
    cdef int a, b
    for a in range(table.n_replicas):
        for b in range(a):
            total += compute_swap_probability(table, a, b)
            if total > stop:
                found[0], found[1] = a, b
                return total
    return total


cdef bint exchange_among_all_pairs(ExchangeTable *table, RandomStream *stream) noexcept nogil:
    """Draw a swap in proportion to its probability; accept with the ratio of the normalisers."""
    cdef int[2] found = [0, 0]
    cdef double normalizer = sum_swap_probabilities(table, MAX_REPLICAS * MAX_REPLICAS, found)
    if normalizer < 1e-100:
        return False
    sum_swap_probabilities(table, draw_uniform(stream) * normalizer, found)
    cdef int a = found[0], b = found[1]
    swap_models(table, a, b)
    if (
        draw_uniform(stream) * sum_swap_probabilities(table, MAX_REPLICAS * MAX_REPLICAS, found)
        < normalizer
    ):
        return True
    swap_models(table, a, b)
    return False


cdef bint apply_crossover(Replica *parents, int i, ThreadWorkspace *workspace) noexcept nogil:
    """Two adjacent replicas swap their members in a random circular interval of predictors."""
    cdef int p = parents.context.data.p, first = draw_integer(&workspace.stream, p)
    cdef int length = 1 + draw_integer(&workspace.stream, p)
    cdef int side, source, position, j, n_exchanged = 0
    cdef ActiveSet *child
    cdef ActiveSet *parent
    cdef double log_ratio = 0
    for side in range(2):
        child, parent = workspace.offspring + side, &parents[side].responses[i].active_set
        reset_offspring(child, parent)
        for source in range(2):
            parent = &parents[source].responses[i].active_set
            for position in range(parent.size):
                j = parent.members[position]
                if ((j - first + p) % p < length) == (source != side):
                    n_exchanged += source != side
                    if not append_member(&parents.context.data, child, j, workspace):
                        return False
    if n_exchanged == 0:
        return False
    for side in range(2):
        log_ratio += compute_log_density(parents + side, i, workspace.offspring + side, workspace)
        log_ratio -= compute_log_density(
            parents + side, i, &parents[side].responses[i].active_set, workspace
        )
    if not accept_proposal(&workspace.stream, log_ratio):
        return False
    for side in range(2):
        child, parent = workspace.offspring + side, &parents[side].responses[i].active_set
        child[0], parent[0] = parent[0], child[0]
    return True


cdef inline void reset_offspring(ActiveSet *child, const ActiveSet *parent) noexcept nogil:
    """Make `child` an empty model of the parent's response, keeping its own buffers."""
    cdef ActiveSet previous = child[0]
    child[0] = parent[0]
    child.size, child.members, child.factor = 0, previous.members, previous.factor
    child.capacity = previous.capacity if previous.r == parent.r else 0
