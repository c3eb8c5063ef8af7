"""Check the default among relatives, in ancestry groups and with mostly-zero expression."""

import sys
from pathlib import Path
from typing import Any

import click

from hess.hotspot.preprocessing import prepare_design
from hess.hotspot.results.signal_analysis import analyze_samples
from hess.spec.hotspot import Prior
from hess.study.assemble import clean_study
from scripts.validation import gemma
from scripts.validation.planted import load_generators
from scripts.validation.reporting import print_header, print_row, report_check
from scripts.validation.scoring import ValidationContext, add_context_options
from scripts.validation.signal_counts import LINKS
from scripts.validation.signals import DesignScorer, check_fdr, format_fraction

RELATED_DESIGN = "related-mice:heritability=0.3"
STRUCTURED_DESIGNS = (
    RELATED_DESIGN,
    "related-mice:heritability=0.6",
    "related-mice:heritability=0.3,whole_families=false",
    "related-mice:heritability=0.6,whole_families=false",
    "related-mice:heritability=0.3,missing=0.3",
    "related-mice:heritability=0.6,missing=0.3",
    "ancestry-groups:shifted_fraction=1",
    "ancestry-groups:shifted_fraction=0.05",
)
NULL_DESIGNS = (
    *(f"{design},planted=false" for design in STRUCTURED_DESIGNS),
    "zero-inflated:zero_fraction=0.8",
    "zero-inflated:zero_fraction=0.95",
)
UNRELATED_DESIGNS = ("human-architecture", "tissue-specific", "large-hotspot", "real-noise")
MIN_POWER = 0.75
MAX_HOTSPOT_FRACTION, MAX_MEAN_CALLS = 0.05, 0.2
GEMMA_CIS_WINDOW = 1_000_000


def check_nulls(scorer: DesignScorer) -> bool:
    """Studies without any effect."""
    print_header("design", "studies with a hotspot", "calls")
    replicates, total_hotspots, total_calls = scorer.context.replicates, 0, 0
    for design in NULL_DESIGNS:
        hotspot_count = call_count = 0
        for replicate in range(replicates):
            study = clean_study(scorer.draw_replicate(design, replicate).study)
            analysis = analyze_samples(*scorer.context.sample_study(study, effects="mixture"))
            hotspot_count += bool(analysis.associations.is_hotspot.any())
            call_count += int(analysis.loci.signal_calls.called.sum())
        print_row(design, f"{hotspot_count} of {replicates}", call_count)
        total_hotspots, total_calls = total_hotspots + hotspot_count, total_calls + call_count
    study_count = replicates * len(NULL_DESIGNS)
    results = [
        report_check(
            total_hotspots <= MAX_HOTSPOT_FRACTION * study_count, "at most 5% call a hotspot"
        ),
        report_check(total_calls < MAX_MEAN_CALLS * study_count, "they average under 0.2 calls"),
    ]
    return all(results)


def check_unrelated(scorer: DesignScorer) -> bool:
    """Unrelated people and a yeast cross get no polygenic term, so it costs them no power."""
    print_header("design", "studies with the term")
    replicates, total = scorer.context.replicates, 0
    for design in UNRELATED_DESIGNS:
        studies = (clean_study(scorer.draw_replicate(design, i).study) for i in range(replicates))
        designs = (prepare_design(study, Prior(effects="mixture"))[1] for study in studies)
        count = sum(prepared.polygenic is not None for prepared in designs)
        print_row(design, f"{count} of {replicates}")
        total += count
    return report_check(total == 0, "none has a polygenic term")


def check_power(scorer: DesignScorer, gemma_path: Path | None) -> bool:
    """Effects found among relatives, beside GEMMA at the same true FDRs, or 5% if that is more."""
    counts = scorer.count_design(RELATED_DESIGN)
    found, planted = (sum(counts[link, name] for link in LINKS) for name in ("found", "planted"))
    print_header("method", "found / planted")
    print_row("default", format_fraction(found, planted))
    results = []
    if gemma_path is not None:
        leads = []
        for replicate in range(scorer.context.replicates):
            study = scorer.draw_replicate(RELATED_DESIGN, replicate)
            p_values = gemma.compute_p_values(study.study, gemma_path)
            leads.append(gemma.find_leads(study, p_values, GEMMA_CIS_WINDOW))
        fdrs = {
            link == "cis": max(counts[link, "false"] / max(counts[link, "called"], 1), 0.05)
            for link in LINKS
        }
        found_by_gemma = gemma.count_found_effects(leads, fdrs)
        print_row("GEMMA", format_fraction(found_by_gemma, planted))
        results.append(report_check(found >= found_by_gemma, "at least as many as GEMMA"))
    return report_check(found >= MIN_POWER * planted, "at least 75% are found") and all(results)


@click.command(help=f"{__doc__} Without names, every check is run.")
@click.argument("names", nargs=-1, type=click.Choice(["fdr", "power", "nulls", "unrelated"]))
@click.option(
    "--designs",
    "generator_path",
    required=True,
    type=click.Path(path_type=Path, exists=True, dir_okay=False),
    help="A Python file with a simulate_NAME function for each design.",
)
@click.option(
    "--gemma",
    "gemma_path",
    type=click.Path(path_type=Path, exists=True, dir_okay=False),
    help="The program GEMMA, for the check of power.",
)
@add_context_options
def main(
    names: tuple[str, ...], generator_path: Path, gemma_path: Path | None, **settings: Any
) -> None:
    scorer = DesignScorer(ValidationContext(**settings), load_generators(generator_path), (), ())
    checks = {
        "fdr": lambda: check_fdr(scorer, STRUCTURED_DESIGNS),
        "power": lambda: check_power(scorer, gemma_path),
        "nulls": lambda: check_nulls(scorer),
        "unrelated": lambda: check_unrelated(scorer),
    }
    results = []
    for name in names or checks:
        print(f"\n## {name}")
        results.append(checks[name]())
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
