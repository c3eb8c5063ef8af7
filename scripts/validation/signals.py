"""Check the default's signals where the truth is known: power, FDR, lfsr and credible sets."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click
from scipy.stats import binom

from hess.hotspot.results.signal_analysis import analyze_samples
from hess.simulate.scenarios import SCENARIOS
from hess.study.assemble import clean_study
from scripts.validation import signal_counts
from scripts.validation.calibrate import HARD_DESIGNS, MAX_FDR, PAPER_DESIGNS
from scripts.validation.planted import PlantedStudy, generate_study, load_generators, parse_design
from scripts.validation.reporting import print_header, print_row, report_check
from scripts.validation.scoring import ValidationContext, add_context_options
from scripts.validation.signal_counts import CIS_METHODS, LINKS, Counts

SCAN_DESIGN = "human-architecture"
MIN_POWER = {
    "tissue-specific": 0.85,
    "tissue-specific:conditions=20": 0.85,
    "shared-weak-effects": 0.95,
    "shared-weak-effects:missing=0.3": 0.9,
}
SET_DESIGNS = ("fine-mapping", "hotspot-neighbours", SCAN_DESIGN)
SEQUENCED_DESIGNS = [name for name, design in SCENARIOS.items() if design.population == "sequenced"]
MAX_WRONG_SIGN_FRACTION = 0.08
MIN_COVERAGE = 0.93


@dataclass
class DesignScorer:
    """Fits each design once, however many checks use it."""

    context: ValidationContext
    generators: dict[str, Callable[..., Any]] | None
    scanned_designs: tuple[str, ...]
    skipped_designs: tuple[str, ...]
    counts: dict[str, Counts] = field(default_factory=dict)

    def draw_replicate(self, design: str, replicate: int) -> PlantedStudy:
        if self.generators is not None:
            return generate_study(self.generators, design, self.context.seed + replicate)
        name, settings = parse_design(design)
        if name not in SCENARIOS:
            raise click.UsageError(f"No design is named '{name}'; see hess simulate --list.")
        return PlantedStudy.from_truth(*self.context.simulate_study(name, replicate, **settings))

    def count_replicate(self, design: str, replicate: int) -> Counts:
        planted = self.draw_replicate(design, replicate)
        problem, samples = self.context.sample_study(clean_study(planted.study), effects="mixture")
        assert problem.mixture is not None
        window = problem.mixture.priors.cis_window
        tables = analyze_samples(problem, samples).signal_tables.build_tables()
        counts = Counts({("fits", "converged"): int(samples.convergence.converged)})
        counts += signal_counts.count_signals(planted, tables["signals"], window)
        counts += signal_counts.count_credible_sets(planted, tables["signals"])
        counts += signal_counts.count_active_conditions(planted, tables["signal_effects"])
        if design in self.scanned_designs:
            counts += signal_counts.count_scan_findings(planted, tables["responses"], window)
        return counts

    def count_design(self, design: str) -> Counts:
        if design not in self.counts:
            replicates = range(self.context.replicates)
            self.counts[design] = sum(
                (self.count_replicate(design, i) for i in replicates), Counts()
            )
        return self.counts[design]


def format_fraction(numerator: int, denominator: int) -> str:
    percentage = f" ({numerator / denominator:.1%})" if denominator else ""
    return f"{numerator} / {denominator}{percentage}"


def check_scans(scorer: DesignScorer, _: tuple[str, ...]) -> bool:
    """Cis genes beside a permutation scan, and trans links beside a Benjamini-Hochberg scan."""
    results = []
    for design in scorer.scanned_designs:
        counts = scorer.count_design(design)
        print_header(f"{design}: cis genes", "true / planted", "false")
        for method in CIS_METHODS:
            found = format_fraction(counts[method, "true"], counts["cis", "responses"])
            print_row(method, found, counts[method, "false"])
        results += [
            report_check(
                counts["default", "true"] >= counts[method, "true"],
                f"at least as many true cis genes as {method}",
            )
            for method in CIS_METHODS[1:]
        ]
        found, found_by_scan = counts["trans", "found"], counts["trans", "found_by_scan"]
        results.append(
            report_check(
                found >= max(2 * found_by_scan, 1),
                f"{found} of {counts['trans', 'planted']} trans links is at least twice the "
                f"{found_by_scan} of Benjamini-Hochberg",
            )
        )
    return all(results)


def check_conditions(scorer: DesignScorer, designs: tuple[str, ...]) -> bool:
    """Effects found with many tissues, and the errors among the conditions with lfsr <= 0.05."""
    print_header("design", "found / planted", "required", "null or wrong sign / active")
    has_power, has_signs = True, True
    for design in designs or MIN_POWER:
        counts, min_power = scorer.count_design(design), MIN_POWER.get(design, 0.85)
        found, planted = (
            sum(counts[link, name] for link in LINKS) for name in ("found", "planted")
        )
        wrong, active = counts["conditions", "wrong"], counts["conditions", "active"]
        print_row(
            design,
            format_fraction(found, planted),
            f"{min_power:.0%}",
            format_fraction(wrong, active),
        )
        has_power &= found >= min_power * planted
        has_signs &= active > 0 and wrong <= MAX_WRONG_SIGN_FRACTION * active
    return all(
        [
            report_check(has_power, "every design has the required power"),
            report_check(has_signs, "at most 8% of the active conditions are wrong in each design"),
        ]
    )


def compute_excess_p_value(counts: Counts, link: str, study_count: int) -> float:
    """Test an FDR of MAX_FDR. Without true effects, that is the fraction of studies with a call."""
    if counts[link, "planted"]:
        return float(binom.sf(counts[link, "false"] - 1, counts[link, "called"], MAX_FDR))
    return float(binom.sf(counts[link, "studies_with_false"] - 1, study_count, MAX_FDR))


def check_fdr(scorer: DesignScorer, designs: tuple[str, ...]) -> bool:
    """The true FDR of the cis signals and of the trans signals that are called at bFDR 5%."""
    columns = ("found / planted", "false / called", "p (above 6%)")
    print_header("design", *(f"{link}: {name}" for link in LINKS for name in columns), "converged")
    study_count, pooled, p_values = scorer.context.replicates, Counts(), []

    def print_counts(name: str, counts: Counts, total_count: int) -> None:
        cells = [
            cell
            for link in LINKS
            for cell in (
                format_fraction(counts[link, "found"], counts[link, "planted"]),
                format_fraction(counts[link, "false"], counts[link, "called"]),
                f"{compute_excess_p_value(counts, link, total_count):.2f}",
            )
        ]
        print_row(name, *cells, f"{counts['fits', 'converged']} of {total_count}")

    small_designs = [name for name in PAPER_DESIGNS + HARD_DESIGNS if name != "human"]
    available = scorer.generators or [*SEQUENCED_DESIGNS, *small_designs]
    designs = designs or tuple(dict.fromkeys([*MIN_POWER, *available]))
    designs = tuple(design for design in designs if design not in scorer.skipped_designs)
    for design in designs:
        counts = scorer.count_design(design)
        print_counts(design, counts, study_count)
        pooled += counts
        p_values += [compute_excess_p_value(counts, link, study_count) for link in LINKS]
    print_counts("pooled", pooled, study_count * len(designs))
    results = [
        report_check(
            pooled[link, "false"] <= MAX_FDR * pooled[link, "called"],
            f"the pooled FDR of {link} signals is at most 6%",
        )
        for link in LINKS
    ]
    return report_check(min(p_values) >= 0.05, "no FDR is significantly above 6%") and all(results)


def check_sets(scorer: DesignScorer, designs: tuple[str, ...]) -> bool:
    """How often the 95% credible set of a called signal, true or false, holds a causal variant."""
    print_header("design", "link", "mean size", "covering / sets", "of true signals alone")
    available = scorer.generators or SCENARIOS
    is_covered = []
    for design in designs or [name for name in SET_DESIGNS if name in available]:
        counts = scorer.count_design(design)
        for link in (link for link in LINKS if counts[link, "sets"]):
            covering, sets = counts[link, "covering"], counts[link, "sets"]
            print_row(
                design,
                link,
                counts[link, "members"] / sets,
                format_fraction(covering, sets),
                format_fraction(counts[link, "true_covering"], counts[link, "true_sets"]),
            )
        is_covered.append(counts["cis", "covering"] >= MIN_COVERAGE * max(counts["cis", "sets"], 1))
    return report_check(all(is_covered), "the cis sets of each design cover at least 93%")


CHECKS = {
    "scans": check_scans,
    "conditions": check_conditions,
    "fdr": check_fdr,
    "sets": check_sets,
}


@click.command(help=f"{__doc__} Without names, every check is run.")
@click.argument("names", nargs=-1, type=click.Choice(list(CHECKS)))
@click.option(
    "--design",
    "designs",
    multiple=True,
    help="Use this design instead of each check's own, as NAME or NAME:SETTING=VALUE,...",
)
@click.option(
    "--designs",
    "generator_path",
    type=click.Path(path_type=Path, exists=True, dir_okay=False),
    help="A Python file whose simulate_NAME functions replace the designs of hess simulate.",
)
@click.option("--skip", "skipped", multiple=True, help="Leave this design out of the fdr check.")
@add_context_options
def main(
    names: tuple[str, ...],
    designs: tuple[str, ...],
    skipped: tuple[str, ...],
    generator_path: Path | None,
    **settings: Any,
) -> None:
    names, results = names or tuple(CHECKS), []
    scorer = DesignScorer(
        ValidationContext(**settings),
        load_generators(generator_path) if generator_path else None,
        (designs or (SCAN_DESIGN,)) if "scans" in names else (),
        skipped,
    )
    for name in names:
        print(f"\n## {name}: {CHECKS[name].__doc__}")
        results.append(CHECKS[name](scorer, designs))
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
