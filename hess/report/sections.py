"""The parts of a summary that the models share."""

import json
from functools import partial

import numpy as np
import polars as pl
import yaml

from hess.core.arrays import IntArray, StringArray
from hess.mcmc.samples import Samples
from hess.report.page import Block, Code, Facts, Notes, Picture, Section, Table
from hess.report.plots.links import plot_bfdr_curve, plot_link_map
from hess.report.plots.manhattan import Track, plot_manhattan
from hess.report.plots.style import FigureFactory
from hess.store.run import Run
from hess.study.study import Study
from hess.summaries.associations import AssociationResults
from hess.summaries.fdr import Calls
from hess.summaries.formatting import format_count, format_list, format_value
from hess.summaries.hotspot_rule import describe_hotspot_rule
from hess.summaries.labels import Labels


def describe_calling_rule(
    associations: AssociationResults, calls: Calls | None = None, quantity: str = "MPPI"
) -> str:
    """Describe the calls of the pairs, or else `calls`, which are made on `quantity`."""
    calls = calls or associations.calls
    if associations.options.threshold is None:
        return f"a Bayesian FDR of {100 * calls.bfdr:.3g}%"
    return f"{quantity} > {calls.threshold:g} (a Bayesian FDR of {100 * calls.bfdr:.2g}%)"


def describe_largest_hotspots(names: StringArray, n_responses: IntArray) -> str:
    """Return a sentence on the first three of the ranked hotspots; empty if there are none."""
    top = [
        f"{name} ({format_count(n, 'response')})"
        for name, n in zip(names[:3], n_responses[:3], strict=True)
    ]
    return f" Largest: {format_list(top)}." if top else ""


def describe_call_counts(associations: AssociationResults) -> str:
    return (
        f"{format_count(len(associations.called), 'association')} and "
        f"{format_count(associations.is_hotspot.sum(), 'hotspot')} "
        f"at {describe_calling_rule(associations)}."
    )


def build_common_figures(
    associations: AssociationResults, *tracks: Track
) -> dict[str, FigureFactory]:
    """The figures that `build_predictor_section` and `build_association_section` show."""
    figures: dict[str, FigureFactory] = {
        "manhattan": partial(plot_manhattan, associations.study.predictors, list(tracks)),
        "bfdr_curve": partial(plot_bfdr_curve, associations.mppi, associations.calls),
    }
    if associations.labels.has_positions:
        pairs = np.flatnonzero(associations.calls.called)
        predictor = associations.predictor[pairs]
        figures["link_map"] = partial(
            plot_link_map,
            associations.study,
            associations.response[pairs],
            predictor,
            associations.is_cis(pairs),
            associations.is_hotspot[predictor],
            np.flatnonzero(associations.is_hotspot),
        )
    return figures


def build_predictor_section(
    associations: AssociationResults, hotspots: pl.DataFrame, figure: str = "manhattan"
) -> Section:
    """`hotspots` is `associations.hotspots` with any columns that the model adds."""
    meets_rule = pl.Series(associations.passes_hotspot_rule)
    status = pl.when(meets_rule).then(pl.lit("yes")).when("is_hotspot").then(pl.lit("as a locus"))
    ranked = associations.ranking
    is_listed = (associations.n_responses > 0) | (associations.expected_responses >= 1)
    return Section(
        "Predictors",
        [
            Picture(
                figure,
                f"Responses called at {describe_calling_rule(associations)} along the genome.",
            ),
            f"{describe_hotspot_rule(associations.labels.has_positions)} Where linked predictors "
            "meet this rule only together, their lead is a hotspot as a locus.",
            Table(
                hotspots.with_columns(is_hotspot=status.otherwise(pl.lit("no")))[
                    ranked[(is_listed | associations.is_hotspot)[ranked]]
                ],
                "Predictors with a called or an expected response, hotspots first.",
                "hotspots.tsv",
            ),
        ],
    )


def build_link_map_pictures(labels: Labels, noun: str) -> list[Block]:
    caption = (
        f"Called {noun} by position. Hotspots are vertical bands; cis links are within "
        f"{format_value(labels.cis_window / 1000)} kb of the response."
    )
    return [Picture("link_map", caption)] if labels.has_positions else []


def build_mixup_sections(tables: dict[str, pl.DataFrame]) -> list[Section]:
    """Return no section if there is no suspect sample."""
    if not len(tables.get("mixups", ())):
        return []
    caption = (
        "Samples whose expression fits other genotypes better than their own. Without a best "
        "match, no genotyped sample fits."
    )
    return [Section("Sample mix-ups", [Table(tables["mixups"], caption, "mixups.tsv")])]


def build_association_section(associations: AssociationResults) -> Section:
    blocks = build_link_map_pictures(associations.labels, "associations")
    blocks += [
        Picture("bfdr_curve", "The Bayesian FDR at each threshold. The dot marks these calls."),
        Table(
            associations.association_table,
            "Called pairs, strongest first.",
            "associations.tsv",
            1000,
        ),
    ]
    return Section("Associations", blocks)


def build_data_section(study: Study) -> Section:
    """What was analysed, and everything that preprocessing dropped or imputed."""
    facts = {
        "Samples": len(study.samples),
        "Predictors": len(study.predictors),
        "Aliases": len(study.aliases),
        "Responses": len(study.responses),
        "Conditions": len(study.conditions),
        "Shared covariates": len(study.covariates.names),
    }
    observed = ~np.isnan(study.Y)
    conditions = pl.DataFrame(
        {
            "condition": study.conditions.tolist(),
            "samples": observed.any(axis=0).sum(axis=1),
            "responses": observed.any(axis=2).sum(axis=0),
            "observed_cells": observed.sum(axis=(0, 2)),
            "own_covariates": [len(covariates.names) for covariates in study.condition_covariates]
            or None,
        }
    )
    return Section("Data", [Facts(facts), Table(conditions), Notes(study.processing_log.entries)])


def build_factor_section(factors: pl.DataFrame) -> Section:
    caption = (
        "Factors shared by many responses, removed before the fit. The effects of their "
        "kept predictors were left in the data, and such links name the factor they act through."
    )
    table = Table(factors, caption, "hidden_factors.tsv")
    return Section("Hidden factors", [table if len(factors) else "None was removed."])


def build_convergence_section(samples: Samples) -> Section:
    convergence = samples.convergence
    facts = {
        "Converged": bool(convergence.converged),
        "Chains": len(samples.chains),
        "Sweeps per chain": samples.sweeps,
        "Burn-in": samples.burn_in,
        "Monte Carlo error of MPPIs": convergence.error,
        "Largest error": convergence.largest_error,
    } | {f"R-hat of {name}": f"{rhat:.3f}" for name, rhat in convergence.rhat.items()}
    text = (
        "The Monte Carlo error is the root mean square over MPPIs above 0.05. Run hess diagnose "
        "for trace plots, effective sample sizes and the agreement between chains."
    )
    return Section("Convergence", [Facts(facts), text])


def build_methods_section(run: Run, *paragraphs: str) -> Section:
    """The model's methods `paragraphs`, then the run spec, versions and input checksums."""
    record = {
        "hess": run.attrs["hess_version"],
        **json.loads(run.attrs["versions"]),
        "checksums": json.loads(run.attrs["checksums"]),
    }
    code = [
        Code(title, yaml.safe_dump(values, sort_keys=False, allow_unicode=True))
        for title, values in (("Run spec", run.spec), ("Versions and inputs", record))
    ]
    return Section("Methods", [*paragraphs, *code])
