"""The summary that `hess summarize` writes for the family model."""

from dataclasses import replace
from functools import partial

import polars as pl

from hess.family.problem import Problem
from hess.family.results import plots
from hess.family.results.tables import FamilyTables
from hess.mcmc.samples import Samples
from hess.report import by_locus, sections
from hess.report.page import Block, Picture, Section, Table
from hess.report.summary import Summary
from hess.store.run import Run
from hess.summaries.formatting import format_count
from hess.summaries.labels import add_gene_symbols
from hess.summaries.loci import read_loci
from hess.summaries.mixups import build_mixup_tables, get_mixup_warnings
from hess.summaries.options import SummaryOptions
from hess.summaries.warnings import get_convergence_warnings

LINKAGE_THRESHOLD = 0.5
EXPECTED_CAVEAT = (
    "The model expects small effects beside the large ones, so expected_responses tends to "
    "overstate a hotspot's size. Quote n_responses."
)


def summarize(run: Run, options: SummaryOptions) -> Summary:
    loci, problem = read_loci(run, options), run.read("data", Problem)
    associations, samples = loci.associations, loci.associations.samples
    problem = replace(problem, study=associations.study)
    family_tables = FamilyTables(run, problem, associations)
    tables = family_tables.build_all() | {
        "loci": loci.build_link_table(),
        "locus_hotspots": loci.build_hotspot_table(),
    }
    tables = add_gene_symbols(tables | build_mixup_tables(problem.study), problem.study.responses)
    n_linked = int((tables["linkage"]["linked_probability"] > LINKAGE_THRESHOLD).sum())
    top_predictor = int((associations.selected_predictors or associations.ranking)[0])
    hotspots = sections.build_predictor_section(associations, tables["hotspots"])
    profile = Picture(
        "predictor_profile",
        "One predictor across all responses: the sign of its effect, and its MPPI.",
    )
    return Summary(
        title="eQTL association and linkage in families",
        headline=f"{by_locus.build_headline(loci)} {format_count(n_linked, 'response')} with "
        "probable residual linkage.",
        tables=tables,
        facts=associations.collect_facts()
        | {
            "g_mean": None,
            "n_locus_associations": len(loci.called),
            "n_hotspot_loci": int(loci.is_hotspot.sum()),
            "n_hidden_factors": len(problem.design.hidden_factors),
            "n_linked": n_linked,
            "n_sibships": len(problem.sibships.names),
        },
        warnings=get_mixup_warnings(problem.study) + get_convergence_warnings(samples),
        figures=sections.build_common_figures(associations, *by_locus.build_tracks(loci))
        | {
            "association_linkage": partial(
                plots.plot_association_and_linkage,
                problem,
                family_tables.mppi,
                samples.means["locus"],
            ),
            "predictor_profile": partial(
                plots.plot_predictor_profile,
                problem,
                top_predictor,
                family_tables.mppi,
                family_tables.mean_effect,
            ),
        },
        sections=[
            Section("Hotspots", [*hotspots.blocks, EXPECTED_CAVEAT, profile]),
            by_locus.build_locus_section(tables),
            sections.build_association_section(associations),
            *_build_family_sections(tables),
            *sections.build_mixup_sections(tables),
            sections.build_data_section(problem.study),
            sections.build_factor_section(tables["hidden_factors"]),
            sections.build_convergence_section(samples),
            sections.build_methods_section(run, _describe_methods(problem, samples)),
        ],
    )


def _build_family_sections(tables: dict[str, pl.DataFrame]) -> list[Section]:
    def build_table(name: str, caption: str) -> Table:
        return Table(tables[name], caption, f"{name}.tsv")

    heatmaps = Picture(
        "association_linkage",
        "Every pair's MPPI, with cis pairs outlined in blue; and the probability that a response "
        "has a further, unobserved locus at each marker.",
    )
    linkage: list[Block] = [
        heatmaps,
        build_table("linkage", "Linkage left after the associations."),
    ]
    if len(tables.get("mendelian_errors", ())):
        linkage.append(
            build_table("mendelian_errors", "Genotypes that the parents cannot explain.")
        )
    return [
        Section(
            "Responses", [build_table("responses", "Variance explained, and the top predictors.")]
        ),
        Section("Residual linkage", linkage),
        Section("Hyperparameters", [build_table("hyperparameters", "Means and 95% intervals.")]),
    ]


def _describe_methods(problem: Problem, samples: Samples) -> str:
    study, sibships = problem.study, problem.sibships
    covariance = (
        f"The residual covariance of sibs had a family term and at most one linked locus per "
        f"response, with IBD at {format_count(len(sibships.loci), 'marker')}."
        if problem.priors.related
        else "Sibs were treated as independent, which overstates the evidence."
    )
    return (
        f"{format_count(len(study.responses), 'response')} of "
        f"{format_count(len(study.samples), 'sib')} in "
        f"{format_count(len(sibships.names), 'sibship')} were regressed on "
        f"{format_count(len(study.predictors), 'predictor')} under the hierarchical model of "
        "Pique-Regi, Morrison and Thomas (2007, BMC Proceedings 1:S111), with a Gaussian "
        "likelihood. The size and the log odds of an effect each had a cis term and random "
        f"effects of the predictor and the response. {covariance} "
        f"{format_count(len(problem.design.hidden_factors), 'hidden factor')} joined the "
        f"covariates. The posterior was sampled by {format_count(len(samples.chains), 'chain')} of "
        f"{samples.sweeps:,} sweeps from dispersed starts, discarding the first "
        f"{samples.burn_in:,}."
    )
