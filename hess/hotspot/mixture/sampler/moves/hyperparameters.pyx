"""Update the hierarchy given the signals, in O(responses + signals + hotspots).

A pair is a signal if a Poisson count with its rate is positive. Given those event counts, the
rates have Gamma conditionals, and the absent pairs enter only through sums of rates.
"""

cimport cython
from libc.math cimport exp, expm1, floor, lgamma, log, log1p
from libc.string cimport memcpy, memset

from hess.hotspot.mixture.sampler.hierarchy cimport (
    BACKGROUND_CLASS, CIS_CLASS, CLASS_COUNT, HOTSPOT_CLASS, NO_HOTSPOT, NOT_CIS,
)
from hess.hotspot.mixture.sampler.links cimport NO_LINK, Link, count_below
from hess.hotspot.mixture.sampler.moves.statistics cimport HOTSPOT_MOVE, record_move
from hess.mcmc.random_stream cimport accept_proposal, draw_beta, draw_gamma, draw_uniform

cdef double MIN_RATE = 1e-30  # a Gamma draw with a small shape can underflow


@cython.final
cdef class HyperparameterMoves(ArrayOwner):
    def __init__(self, Hierarchy hierarchy, LinkTable links):
        self.hierarchy, self.links = hierarchy, links
        self.event_counts = <int *>self.allocate(<Py_ssize_t>hierarchy.q * links.table.max_size * sizeof(int))
        self.excess_sums = <double *>self.allocate((hierarchy.hotspot_capacity + 1) * sizeof(double))
        self.bin_sums = <double *>self.allocate(2 * hierarchy.bin_count * sizeof(double))
        self.counts = <double *>self.allocate(hierarchy.weight_count * sizeof(double))
        self.shapes = <double *>self.allocate(CLASS_COUNT * hierarchy.weight_count * sizeof(double))

    cdef void draw_event_counts(self) noexcept nogil:
        """Draw each link's count from the zero-truncated Poisson distribution."""
        cdef double rate, term, remainder
        cdef int index, count
        for index in range(self.links.count):
            rate = self.hierarchy.get_rate(self.links.links[index].response, self.links.links[index].predictor)
            remainder, count = draw_uniform(&self.stream), 1
            if remainder > 1 - rate / 2:  # a lower bound on the probability of one event
                term = rate / expm1(rate)
                while remainder > term and term > 0:
                    count += 1
                    remainder, term = remainder - term, term * rate / count
            self.event_counts[index] = count

    cdef void update_rates(self) noexcept nogil:
        """Draw omega, kappa, the cis rates and the background rate."""
        cdef int bin_count = self.hierarchy.bin_count, hotspot_count = self.hierarchy.sorted_count
        cdef const int *hotspots = self.hierarchy.sorted_hotspots
        cdef double *bin_events = self.bin_sums
        cdef double *bin_exposures = self.bin_sums + bin_count
        cdef const int *starts
        cdef const int *stops
        cdef int response, index, link = 0, cis_events, trans_events, inner_width, width
        cdef double exposure, shape
        memset(self.bin_sums, 0, 2 * bin_count * sizeof(double))
        for index in range(hotspot_count):
            self.excess_sums[index + 1] = self.excess_sums[index] + self.hierarchy.get_excess(hotspots[index])
        for response in range(self.hierarchy.q):
            cis_events = trans_events = 0
            while link < self.links.count and self.links.links[link].response == response:
                if self.links.links[link].cis_bin == NOT_CIS:
                    trans_events += self.event_counts[link]
                else:
                    cis_events += self.event_counts[link]
                    bin_events[self.links.links[link].cis_bin] += self.event_counts[link]
                link += 1
            starts = self.hierarchy.cis_starts + response * bin_count
            stops = self.hierarchy.cis_stops + response * bin_count
            width = stops[bin_count - 1] - starts[bin_count - 1]
            exposure = self.hierarchy.background * (self.hierarchy.p - width) + self.excess_sums[hotspot_count]
            if width:
                exposure -= self.excess_sums[count_below(hotspots, hotspot_count, stops[bin_count - 1])]
                exposure += self.excess_sums[count_below(hotspots, hotspot_count, starts[bin_count - 1])]
            shape = self.hierarchy.prior.omega_shape
            self.hierarchy.omega[response] = draw_gamma(&self.stream, shape + trans_events) / (shape + exposure)
            if width == 0:
                continue
            exposure = inner_width = 0
            for index in range(bin_count):
                exposure += self.hierarchy.cis_rates[index] * (stops[index] - starts[index] - inner_width)
                inner_width = stops[index] - starts[index]
            shape = self.hierarchy.prior.kappa_shape
            self.hierarchy.kappa[response] = draw_gamma(&self.stream, shape + cis_events) / (shape + exposure)
            inner_width = 0
            for index in range(bin_count):
                bin_exposures[index] += self.hierarchy.kappa[response] * (stops[index] - starts[index] - inner_width)
                inner_width = stops[index] - starts[index]
        for index in range(bin_count):
            self.hierarchy.cis_rates[index] = max(
                draw_gamma(&self.stream, self.hierarchy.prior.cis_shape + bin_events[index]), MIN_RATE
            ) / (self.hierarchy.prior.cis_rate + bin_exposures[index])
        if self.hierarchy.prior.background_shape:
            self.update_background()

    cdef void update_background(self) noexcept nogil:
        cdef int bin_count = self.hierarchy.bin_count, response, index, event, last
        cdef double shape = self.hierarchy.prior.background_shape, rate = self.hierarchy.prior.background_rate
        cdef double background = self.hierarchy.background, excess
        for response in range(self.hierarchy.q):
            last = (response + 1) * bin_count - 1
            rate += self.hierarchy.omega[response] * (
                self.hierarchy.p - self.hierarchy.cis_stops[last] + self.hierarchy.cis_starts[last]
            )
        for index in range(self.links.count):
            if self.links.links[index].cis_bin == NOT_CIS:
                excess = self.hierarchy.get_excess(self.links.links[index].predictor)
                for event in range(self.event_counts[index]):
                    shape += draw_uniform(&self.stream) * (background + excess) < background
        self.hierarchy.background = max(draw_gamma(&self.stream, shape), MIN_RATE) / rate

    cdef void update_hotspots(self) noexcept nogil:
        """Redraw every excess with the hotspots' weights integrated out, then their fraction."""
        cdef int index
        for index in range(self.links.column_count):
            self.update_linked_column(self.links.columns[index])
        self.update_unlinked_columns()
        self.hierarchy.sort_hotspots()
        cdef int count = self.hierarchy.hotspot_count
        self.hierarchy.hotspot_fraction = min(max(draw_beta(
            &self.stream, self.hierarchy.prior.hotspot_a + count,
            self.hierarchy.prior.hotspot_b + self.hierarchy.p - count,
        ), MIN_RATE), 1 - 1e-9)

    cdef void count_components(self, int predictor) noexcept nogil:
        cdef int index = self.links.first_links[predictor]
        memset(self.counts, 0, self.hierarchy.weight_count * sizeof(double))
        while index != NO_LINK:
            self.counts[self.links.links[index].pattern] += 1
            self.counts[self.hierarchy.pattern_count + self.links.links[index].scale] += 1
            index = self.links.links[index].next

    cdef void update_linked_column(self, int predictor) noexcept nogil:
        """Choose between no hotspot, the present excess and a proposed one, by their weights."""
        cdef int weight_count = self.hierarchy.weight_count, index = self.links.first_links[predictor]
        cdef const double *background_weights = self.hierarchy.class_weights + BACKGROUND_CLASS * weight_count
        cdef double background = self.hierarchy.background
        cdef double exposure = self.links.get_exposure(predictor), present = self.hierarchy.get_excess(predictor)
        cdef int event_count = 0
        while index != NO_LINK:
            event_count += self.event_counts[index]
            index = self.links.links[index].next
        self.count_components(predictor)
        # The log odds of a hotspot, from the links' components and the proposal's normaliser.
        cdef double proposal_rate = exposure + 1 / self.hierarchy.prior.max_excess
        cdef double log_constant = lgamma(event_count + 1) - (event_count + 1) * log(proposal_rate)
        log_constant += self.hierarchy.compute_log_component_probability(self.counts)
        for index in range(weight_count):
            if self.counts[index]:
                log_constant -= self.counts[index] * log(max(background_weights[index], 1e-300))

        cdef double values[2]
        cdef double log_weights[2]
        for index in range(2):
            values[index] = present if index == 0 and present else draw_gamma(&self.stream, event_count + 1) / proposal_rate
            log_weights[index] = (
                log_constant + self.hierarchy.compute_log_excess_prior(values[index])
                + event_count * log(1 / background + 1 / values[index])
                + (proposal_rate - exposure) * values[index]
            )
        cdef double largest = max(log_weights[0], log_weights[1], 0.0)
        cdef double first = exp(log_weights[0] - largest) / 2, second = exp(log_weights[1] - largest) / 2
        cdef double target = draw_uniform(&self.stream) * (first + second + exp(-largest))
        cdef double chosen = values[0] if target < first else values[1] if target < first + second else 0
        record_move(&self.statistics, HOTSPOT_MOVE, chosen != present)
        if present or self.hierarchy.hotspot_count < self.hierarchy.hotspot_capacity:
            self.hierarchy.set_hotspot(predictor, chosen)

    cdef void update_unlinked_columns(self) noexcept nogil:
        """Draw from the prior, skipping to the next hotspot, and reject by the absence of links."""
        cdef double log_absent = log1p(-self.hierarchy.hotspot_fraction), position = -1, excess
        cdef int index, predictor
        for index in range(self.hierarchy.sorted_count):
            predictor = self.hierarchy.sorted_hotspots[index]
            if self.links.first_links[predictor] == NO_LINK:
                self.hierarchy.set_hotspot(predictor, 0)
        while self.hierarchy.hotspot_count < self.hierarchy.hotspot_capacity:
            position += 1 + floor(log(draw_uniform(&self.stream)) / log_absent)
            if position >= self.hierarchy.p:
                break
            predictor = <int>position
            if self.links.first_links[predictor] == NO_LINK:
                excess = self.hierarchy.draw_excess(&self.stream)
                if accept_proposal(&self.stream, -excess * self.links.get_exposure(predictor)):
                    self.hierarchy.set_hotspot(predictor, excess)
                else:
                    position -= 1  # draw this column again

    cdef void update_class_weights(self) noexcept nogil:
        """The hotspots' own weights are integrated out by Chinese-restaurant table counts."""
        cdef int weight_count = self.hierarchy.weight_count, index, weight, earlier
        cdef const double *means = self.hierarchy.class_weights + HOTSPOT_CLASS * weight_count
        cdef double *shapes
        cdef const Link *link
        cdef double mass
        memcpy(self.shapes, self.hierarchy.weight_shapes, CLASS_COUNT * weight_count * sizeof(double))
        for index in range(self.links.count):
            link = self.links.links + index
            if link.cis_bin != NOT_CIS or self.hierarchy.hotspot_indices[link.predictor] == NO_HOTSPOT:
                shapes = self.shapes + (BACKGROUND_CLASS if link.cis_bin == NOT_CIS else CIS_CLASS) * weight_count
                shapes[link.pattern] += 1
                shapes[self.hierarchy.pattern_count + link.scale] += 1
        shapes = self.shapes + HOTSPOT_CLASS * weight_count
        for index in range(self.hierarchy.sorted_count):
            self.count_components(self.hierarchy.sorted_hotspots[index])
            for weight in range(weight_count):
                mass = self.hierarchy.prior.concentration * means[weight]
                for earlier in range(<int>self.counts[weight]):
                    shapes[weight] += draw_uniform(&self.stream) * (mass + earlier) < mass
        for index in range(CLASS_COUNT):
            self.hierarchy.draw_weights(
                &self.stream, self.shapes + index * weight_count, self.hierarchy.class_weights + index * weight_count
            )

    cdef void update_hotspot_weights(self) noexcept nogil:
        cdef int index, predictor
        for index in range(self.hierarchy.sorted_count):
            predictor = self.hierarchy.sorted_hotspots[index]
            self.count_components(predictor)
            self.hierarchy.draw_hotspot_weights(&self.stream, self.counts, self.hierarchy.get_trans_weights(predictor))
