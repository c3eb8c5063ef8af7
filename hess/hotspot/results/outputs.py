"""Assemble the summary of a HESS run."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from hess.hotspot.problem import Problem
from hess.hotspot.results.analysis import Analysis
from hess.hotspot.results.calling import call_loci
from hess.hotspot.results.loading import load_analysis
from hess.hotspot.results.methods import build_methods_text
from hess.hotspot.results.panels import build_hotspot_section
from hess.hotspot.results.plots import plot_correlation_heatmaps, plot_effects_by_condition
from hess.hotspot.results.signal_analysis import SignalAnalysis
from hess.mcmc.samples import Samples
from hess.report import by_locus, by_signal, sections
from hess.report.page import Block, Picture, Section, Table
from hess.report.plots.conditions import plot_manhattan_by_condition
from hess.report.plots.style import FigureFactory
from hess.report.search import build_search_section
from hess.report.summary import Summary
from hess.store.run import Run
from hess.summaries.annotation import annotate_study
from hess.summaries.labels import add_gene_symbols
from hess.summaries.loci import Loci
from hess.summaries.mixups import build_mixup_tables, get_mixup_warnings
from hess.summaries.options import SummaryOptions

Tables = dict[str, pl.DataFrame]


def read_loci(run: Run, options: SummaryOptions) -> Loci:
    problem = run.read("data", Problem)
    problem = replace(problem, study=annotate_study(problem.study, options))
    return call_loci(problem, run.read_results(Samples), options)


def summarize(run: Run, options: SummaryOptions) -> Summary:
    analysis = load_analysis(run, options)
    study = analysis.study
    tables = add_gene_symbols(analysis.build_tables() | build_mixup_tables(study), study.responses)
    return Summary(
        title="eQTL hotspot analysis",
        headline=by_signal.build_headline(analysis.signal_tables)
        if isinstance(analysis, SignalAnalysis)
        else by_locus.build_headline(analysis.loci),
        tables=tables,
        facts=analysis.collect_facts(),
        warnings=get_mixup_warnings(study) + analysis.collect_warnings(),
        figures=_build_figures(analysis),
        sections=partial(_build_sections, run, analysis, tables),
    )


def _build_figures(analysis: Analysis) -> dict[str, FigureFactory]:
    loci, tracks = analysis.loci, by_locus.build_tracks(analysis.loci)
    figures = sections.build_common_figures(analysis.associations, *tracks)
    if isinstance(analysis, SignalAnalysis):
        figures |= by_signal.build_figures(analysis.loci)
    else:
        figures["manhattan_predictors"] = figures["manhattan"]
    is_active = analysis.flag_active_conditions(loci.called)
    figures["manhattan"] = partial(plot_manhattan_by_condition, loci, is_active, tracks[0].labels)
    if len(analysis.top_loci):
        figures["hotspot_effects"] = partial(plot_effects_by_condition, analysis)
    if analysis.correlations:
        figures["residual_correlation"] = partial(plot_correlation_heatmaps, analysis)
    return figures


def _build_sections(run: Run, analysis: Analysis, tables: Tables) -> list[Section]:
    associations, loci = analysis.associations, analysis.loci
    if isinstance(analysis, SignalAnalysis):
        findings = [by_signal.build_signal_section(analysis.signal_tables, tables)]
        links, is_active = by_signal.list_called_signals(analysis.signal_tables, tables)
        has_cis_effect = analysis.signal_tables.is_cis_called
    else:
        findings = [
            sections.build_predictor_section(
                associations, tables["hotspots"], "manhattan_predictors"
            ),
            by_locus.build_locus_section(tables),
            sections.build_association_section(associations),
        ]
        links = by_locus.list_called_links(loci)
        has_cis_effect = np.zeros(len(analysis.study.responses), bool)
        is_active = analysis.flag_active_conditions(loci.called)
    caption = "Called responses of each locus, at the position of its lead."
    if len(analysis.study.conditions) > 1:
        caption += " A link counts in each condition in which it is active."
    return [
        Section("Genome", [Picture("manhattan", caption)]),
        build_hotspot_section(analysis, tables["locus_hotspots"]),
        build_search_section(analysis.study, links, is_active, has_cis_effect),
        *findings,
        _build_effects_section(analysis, tables),
        *sections.build_mixup_sections(tables),
        sections.build_data_section(analysis.study),
        sections.build_factor_section(tables["hidden_factors"]),
        sections.build_convergence_section(associations.samples),
        sections.build_methods_section(run, *build_methods_text(run, analysis)),
    ]


def _build_effects_section(analysis: Analysis, tables: Tables) -> Section:
    blocks: list[Block] = []
    if len(analysis.top_loci):
        caption = (
            "Effects of the largest hotspot loci on their trans targets, in the input's units. "
            "Under each condition is the number that are active there."
        )
        blocks.append(Picture("hotspot_effects", caption))
    if isinstance(analysis, SignalAnalysis):
        blocks.append(by_signal.build_effect_table(tables))
    else:
        effects = tables["effects"].drop("chrom", "pos", "aliases")
        blocks.append(Table(effects, "Effects of the called pairs.", "effects.tsv"))
    if analysis.correlations:
        lead = analysis.study.predictors.names[analysis.correlations[0].predictor]
        caption = (
            f"Correlation among the responses of the hotspot at {lead}, with covariates and hidden "
            "factors removed. What remains on the right is not explained by the predictors."
        )
        blocks.append(Picture("residual_correlation", caption))
    return Section("Effects", blocks)
