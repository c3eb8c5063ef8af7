"""Random matchings of a weighted graph."""

import numpy as np

from hess.mcmc.random_stream cimport (
    RandomStream, derive_stream_key, draw_integer, draw_uniform, seed_stream,
)


def draw_matchings(const int[:, ::1] neighbours, const float[:, ::1] edge_weights, int count):
    """In random order, match each unmatched vertex to an unmatched neighbour by `edge_weights`.

    The seed is fixed, so the matchings depend on the data alone.
    """
    cdef int p = neighbours.shape[0], matching, step, i, slot, chosen
    cdef int[:, ::1] partners = np.tile(np.arange(p, dtype=np.intc), (count, 1))
    cdef int[::1] order = np.arange(p, dtype=np.intc)
    cdef double total
    cdef RandomStream stream
    seed_stream(&stream, derive_stream_key(0, 0))
    for matching in range(count):
        for step in range(p):
            slot = step + draw_integer(&stream, p - step)
            order[step], order[slot] = order[slot], order[step]
            i = chosen = order[step]
            if partners[matching, i] != i:
                continue
            total = 0
            for slot in range(neighbours.shape[1]):
                if partners[matching, neighbours[i, slot]] == neighbours[i, slot]:
                    total += edge_weights[i, slot]
                    if draw_uniform(&stream) * total < edge_weights[i, slot]:
                        chosen = neighbours[i, slot]
            partners[matching, i], partners[matching, chosen] = chosen, i
    return np.asarray(partners)
