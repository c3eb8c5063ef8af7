"""The eQTL Catalogue's nominal, credible-set and log-Bayes-factor files, for each condition."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from scipy.special import softmax, stdtr

from hess.core.arrays import FloatArray, IntArray, split_blocks
from hess.hotspot.export.bayes_factors import SignalScanner
from hess.hotspot.export.variants import Variants
from hess.hotspot.results.analysis import Analysis
from hess.hotspot.results.signal_analysis import SignalAnalysis
from hess.preprocessing.hidden_factors.driver import drop_factor_covariates
from hess.report.tsv import write_tsv
from hess.study.covariates import concatenate_covariates
from hess.study.study import Covariates, Study
from hess.summaries.clumps import standardize_rows
from hess.summaries.credible_sets import LEVEL
from hess.summaries.marginal import infer_ploidy, regress_pairs

NOMINAL_COLUMNS = [
    *("molecular_trait_id", "chromosome", "position", "ref", "alt", "variant", "ma_samples", "maf"),
    *("pvalue", "beta", "se", "type", "ac", "an", "r2", "molecular_trait_object_id", "gene_id"),
    *("median_tpm", "rsid"),
]
SET_COLUMNS = {
    "cs_id": pl.String,
    "cs_size": pl.Int64,
    "pip": pl.Float64,
    "z": pl.Float64,
    "cs_min_r2": pl.Float64,
    "region": pl.String,
}
BAYES_FACTOR_COLUMNS = [f"lbf_variable{number}" for number in range(1, 11)]
ROWS_PER_BLOCK = 250_000
MAX_PURITY_VARIANTS = 500  # of a larger credible set, evenly spaced


def _write_blocks(blocks: Iterable[pl.DataFrame], path: Path) -> None:
    """Write one Parquet file, with one block in memory at a time. There must be a block."""
    with TemporaryDirectory(dir=path.parent) as directory:
        parts = []
        for index, block in enumerate(blocks):
            parts.append(Path(directory, f"{index}.arrow"))
            block.write_ipc(parts[-1], compression="lz4")
        pl.scan_ipc(parts, glob=False).sink_parquet(path)


def _select_covariates(analysis: Analysis, with_factors: bool) -> Study:
    study, design = analysis.study, analysis.posterior.problem.design
    if not with_factors:
        return drop_factor_covariates(study, design.hidden_factors)
    names = np.array([factor.name for factor in design.hidden_factors[: len(design.factors)]], str)
    shared = concatenate_covariates(study.covariates, Covariates(names, design.factors))
    return replace(study, covariates=shared)


class CatalogueWriter:
    def __init__(self, analysis: Analysis, with_factors: bool) -> None:
        """`with_factors` adds the run's hidden factors to the nominal statistics' covariates."""
        self.analysis, self.study = analysis, _select_covariates(analysis, with_factors)
        self.variants = Variants(self.study, analysis.associations.labels.cis_window)
        self.names = analysis.associations.labels.responses["response"]
        self.ploidy = infer_ploidy(self.study.X)
        # (response, log Bayes factors over its cis variants, mask of conditions), by response
        self.signals: list[tuple[int, FloatArray, np.ndarray]] = []
        if isinstance(analysis, SignalAnalysis):
            self.signals = list(self._scan_signals(analysis))

    def _scan_signals(
        self, analysis: SignalAnalysis
    ) -> Iterator[tuple[int, FloatArray, np.ndarray]]:
        scanner = SignalScanner(analysis)
        for signal, is_active in zip(scanner.cis_signals, scanner.is_active, strict=True):
            response = int(scanner.signals.response[signal])
            predictors = self.variants.predictor[self.variants.get_cis_variants(response)]
            yield response, scanner.compute_log_bayes_factors(signal, predictors), is_active

    def build_nominal_rows(
        self, condition: int, response: IntArray, variant: IntArray
    ) -> pl.DataFrame:
        """One row per pair, with nulls where the variant does not vary in `condition`."""
        predictor, is_swapped = self.variants.predictor[variant], self.variants.is_swapped[variant]
        result = regress_pairs(self.study, condition, response, predictor, self.ploidy)
        allele_total = self.ploidy * result.sample_count
        with np.errstate(divide="ignore", invalid="ignore"):
            p_value = 2 * stdtr(result.df, -abs(result.effect / result.standard_error))
        statistics = pl.DataFrame(
            {
                "molecular_trait_id": self.names.gather(response),
                "ma_samples": result.minor_carrier_count,
                "maf": np.minimum(result.frequency, 1 - result.frequency),
                "pvalue": p_value,
                "beta": np.where(is_swapped, -result.effect, result.effect),
                "se": result.standard_error,
                "ac": np.where(is_swapped, allele_total - result.allele_count, result.allele_count),
                "an": allele_total,
            },
            nan_to_null=True,
        )
        return statistics.hstack(self.variants.table[variant]).with_columns(
            pl.col("ma_samples", "ac", "an").cast(pl.Int64),
            r2=pl.lit(None, pl.String),
            molecular_trait_object_id="molecular_trait_id",
            gene_id="molecular_trait_id",
            median_tpm=pl.lit(None, pl.Float64),
        )[NOMINAL_COLUMNS]

    def _iterate_nominal_blocks(self, condition: int) -> Iterator[pl.DataFrame]:
        """Neighbouring responses share most of their variants, so they go in one block."""
        widths = self.variants.stops - self.variants.starts
        responses = np.flatnonzero(widths) if widths.any() else np.zeros(1, int)
        responses = responses[np.argsort(self.variants.starts[responses], kind="stable")]
        for block in split_blocks(len(responses), max(ROWS_PER_BLOCK // max(widths.max(), 1), 1)):
            variant = np.concatenate(list(map(self.variants.get_cis_variants, responses[block])))
            response = responses[block].repeat(widths[responses[block]])
            yield self.build_nominal_rows(condition, response, variant).drop_nulls("beta")

    def _group_signals(self, condition: int) -> Iterator[tuple[int, list[FloatArray]]]:
        active = (signal for signal in self.signals if signal[2][condition])
        for response, group in groupby(active, key=lambda signal: signal[0]):
            yield response, [signal[1] for signal in group][: len(BAYES_FACTOR_COLUMNS)]

    def _iterate_bayes_factor_blocks(self, condition: int) -> Iterator[pl.DataFrame]:
        groups = list(self._group_signals(condition))
        max_width = max((len(columns[0]) for _, columns in groups), default=1)
        for block in split_blocks(max(len(groups), 1), max(ROWS_PER_BLOCK // max_width, 1)):
            responses = np.array([response for response, _ in groups[block]], int)
            variants = list(map(self.variants.get_cis_variants, responses))
            row = np.arange(len(responses)).repeat([len(indices) for indices in variants])
            values = np.zeros((len(BAYES_FACTOR_COLUMNS), len(row)))
            for index, (_, columns) in enumerate(groups[block]):
                start = np.searchsorted(row, index)
                values[: len(columns), start : start + len(columns[0])] = columns
            regions = pl.Series(list(map(self.variants.format_region, responses)), dtype=pl.String)
            table = self.variants.table[np.concatenate([row[:0], *variants])]
            yield pl.DataFrame(
                {
                    "molecular_trait_id": self.names.gather(responses[row]),
                    "region": regions.gather(row),
                    **table.select("variant", "chromosome", "position").to_dict(),
                    **dict(zip(BAYES_FACTOR_COLUMNS, values, strict=True)),
                }
            )

    def _build_credible_sets(self, condition: int) -> pl.DataFrame:
        pairs, rows = [], []
        for response, columns in self._group_signals(condition):
            region = self.variants.format_region(response)
            for number, values in enumerate(columns, 1):
                pip = softmax(values)
                descending = np.sort(pip)[::-1]
                is_member = pip >= descending[np.searchsorted(descending.cumsum(), LEVEL)]
                members = self.variants.get_cis_variants(response)[is_member]
                sampled = members[:: -(-len(members) // MAX_PURITY_VARIANTS)]
                X = standardize_rows(self.study.X[self.variants.predictor[sampled]])
                min_r2 = min(float(((X @ X.T) ** 2).min()), 1.0)
                identifier = f"{self.names[response]}_L{number}"
                pairs += [(response, variant) for variant in members]
                rows += [
                    (identifier, len(members), p, None, min_r2, region) for p in pip[is_member]
                ]
        nominal = self.build_nominal_rows(condition, *np.array(pairs, int).reshape(-1, 2).T)
        table = nominal.drop("an").hstack(pl.DataFrame(rows, SET_COLUMNS, orient="row"))
        return table.with_columns(z=pl.col("beta") / pl.col("se"))

    def _build_covariate_table(self, condition: int) -> pl.DataFrame:
        """A row per covariate and a column per sample, as tensorQTL reads it."""
        study = self.study
        samples = ~np.isnan(study.Y[:, condition]).all(axis=0)
        covariates = concatenate_covariates(study.covariates, study.condition_covariates[condition])
        columns = zip(study.samples[samples].tolist(), covariates.values.T[samples], strict=True)
        return pl.DataFrame({"covariate": covariates.names, **dict(columns)})

    def write_condition(self, condition: int, prefix: str) -> None:
        """Write the files whose paths start with `prefix`."""
        _write_blocks(self._iterate_nominal_blocks(condition), Path(f"{prefix}.all.parquet"))
        write_tsv(self._build_covariate_table(condition), Path(f"{prefix}.covariates.tsv"))
        if isinstance(self.analysis, SignalAnalysis):
            blocks = self._iterate_bayes_factor_blocks(condition)
            _write_blocks(blocks, Path(f"{prefix}.lbf_variable.parquet"))
            self._build_credible_sets(condition).write_parquet(f"{prefix}.credible_sets.parquet")
