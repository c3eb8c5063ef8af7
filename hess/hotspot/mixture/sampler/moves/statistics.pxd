"""Counts of proposed and accepted moves."""

from libc.stdint cimport int64_t

# The order of `chain.MOVES`.
cdef enum Move:
    INTERVAL_MOVE
    HOTSPOT_LINK_MOVE
    NEIGHBOR_MOVE
    PRECISION_MOVE
    RATES_MOVE
    HOTSPOT_MOVE
    WEIGHTS_MOVE
    PAIR_MOVE
    BIRTH_MOVE
    MOVE_COUNT


cdef struct MoveStatistics:
    int64_t counts[<int>MOVE_COUNT][2]


cdef inline bint record_move(MoveStatistics *statistics, Move move, bint accepted) noexcept nogil:
    statistics.counts[<int>move][0] += 1
    statistics.counts[<int>move][1] += accepted
    return accepted
