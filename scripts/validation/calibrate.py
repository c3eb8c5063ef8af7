"""Check that the default's stated FDR, hotspot calls and power hold where the truth is known."""

import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import numpy as np
import polars as pl
from scipy.stats import binom, ttest_1samp

from hess.api import parse_spec, run, summarize
from hess.simulate.effects import Truth
from hess.simulate.hotspot import write_data
from hess.simulate.writers import write_config
from hess.spec.data import Data
from hess.study.assemble import assemble_study
from hess.study.study import Study
from hess.study.subset import take_responses
from scripts.validation.reporting import print_header, print_row, report_check
from scripts.validation.scoring import (
    Ranking,
    ValidationContext,
    add_context_options,
    build_yeast_data_section,
    get_pair_names,
)

MAX_FDR = 0.06
PAPER_DESIGNS = ("balanced", "unbalanced", "balanced-shared", "unbalanced-shared", "cis")
HARD_DESIGNS = (
    *("heavy-tails", "outlier", "rare-alleles", "one-tissue", "cis-only"),
    *("factors", "factors-200", "cohort", "human"),
)
RELEASE_0_1_POWER = {"cis": 124.4, "unbalanced-cis": 84.7}  # with --data, and seeds 1 to 9
NULL_FACTORS: list[dict[str, Any]] = [
    {"common_factors": 1, "condition_factors": 0},
    {"common_factors": 0, "condition_factors": 1},
    {"common_factors": 0, "condition_factors": 3},
    {"common_factors": 2, "condition_factors": 1, "factor_strength": 0.4},
    {"common_factors": 1, "condition_factors": 1, "samples": 100},
]
HOPX_TISSUES, HOPX_MARKER = ("adrenal", "fat", "heart", "kidney"), "D14Mit3"
YEAST_LOCI = {  # Smith and Kruglyak (2008): chromosome and position of the gene
    "IRA2": ("15", 171_070),
    "MKT1": ("14", 467_133),
    "HAP1": ("12", 646_417),
    "AMN1": ("2", 556_543),
    "LEU2": ("3", 91_324),
    "GPA1": ("8", 114_912),
    "CIN5": ("15", 384_420),
}
YEAST_WINDOW = 30_000
PERMUTED_GENE_COUNT = 1000


def check_fdr(context: ValidationContext, designs: tuple[str, ...]) -> bool:
    """The true FDR of the calls at bFDR 5%, design by design and pooled."""
    print_header(
        "design", "studies", "false / called", "true FDR", "p (above 6%)", "false hotspots"
    )
    totals, min_p_value = np.zeros(2, int), 1.0
    for design in designs or PAPER_DESIGNS + HARD_DESIGNS:
        replicates = min(context.replicates, 3) if design == "human" else context.replicates
        counts = np.zeros(3, int)
        for replicate in range(replicates):
            study, truth = context.simulate_study(design, replicate)
            associations = context.fit_study(study)
            is_true = Ranking.from_mppi(associations, study, truth).is_true[associations.called]
            hotspots = associations.study.predictors.names[associations.is_hotspot]
            are_true = np.isin(hotspots, study.predictors.names[truth.predictor])
            counts += (~is_true).sum(), len(is_true), (~are_true).sum()
        false_count, called_count, false_hotspots = counts
        p = binom.sf(false_count - 1, called_count, MAX_FDR)
        formatted_fdr = f"{false_count / max(called_count, 1):.1%}"
        print_row(
            design,
            replicates,
            f"{false_count} / {called_count}",
            formatted_fdr,
            f"{p:.2f}",
            false_hotspots,
        )
        totals, min_p_value = totals + counts[:2], min(min_p_value, p)
    pooled_fdr = totals[0] / totals[1]
    print_row("pooled", "", f"{totals[0]} / {totals[1]}", f"{pooled_fdr:.1%}", "", "")
    claim = "the true FDR is at most 6% pooled, and significantly above it in no design"
    return report_check(pooled_fdr <= MAX_FDR and min_p_value >= 0.05, claim)


def measure_baseline_power(checkout: Path, study: Study, truth: Truth, threads: int) -> int:
    """Run the built `checkout` of another release through its command line."""
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        spec = {"data": write_data(directory, study), "output": "results"}
        write_config(directory, spec, "A replicate of the power study.")
        for arguments in (
            ("run", "config.yaml", f"--threads={threads}"),
            ("summarize", "results", "--no-report", "--no-figures", "--min-mppi=0.001"),
        ):
            subprocess.run(
                [sys.executable, "-m", "hess", *arguments],
                cwd=directory,
                env=os.environ | {"PYTHONPATH": str(checkout.absolute())},
                check=True,
                capture_output=True,
            )
        table = pl.read_csv(directory / "results/mppi.tsv", separator="\t")
    pairs = (table["response"] + " " + table["predictor"]).to_numpy().astype(str)
    return Ranking(pairs, table["mppi"].to_numpy(), get_pair_names(study, truth)).power


def check_baseline(context: ValidationContext, checkout: Path | None) -> bool:
    """True pairs of 130 at a true FDR of 10%, beside release 0.1 on the same replicates."""
    print_header("design", "default", "release 0.1" if checkout else "0.1, recorded", "p (below)")
    p_values = []
    for design, recorded in RELEASE_0_1_POWER.items():
        powers = np.zeros((context.replicates, 2))
        for replicate in range(context.replicates):
            study, truth = context.simulate_study(design, replicate)
            powers[replicate] = (
                Ranking.from_mppi(context.fit_study(study), study, truth).power,
                measure_baseline_power(checkout, study, truth, context.threads)
                if checkout
                else recorded,
            )
        differences = powers @ [1, -1]
        p_values.append(
            ttest_1samp(differences, 0, alternative="less").pvalue
            if np.ptp(differences)
            else float(differences[0] >= 0)
        )
        print_row(design, *powers.mean(axis=0), f"{p_values[-1]:.2f}")
    return report_check(min(p_values) >= 0.05, "the power is significantly lower in no design")


def check_power(context: ValidationContext) -> bool:
    """True pairs of 130 at a true FDR of 10%, with and without the hidden-factor adjustment."""
    priors: list[dict[str, Any]] = [{}, {"hidden_factors": 0}, {"preset": "paper"}]
    print_header("design", "default", "without hidden factors", "`paper`")
    means = []
    for design in ("cis", "unbalanced-cis"):
        studies = [
            context.simulate_study(design, replicate) for replicate in range(context.replicates)
        ]
        powers = [
            [
                Ranking.from_mppi(context.fit_study(study, **prior), study, truth).power
                for prior in priors
            ]
            for study, truth in studies
        ]
        means.append(np.mean(powers, axis=0))
        print_row(design, *means[-1])
    (balanced, _, _), (unbalanced, _, paper) = means
    return all(
        [
            report_check(balanced >= 120, "at least 120 in the balanced design"),
            report_check(unbalanced >= max(70, 2 * paper), "unbalanced: 70, and twice `paper`"),
            report_check(
                all(m[0] >= 0.95 * m[1] for m in means), "hidden-factor adjustment costs at most 5%"
            ),
        ]
    )


def check_nulls(context: ValidationContext) -> bool:
    """Hotspots declared in 100 studies with hidden factors and no genetic effect."""
    print_header("samples", "common factors", "per tissue", "strength", "with a hotspot", "calls")
    replicates_per_design, failures = 100 // len(NULL_FACTORS), 0
    for index, changes in enumerate(NULL_FACTORS):
        replicates = range(index * replicates_per_design, (index + 1) * replicates_per_design)
        fits = (
            context.fit_study(context.simulate_study("null-factors", i, **changes)[0])
            for i in replicates
        )
        declared_count, calls = np.sum(
            [(fit.is_hotspot.any(), len(fit.called)) for fit in fits], axis=0
        )
        factors = changes["common_factors"], changes["condition_factors"]
        strength = changes.get("factor_strength", 1.0)
        print_row(
            changes.get("samples", 29),
            *factors,
            strength,
            f"{declared_count} of {replicates_per_design}",
            calls,
        )
        failures += declared_count
    return report_check(
        failures <= 5, f"{failures} of 100 null studies declare a hotspot; at most 5 may"
    )


def _load_yeast_study(context: ValidationContext) -> Study:
    return assemble_study(Data.model_validate(build_yeast_data_section(context.data_directory)))


def check_hopx(context: ValidationContext) -> bool:
    """The published marker of Hopx in four rat tissues."""
    if context.data_directory is None:
        raise click.UsageError("The hopx study needs --data.")
    directory = context.data_directory.absolute() / "rat_hxb_hopx"
    responses = {name: directory / f"Y_{name}.tsv" for name in HOPX_TISSUES}
    data = Data.model_validate({"predictors": directory / "X.tsv", "responses": responses})
    table = context.fit_study(assemble_study(data)).association_table
    print_header("called marker", "MPPI")
    for predictor, mppi in table["predictor", "mppi"].rows():
        print_row(predictor, f"{mppi:.2f}")
    return report_check(HOPX_MARKER in table["predictor"], f"{HOPX_MARKER} is called")


def check_yeast(context: ValidationContext) -> bool:
    """The published hotspots of a real cross."""
    with tempfile.TemporaryDirectory() as directory:
        sampler = {"seed": context.seed, "sweeps": context.sweeps or "auto"}
        spec_mapping = {
            "data": build_yeast_data_section(context.data_directory),
            "sampler": sampler,
            "output": directory,
        }
        run(parse_spec(spec_mapping), threads=context.threads)
        tables = summarize(directory).tables
    leads = tables["hotspots"].select("pos", locus="predictor")
    hotspots = tables["locus_hotspots"].filter("is_hotspot").join(leads, on="locus")
    print_header("gene", "locus", "lead at", "responses", "in glucose", "in ethanol")
    locus_by_gene = {}
    for gene, (chrom, pos) in YEAST_LOCI.items():
        nearby_hotspots = hotspots.filter(abs(pl.col("pos") - pos) <= YEAST_WINDOW, chrom=chrom)
        for locus in nearby_hotspots.sort("n_responses").tail(1).iter_rows(named=True):
            locus_by_gene[gene] = locus
            counts = (locus[name] for name in ("n_responses", "n_in_glucose", "n_in_ethanol"))
            print_row(gene, locus["locus"], f"{chrom}:{locus['pos']:,.0f}", *counts)
    cin5 = locus_by_gene.get("CIN5")
    is_ethanol_specific = bool(cin5 and cin5["n_in_ethanol"] >= 3 * cin5["n_in_glucose"])
    return all(
        [
            report_check(
                len(locus_by_gene) == len(YEAST_LOCI), f"each is among the {len(hotspots)} hotspots"
            ),
            report_check(
                is_ethanol_specific, "CIN5 has at least three times as many links in ethanol"
            ),
        ]
    )


def check_yeast_permuted(context: ValidationContext) -> bool:
    """Real expression, with all its structure, against genotypes with permuted samples."""
    full_study, counts = _load_yeast_study(context), []
    for replicate in range(10):
        rng = np.random.default_rng(context.seed + replicate)
        study = take_responses(
            full_study, np.sort(rng.permutation(len(full_study.Y))[:PERMUTED_GENE_COUNT])
        )
        associations = context.fit_study(
            replace(study, X=study.X.take(rng.permutation(len(study.samples)), 1))
        )
        counts.append(
            (len(associations.called), associations.n_trans.max(), associations.is_hotspot.sum())
        )
    print_header("permutation", *map(str, range(1, 11)))
    for name, cells in zip(
        ("calls", "most at one marker", "hotspots"), np.transpose(counts), strict=True
    ):
        print_row(name, *cells)
    no_hotspot_count = sum(hotspots == 0 for *_, hotspots in counts)
    return report_check(
        no_hotspot_count >= 9, f"{no_hotspot_count} of 10 permutations declare no hotspot; 9 must"
    )


REAL_DATA_STUDIES = ("hopx", "yeast", "yeast-permuted")
STUDIES: dict[str, Any] = {
    "fdr": check_fdr,
    "baseline": check_baseline,
    "power": check_power,
    "nulls": check_nulls,
    "hopx": check_hopx,
    "yeast": check_yeast,
    "yeast-permuted": check_yeast_permuted,
}


@click.command(help=f"{__doc__} Without names, every study is run.")
@click.argument("names", nargs=-1, type=click.Choice(list(STUDIES)))
@click.option("--design", "designs", multiple=True, help="Limit the fdr study to these designs.")
@click.option(
    "--baseline",
    type=click.Path(path_type=Path, exists=True, file_okay=False),
    help="A built checkout of release 0.1.  [default: its recorded means]",
)
@add_context_options
def main(
    names: tuple[str, ...], designs: tuple[str, ...], baseline: Path | None, **settings: Any
) -> None:
    arguments = {"fdr": [designs], "baseline": [baseline]}
    context, results = ValidationContext(**settings), []
    for name in names or [
        name for name in STUDIES if context.data_directory or name not in REAL_DATA_STUDIES
    ]:
        print(f"\n## {name}: {STUDIES[name].__doc__}")
        results.append(STUDIES[name](context, *arguments.get(name, ())))
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
