"""The effects of one locus on its called responses, as its panel and its figures show them."""

from dataclasses import dataclass

import numpy as np

from hess.core.arrays import BoolArray, FloatArray, IntArray
from hess.hotspot.results.analysis import Analysis


@dataclass(frozen=True)
class LocusEffects:
    """Arrays are (links, conditions), strongest link first, signed by the locus's lead."""

    links: IntArray
    mean: FloatArray
    sd: FloatArray
    is_active: BoolArray

    @property
    def z_scores(self) -> FloatArray:
        """Absolute, and 0 where a condition has no estimate."""
        return np.nan_to_num(abs(self.mean) / self.sd.clip(1e-300))


def collect_locus_effects(analysis: Analysis, locus: int) -> LocusEffects:
    """Return those of its trans links, or of its cis links if it has no others."""
    loci, X = analysis.loci, analysis.study.X
    links = loci.get_called_links(locus)
    if not (is_cis := loci.is_cis(links)).all():
        links = links[~is_cis]
    pairs, lead = loci.top_pair[links], np.asarray(X[loci.leads[locus]], float)
    sign = np.sign(X[analysis.associations.predictor[pairs]] @ (lead - lead.mean()))
    rows = analysis.effects.find_rows(pairs)
    mean, sd = analysis.effects.mean[rows] * sign[:, None], analysis.effects.sd[rows]
    is_active = analysis.flag_active_conditions(links)
    strength = LocusEffects(links, mean, sd, is_active).z_scores.max(axis=1)
    order = np.lexsort((-strength, -loci.probability[links].round(2)))
    return LocusEffects(links[order], mean[order], sd[order], is_active[order])
