"""The parameters above the responses, and the prior of a pair given them.

They take memory and time in proportion to the responses and the hotspots, not the predictors.
Every MPI rank holds the same values.
"""

cimport cython
from libc.math cimport lgamma, log, sqrt
from libc.stdlib cimport qsort
from libc.string cimport memcpy

from hess.mcmc.random_stream cimport draw_gamma, draw_uniform

from dataclasses import asdict

import numpy as np

MAX_HOTSPOTS = 65_536
# Gamma draws with a small shape underflow, and a weight of zero could never be left.
cdef double MIN_GAMMA_DRAW = 1e-30


@cython.final
cdef class Hierarchy(ArrayOwner):
    def __init__(self, priors, int predictor_count, int pattern_count):
        self.p, self.pattern_count = predictor_count, pattern_count
        self.q, self.bin_count = priors.cis_starts.shape
        self.weight_count = priors.weight_shapes.shape[1]
        self.prior = asdict(priors.hyperprior)
        self.weight_shapes = <double *>self.retain(priors.weight_shapes, float)
        self.cis_starts = <int *>self.retain(priors.cis_starts, np.intc)
        self.cis_stops = <int *>self.retain(priors.cis_stops, np.intc)
        self.log_excess_normalizer = log(2 / sqrt(self.prior.min_excess) - 2 / sqrt(self.prior.max_excess))
        self.hotspot_capacity = min(self.p, MAX_HOTSPOTS)
        self.views = {
            "omega": np.ones(self.q),
            "kappa": np.ones(self.q),
            "cis_rates": np.zeros(self.bin_count),
            "class_weights": np.zeros((CLASS_COUNT, self.weight_count)),
            "hotspot_predictors": np.zeros(self.hotspot_capacity, np.intc),
            "excess": np.zeros(self.hotspot_capacity),
            "hotspot_weights": np.zeros((self.hotspot_capacity, self.weight_count)),
        }
        self.omega = <double *>self.retain(self.views["omega"], float)
        self.kappa = <double *>self.retain(self.views["kappa"], float)
        self.cis_rates = <double *>self.retain(self.views["cis_rates"], float)
        self.class_weights = <double *>self.retain(self.views["class_weights"], float)
        self.hotspot_predictors = <int *>self.retain(self.views["hotspot_predictors"], np.intc)
        self.excess = <double *>self.retain(self.views["excess"], float)
        self.hotspot_weights = <double *>self.retain(self.views["hotspot_weights"], float)
        self.hotspot_indices = <int *>self.retain(np.full(self.p, NO_HOTSPOT), np.intc)
        self.sorted_hotspots = <int *>self.allocate(self.hotspot_capacity * sizeof(int))

    def save(self):
        order = np.argsort(self.views["hotspot_predictors"][: self.hotspot_count])
        return {
            "background": self.background,
            "hotspot_fraction": self.hotspot_fraction,
            **{name: self.views[name].copy() for name in ("omega", "kappa", "cis_rates", "class_weights")},
            **{name: self.views[name][order] for name in ("hotspot_predictors", "excess", "hotspot_weights")},
        }

    def restore(self, state):
        while self.hotspot_count:
            self.set_hotspot(self.hotspot_predictors[0], 0)
        for predictor, excess in zip(state["hotspot_predictors"], state["excess"]):
            self.set_hotspot(predictor, excess)
        for name, view in self.views.items():
            view[: len(state[name])] = state[name]
        self.background, self.hotspot_fraction = state["background"], state["hotspot_fraction"]
        self.sort_hotspots()

    cdef void set_hotspot(self, int predictor, double excess) noexcept nogil:
        """Add, change or, with an excess of 0, remove a hotspot. A new one has no weights yet."""
        cdef int index = self.hotspot_indices[predictor], last = self.hotspot_count - 1
        if excess > 0:
            if index == NO_HOTSPOT:
                index = self.hotspot_indices[predictor] = self.hotspot_count
                self.hotspot_predictors[index] = predictor
                self.hotspot_count += 1
            self.excess[index] = excess
        elif index != NO_HOTSPOT:
            if index != last:
                self.hotspot_predictors[index], self.excess[index] = self.hotspot_predictors[last], self.excess[last]
                self.hotspot_indices[self.hotspot_predictors[index]] = index
                memcpy(
                    self.hotspot_weights + index * self.weight_count,
                    self.hotspot_weights + last * self.weight_count, self.weight_count * sizeof(double),
                )
            self.hotspot_indices[predictor], self.hotspot_count = NO_HOTSPOT, last

    cdef void sort_hotspots(self) noexcept nogil:
        """Moves visit hotspots in this order, so the storage order cannot affect a result."""
        self.sorted_count = self.hotspot_count
        memcpy(self.sorted_hotspots, self.hotspot_predictors, self.sorted_count * sizeof(int))
        qsort(self.sorted_hotspots, self.sorted_count, sizeof(int), compare_integers)

    cdef double compute_log_excess_prior(self, double excess) noexcept nogil:
        """Return the log density of an excess, which falls as its power -1.5, over that of none."""
        if excess == 0:
            return 0
        if not self.prior.min_excess <= excess <= self.prior.max_excess:
            return log(0)
        return (
            log(self.hotspot_fraction / (1 - self.hotspot_fraction))
            - 1.5 * log(excess) - self.log_excess_normalizer
        )

    cdef double compute_log_component_probability(self, const double *counts) noexcept nogil:
        """Return that of a hotspot's links, counted by pattern and scale, with its weights integrated out."""
        cdef const double *means = self.class_weights + HOTSPOT_CLASS * self.weight_count
        cdef double concentration = self.prior.concentration, log_probability = 0, link_count = 0
        cdef int index
        for index in range(self.weight_count):
            if counts[index]:
                link_count += counts[index] / 2
                log_probability += lgamma(concentration * means[index] + counts[index]) - lgamma(concentration * means[index])
        return log_probability + 2 * (lgamma(concentration) - lgamma(concentration + link_count))

    cdef double draw_excess(self, RandomStream *stream) noexcept nogil:
        cdef double low = 1 / sqrt(self.prior.max_excess), high = 1 / sqrt(self.prior.min_excess)
        cdef double inverse_root = low + draw_uniform(stream) * (high - low)
        return 1 / (inverse_root * inverse_root)

    cdef void draw_weights(self, RandomStream *stream, const double *shapes, double *out) noexcept nogil:
        """Draw from two Dirichlet distributions: of the patterns, then of the scales."""
        cdef double totals[2]
        cdef int index
        totals[0] = totals[1] = 0
        for index in range(self.weight_count):
            out[index] = max(draw_gamma(stream, shapes[index]), MIN_GAMMA_DRAW) if shapes[index] else 0
            totals[index >= self.pattern_count] += out[index]
        for index in range(self.weight_count):
            out[index] /= totals[index >= self.pattern_count]

    cdef void draw_hotspot_weights(self, RandomStream *stream, const double *counts, double *out) noexcept nogil:
        """Draw given the `counts` of a hotspot's links, or from the prior if they are NULL."""
        cdef const double *means = self.class_weights + HOTSPOT_CLASS * self.weight_count
        cdef int index
        for index in range(self.weight_count):
            out[index] = self.prior.concentration * means[index] + (counts[index] if counts else 0)
        self.draw_weights(stream, out, out)


cdef int compare_integers(const void *first, const void *second) noexcept nogil:
    return (<const int *>first)[0] - (<const int *>second)[0]
