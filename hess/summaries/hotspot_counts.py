"""Response counts, hotspot calls and ranking, shared by the per-predictor and per-locus results."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from hess.core.arrays import BoolArray, FloatArray, IntArray
from hess.summaries import hotspot_rule


class HotspotCounts(ABC):
    """Statistics per group, where a link joins a response to a group: a predictor or a locus."""

    def __init__(
        self,
        link_group: IntArray,
        link_probability: FloatArray,
        n_groups: int,
        n_ungrouped: int = 0,
    ) -> None:
        """`n_ungrouped` counts further candidates without links, which lower the background."""
        self._link_group, self._link_probability = link_group, link_probability
        self._n_groups, self._n_ungrouped = n_groups, n_ungrouped

    @property
    @abstractmethod
    def called(self) -> IntArray:
        """The indices of the called links."""

    @abstractmethod
    def is_cis(self, links: IntArray) -> BoolArray:
        """Return whether each of `links` is known to be cis."""

    def _count_links(self, links: IntArray) -> IntArray:
        return np.bincount(self._link_group[links], minlength=self._n_groups)

    @cached_property
    def n_responses(self) -> IntArray:
        return self._count_links(self.called)

    @cached_property
    def n_trans(self) -> IntArray:
        """The number of called links that are not known to be cis."""
        return self._count_links(self.called[~self.is_cis(self.called)])

    @cached_property
    def expected_responses(self) -> FloatArray:
        return np.bincount(self._link_group, self._link_probability, self._n_groups).astype(float)

    @cached_property
    def passes_hotspot_rule(self) -> BoolArray:
        counts = np.pad(self.n_trans, (0, self._n_ungrouped))
        return hotspot_rule.is_hotspot(counts)[: self._n_groups]

    @property
    def is_hotspot(self) -> BoolArray:
        return self.passes_hotspot_rule

    @property
    def ranking(self) -> IntArray:
        """All group indices: hotspots first, then by called and by expected responses."""
        return np.lexsort((-self.expected_responses, -self.n_responses, ~self.is_hotspot))

    @property
    def ranked_hotspots(self) -> IntArray:
        return self.ranking[: self.is_hotspot.sum()]
