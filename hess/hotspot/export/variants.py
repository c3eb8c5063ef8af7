"""Every variant of a study in genome order, aliases included, in the eQTL Catalogue's terms."""

from dataclasses import replace

import numpy as np
import polars as pl

from hess.core.arrays import IntArray
from hess.core.features import Features
from hess.hotspot.mixture.genome import find_cis_ranges, sort_by_position
from hess.study.study import Study
from hess.summaries.labels import build_feature_table


class Variants:
    """Variant indices refer to the rows of `table`. The counted allele of the input is `alt`."""

    def __init__(self, study: Study, cis_window: float) -> None:
        features = Features.concatenate([study.predictors, study.aliases])
        order = sort_by_position(features)
        starts, stops = find_cis_ranges(replace(study, predictors=features), order, cis_window)
        self.starts, self.stops = starts[:, -1], stops[:, -1]
        rows = np.append(np.arange(len(study.predictors)), study.alias_of).astype(int)
        self.predictor: IntArray = rows[order]  # the analysed one with the same genotypes
        self.is_swapped = features.is_swapped[order]
        swapped, counted, other = pl.col("swapped"), "counted_allele", "other_allele"
        length = pl.col("ref").str.len_chars(), pl.col("alt").str.len_chars()
        identifier = pl.format("chr{}_{}_{}_{}", "chromosome", "position", "ref", "alt")
        self.table = (
            build_feature_table(features, "rsid")[order]
            .with_columns(swapped=self.is_swapped)
            .select(
                chromosome="chrom",
                position="pos",
                ref=pl.when(swapped).then(counted).otherwise(other),
                alt=pl.when(swapped).then(other).otherwise(counted),
                rsid="rsid",
            )
            .with_columns(
                variant=pl.when(identifier.is_not_null() & identifier.is_unique())
                .then(identifier)
                .otherwise("rsid"),
                type=pl.when(length[0] != length[1])
                .then(pl.lit("INDEL"))
                .when(length[0] == 1)
                .then(pl.lit("SNP"))
                .otherwise(pl.lit("OTHER")),
            )
        )

    def get_cis_variants(self, response: int) -> IntArray:
        return np.arange(self.starts[response], self.stops[response])

    def format_region(self, response: int) -> str:
        first, last = (
            self.table.row(self.starts[response]),
            self.table.row(self.stops[response] - 1),
        )
        return f"chr{first[0]}:{first[1]}-{last[1]}"
