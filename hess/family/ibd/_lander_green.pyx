# distutils: sources = csrc/family/ibd.c
"""The binding of csrc/family/ibd.h."""

import numpy as np


cdef extern from "family/ibd.h" nogil:
    enum: FAMILY_MAX_SIBS, FAMILY_IMPOSSIBLE, FAMILY_NO_MEMORY
    int family_run_lander_green(
        int markers, int sibs, const signed char *genotypes, const double *parents,
        const double *recombination, const double *penetrance, double *sharing, double *dosages,
    )


def run_lander_green(
    const signed char[:, ::1] genotypes,
    const double[:, ::1] parents,
    const double[::1] recombination,
    const double[:, ::1] penetrance,
):
    cdef int markers = genotypes.shape[0], sibs = genotypes.shape[1], status
    if not 1 <= sibs <= FAMILY_MAX_SIBS:
        raise ValueError(f"the exact calculation takes 1 to {FAMILY_MAX_SIBS} sibs, not {sibs}")
    cdef double[:, :, ::1] sharing = np.empty((markers, sibs, sibs))
    cdef double[:, ::1] dosages = np.empty((markers, sibs))
    with nogil:
        status = family_run_lander_green(
            markers, sibs, &genotypes[0, 0], &parents[0, 0], &recombination[0], &penetrance[0, 0],
            &sharing[0, 0, 0], &dosages[0, 0],
        )
    if status == FAMILY_NO_MEMORY:
        raise MemoryError(f"IBD of {sibs} sibs at {markers} markers")
    if status == FAMILY_IMPOSSIBLE:
        raise ZeroDivisionError("the genotypes have probability 0")
    return np.asarray(sharing), np.asarray(dosages)
