"""The paper's Table 2: the linkage that the associations leave unexplained."""

from collections.abc import Callable

import numpy as np
import polars as pl

from hess.core.arrays import FloatArray
from hess.family.problem import Problem
from hess.summaries.associations import AssociationResults
from hess.summaries.labels import build_feature_table

MODE_WINDOW = 0.1  # of the chromosome's length


def build_linkage_table(
    problem: Problem, associations: AssociationResults, read_draws: Callable[[str], FloatArray]
) -> pl.DataFrame:
    """Return one row per response; the locus columns are conditional on linkage."""
    loci, locus_probability = problem.sibships.loci, associations.samples.means["locus"]
    linked = locus_probability.sum(axis=1)
    table = associations.labels.responses.select("response").with_columns(
        linked_probability=linked.round(6)
    )
    if not len(loci):
        return table.with_columns(predictor=pl.lit(None, pl.String))
    mode = locus_probability.argmax(axis=1)
    lengths = {name: np.ptp(loci.cm[loci.chrom == name]) for name in set(loci.chrom.tolist())}
    half_width = np.array([lengths[name] for name in loci.chrom[mode]]) * MODE_WINDOW / 2
    window = loci.chrom == loci.chrom[mode, None]
    window &= abs(loci.cm - loci.cm[mode, None]) <= half_width[:, None]
    window &= (loci.chrom != "") | (np.arange(len(loci)) == mode[:, None])

    locus, response_index = read_draws("locus").astype(int), np.arange(len(mode))
    is_linked = locus >= 0
    is_near_mode = is_linked & window[response_index, locus]
    r2, slope = read_draws("linkage_r2"), read_draws("locus_slope")
    covariance = slope * read_draws("residual_variance") * problem.design.scale**2
    mode_markers = build_feature_table(loci, "predictor")[mode]
    with np.errstate(invalid="ignore"):  # 0 / 0 where a response was never linked
        locus_columns = pl.DataFrame(
            {
                **mode_markers.select("predictor", "chrom", "pos").to_dict(),
                "cm": np.where(loci.chrom[mode] == "", np.nan, loci.cm[mode]),
                "mode_probability": locus_probability[response_index, mode] / linked,
                "window_probability": (locus_probability * window).sum(axis=1) / linked,
                "draws_near_mode": is_near_mode.sum(axis=0),
                "r2": (r2 * is_near_mode).sum(axis=0) / is_near_mode.sum(axis=0),
                "p_r2_positive": ((r2 > 0) & is_near_mode).sum(axis=0) / is_near_mode.sum(axis=0),
                "covariance_per_allele": covariance.sum(axis=0) / is_linked.sum(axis=0),
                "variance_share": 2 * slope.sum(axis=0) / is_linked.sum(axis=0),
            }
        )
    locus_columns = locus_columns.select(pl.when(pl.Series(linked > 0)).then(pl.all()).name.keep())
    return table.hstack(locus_columns).sort(
        "linked_probability", "variance_share", descending=True, maintain_order=True
    )
