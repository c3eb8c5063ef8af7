"""The summary that `hess summarize` writes for the pleiotropy model."""

from functools import partial
from typing import Any

import polars as pl

from hess.pleiotropy.results import plots, tables
from hess.pleiotropy.results.estimates import Results
from hess.pleiotropy.studies import Studies
from hess.report.page import Block, Facts, Notes, Picture, Section, Table
from hess.report.plots.style import FigureFactory
from hess.report.sections import build_methods_section
from hess.report.summary import Summary
from hess.store.run import Run
from hess.summaries.options import SummaryOptions

CAPTIONS = {
    "selection_rates": "The predictors and groups that were most often non-zero in the refits.",
    "effects": "The leading predictors' coefficients in each study. Selected ones are in bold.",
    "cross_validation": "How well each penalty predicts people who were left out of the fit.",
    "path": "Coefficients as the penalty weakens, for the predictors that ever enter.",
}
RULES = {
    "strict": "in every refit",
    "relative": "in more refits than anything that is zero in that fit",
}


def summarize(run: Run, options: SummaryOptions) -> Summary:
    results: Results = run.read_results(Results)
    studies: Studies = run.read("data", Studies)
    predictors = tables.build_predictor_table(studies, results)
    groups = tables.build_group_table(studies, results)
    output_tables = {
        "coefficients": tables.build_coefficient_table(studies, results),
        "predictor_selection": predictors,
        "group_selection": groups,
        "unpenalised": tables.build_unpenalised_table(
            studies, results, run.spec["penalty"]["intercept"]
        ),
        "path": tables.build_path_table(studies, results),
    }
    figures: dict[str, FigureFactory] = {}
    if results.selection.resamples:
        figures["selection_rates"] = partial(plots.plot_selection_rates, predictors, groups)
    if predictors["in_fit"].any():
        figures["effects"] = partial(plots.plot_effects, studies, results, predictors)
    if results.curves:
        output_tables["cross_validation"] = tables.build_cross_validation_table(results)
        figures["cross_validation"] = partial(plots.plot_cross_validation, results)
    if len(output_tables["path"]) and len(results.estimate.path.lambdas) > 1:
        figures["path"] = partial(plots.plot_path, studies, results)

    def build_pictures(*names: str) -> list[Block]:
        return [Picture(name, CAPTIONS[name]) for name in names if name in figures]

    selection: list[Block] = [
        _describe_rule(results, run.spec["bootstrap"]["rule"]),
        *build_pictures("selection_rates", "effects"),
        _build_top_table(predictors, "Predictors", "predictor_selection.tsv"),
        _build_top_table(groups, "Groups", "group_selection.tsv"),
    ]
    return Summary(
        title="Pleiotropy analysis",
        headline=results.format_headline(studies.predictors.names),
        tables=output_tables,
        facts=_collect_facts(results, run.spec["solver"]["tolerance"]),
        warnings=list(results.warnings),
        figures=figures,
        sections=[
            Section("Selection", selection),
            Section(
                "Fit", [_build_fit_facts(results), *build_pictures("cross_validation", "path")]
            ),
            _build_data_section(studies),
            build_methods_section(
                run,
                "Sparse group multi-task logistic regression (Sutton et al. 2022, BMC Medical "
                "Research Methodology 22:9). The KKT residual is 0 exactly at the minimum.",
            ),
        ],
    )


def _describe_rule(results: Results, rule: str) -> str:
    text = "A predictor is selected if it is non-zero in the fit to all the data"
    if results.selection.resamples:
        text += f" and {RULES[rule]}"
    return (
        f"{text}. It enters all studies or none, so selection does not show an effect in each, and"
        " the rule has no set false discovery rate. Coefficients are shrunk towards zero."
    )


def _build_top_table(table: pl.DataFrame, label: str, file_name: str) -> Table:
    rows = table.filter(pl.col("in_fit") | (pl.col("selection_rate") >= 0.5))
    return Table(rows, f"{label} in the fit, or in at least half of the refits.", file_name)


def _collect_facts(results: Results, tolerance: float) -> dict[str, Any]:
    estimate, selection = results.estimate, results.selection
    return {
        "method": results.method,
        "alpha": estimate.alpha,
        "lambda": estimate.lambda_,
        "lambda_max": estimate.lambda_max,
        "objective": estimate.objective,
        "kkt_residual": estimate.kkt,
        "worst_kkt_residual": results.convergence.worst_kkt,
        "converged": results.convergence.worst_kkt <= tolerance,
        "resamples": selection.resamples,
        "n_in_fit": estimate.in_fit.sum(),
        "n_selected": selection.selected.sum(),
        "n_selected_groups": selection.group_selected.sum(),
    }


def _build_fit_facts(results: Results) -> Facts:
    estimate = results.estimate
    return Facts(
        {
            "Method": results.method,
            "Alpha": estimate.alpha,
            "Lambda": estimate.lambda_,
            "Lambda that selects nothing": estimate.lambda_max,
            "KKT residual over lambda": estimate.kkt,
            "Fits": results.convergence.fit_count,
            "Worst residual": results.convergence.worst_kkt,
        }
    )


def _build_data_section(studies: Studies) -> Section:
    cohorts = pl.DataFrame(
        {
            "study": studies.names,
            "cases": [int(cohort.is_case.sum()) for cohort in studies.cohorts],
            "controls": [int((~cohort.is_case).sum()) for cohort in studies.cohorts],
            "covariates": [len(cohort.covariates.names) for cohort in studies.cohorts],
        }
    )
    facts = {"Predictors": len(studies.predictors), "Groups": len(set(studies.groups.tolist()))}
    return Section("Data", [Facts(facts), Table(cohorts), Notes(studies.processing_log.entries)])
