"""Check the family model on simulated studies and on real mice. Exits 1 if a check fails.

    python -m scripts.validation.family [recovery fdr null factor stress mice] [--data DIR]

Every study goes through the same files, preparation and summaries as a user's.
"""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import click
import polars as pl

from hess import api
from hess.simulate.family import DESIGNS, FamilyDesign, write_study
from hess.simulate.writers import write_config
from hess.workflows.summarize import summarize

PAIR = ["response", "predictor"]
Check = tuple[str, float, float, float]  # description, value, lower bound, upper bound
INF = float("inf")
MOUSE_LOCI = {"Biochem.ALP": "rs13478010_T", "Biochem.HDL": "rs4222821_A"}


@dataclass(frozen=True)
class Options:
    seed: int
    replicates: int
    threads: int | None
    settings: tuple[str, ...]
    data_directory: Path | None


def read_table(path: Path) -> pl.DataFrame:
    return pl.read_csv(path, separator="\t", schema_overrides=dict.fromkeys(PAIR, pl.String))


def fit_and_summarize(config: Path, options: Options) -> tuple[dict[str, pl.DataFrame], dict]:
    spec = api.load_spec(config, options.settings)
    api.run(spec, threads=options.threads)
    summary = summarize(spec.output)
    return summary.tables, summary.facts


@cache
def score_replicate(design: FamilyDesign, seed: int, options: Options) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        write_study(directory, design, seed)
        tables, facts = fit_and_summarize(directory / "config.yaml", options)
        truth, loci = (
            read_table(directory / "truth.tsv"),
            read_table(directory / "truth_linkage.tsv"),
        )
        cm = dict(pl.read_csv(directory / "markers.tsv", separator="\t")["id", "cM"].rows())
    is_cis = {(response, snp): cis for response, snp, _, cis in truth.rows()}
    hotspot = {snp for (_, snp), cis in is_cis.items() if not cis}

    def classify_pairs(pairs: pl.DataFrame) -> list[bool | None]:
        return [is_cis.get(pair) for pair in pairs[PAIR].rows()]

    above_half, above_90 = (
        classify_pairs(tables["mppi"].filter(pl.col("mppi") > threshold))
        for threshold in (0.5, 0.9)
    )
    called, hotspots = classify_pairs(tables["associations"]), tables["hotspots"]
    expected = hotspots["expected_responses"]
    true_locus = dict(loci.rows())
    linkage = tables["linkage"]["response", "linked_probability", "cm"].rows()
    linked = [response in true_locus for response, probability, _ in linkage if probability > 0.5]
    declared = set(hotspots.filter("is_hotspot")["predictor"])
    return {
        "top": hotspots["predictor"][expected.arg_max()] in hotspot,
        "hotspot_pairs": above_half.count(False),
        "cis_pairs": above_half.count(True),
        "pairs": len(above_half),
        "false_above_half": above_half.count(None) / max(len(above_half), 1),
        "false_above_90": above_90.count(None) / max(len(above_90), 1),
        "rate_cis": dict(tables["hyperparameters"]["parameter", "mean"].rows())["rate_cis"],
        "linked": linked.count(True),
        "falsely_linked": linked.count(False),
        "located": sum(
            mode is not None and abs(mode - cm[true_locus[response]]) <= 20
            for response, _, mode in linkage
            if response in true_locus
        ),
        "largest_sum": expected.max(),
        "called": len(called),
        "false": called.count(None),
        "true_hotspot": bool(declared & hotspot),
        "false_hotspot": bool(declared - hotspot),
        "converged": facts["converged"],
        "sweeps": facts["sweeps"],
    }


def score_replicates(design: FamilyDesign, replicate_count: int, options: Options) -> pl.DataFrame:
    rows = [score_replicate(design, options.seed + k, options) for k in range(replicate_count)]
    return pl.DataFrame(rows).cast(pl.Float64)


def check_recovery(options: Options) -> Iterator[Check]:
    """Medians of 5 studies of the paper's size, with complete and incomplete genotypes."""
    for name in ("paper", "incomplete"):
        median = score_replicates(DESIGNS[name], 5, options).median().row(0, named=True)
        for description, key, lower, upper in (
            ("the hotspot has the largest sum of MPPIs", "top", 1, 1),
            ("hotspot pairs above 0.5, of 30", "hotspot_pairs", 18, INF),
            ("cis pairs above 0.5, of 20", "cis_pairs", 16, INF),
            ("false fraction above 0.9", "false_above_90", 0, 0.1),
            ("false fraction above 0.5", "false_above_half", 0, 0.35),
            ("cis log odds ratio", "rate_cis", 1, INF),
            ("linked responses found, of 12", "linked", 7, INF),
            ("unlinked responses called, of 177", "falsely_linked", 0, 6),
            ("modal loci within 20 cM, of 12", "located", 9, INF),
        ):
            yield f"{name}: {description}", median[key], lower, upper


def check_null(options: Options) -> Iterator[Check]:
    median = score_replicates(DESIGNS["null"], 5, options).median().row(0, named=True)
    yield "null: pairs above 0.5", median["pairs"], 0, 2
    yield "null: largest sum of MPPIs", median["largest_sum"], 0, 3


def check_false_discoveries(name: str, design: FamilyDesign, options: Options) -> Iterator[Check]:
    scores = score_replicates(design, options.replicates, options)
    false_count, called_count = scores["false"].sum(), scores["called"].sum()
    yield (
        f"{name}: true FDR at bFDR 5% ({false_count:.0f} of {called_count:.0f})",
        false_count / called_count,
        0,
        0.06,
    )
    yield (
        f"{name}: fraction of studies that find the hotspot",
        scores["true_hotspot"].mean(),
        0.8,
        1,
    )
    yield f"{name}: fraction with a false hotspot", scores["false_hotspot"].mean(), 0, 0.1


def check_fdr(options: Options) -> Iterator[Check]:
    yield from check_false_discoveries("paper", DESIGNS["paper"], options)
    scores = score_replicates(DESIGNS["paper"], options.replicates, options)
    description = f"paper: fraction that converge (median {scores['sweeps'].median():.0f} sweeps)"
    yield description, scores["converged"].mean(), 0.9, 1


def check_false_hotspots(name: str, design: FamilyDesign, options: Options) -> Iterator[Check]:
    fraction = score_replicates(design, options.replicates, options)["false_hotspot"].mean()
    yield f"null with {name}: fraction with a hotspot", fraction, 0, 0.1


def check_factor(options: Options) -> Iterator[Check]:
    yield from check_false_hotspots("a factor", DESIGNS["factor"], options)


def check_stress(options: Options) -> Iterator[Check]:
    """A factor that mostly follows the family, and a factor beside real signal."""
    design = replace(DESIGNS["factor"], factor_sib_correlation=0.8)
    yield from check_false_hotspots("a familial factor", design, options)
    design = replace(DESIGNS["paper"], hidden_factors=1, factor_sib_correlation=0.3)
    yield from check_false_discoveries("paper with a factor", design, options)


def check_mice(options: Options) -> Iterator[Check]:
    """Heterogeneous-stock mice (Valdar et al. 2006), chromosomes 1 and 4."""
    if options.data_directory is None:
        raise click.UsageError("mice needs --data, the directory that holds family_hs_mice.")
    mice_directory = options.data_directory.absolute() / "family_hs_mice"
    data = {
        "predictors": f"{mice_directory}/X.tsv.gz",
        "responses": f"{mice_directory}/Y_traits.tsv",
        "pedigree": f"{mice_directory}/families.tsv",
        "covariates": {"path": f"{mice_directory}/families.tsv", "columns": ["sex"]},
        "predictor_map": {"path": f"{mice_directory}/markers.tsv", "position_unit": "cM"},
        "regions": ["1", "4"],
    }
    with tempfile.TemporaryDirectory() as name:
        write_config(Path(name), {"model": "family", "data": data}, "Mice")
        tables, facts = fit_and_summarize(Path(name, "config.yaml"), options)
    click.echo(f"     mice: {facts['sweeps']} sweeps, converged: {facts['converged']}")
    markers = pl.read_csv(mice_directory / "markers.tsv", separator="\t", infer_schema_length=None)
    positions = {name: (chrom, cm) for name, chrom, cm in markers["id", "chrom", "pos"].rows()}
    for trait, known_snp in MOUSE_LOCI.items():
        links = tables["loci"].filter("called", response=trait)
        candidates = [
            (abs(positions[snp][1] - positions[known_snp][1]), snp, probability)
            for snp, probability in links["top_predictor", "probability"].rows()
            if positions[snp][0] == positions[known_snp][0]
        ]
        distance, snp, probability = min(candidates, default=(INF, "none", 0))
        description = f"mice: cM from {known_snp} to the nearest called locus of {trait}"
        yield (
            f"{description} ({snp}, probability {probability:.2f}; {len(links)} called)",
            distance,
            0,
            3,
        )


STUDIES: dict[str, Callable[[Options], Iterator[Check]]] = {
    "recovery": check_recovery,
    "fdr": check_fdr,
    "null": check_null,
    "factor": check_factor,
    "stress": check_stress,
    "mice": check_mice,
}


@click.command(help=__doc__)
@click.argument("studies", nargs=-1, type=click.Choice(list(STUDIES)))
@click.option("--seed", default=1001, help="Of the first replicate.")
@click.option("--replicates", default=20)
@click.option("--threads", type=int)
@click.option("--set", "settings", multiple=True, help="KEY=VALUE, as for hess run.")
@click.option(
    "--data",
    "data_directory",
    type=click.Path(exists=True, path_type=Path),
    help="The public data sets.",
)
def main(studies: tuple[str, ...], **option_values: object) -> None:
    options, failures = Options(**option_values), 0
    for name in studies or [name for name in STUDIES if name != "mice" or options.data_directory]:
        for description, value, lower, upper in STUDIES[name](options):
            passed = lower <= value <= upper
            failures += not passed
            limits = f"at least {lower:g}" if upper == INF else f"{lower:g} to {upper:g}"
            click.echo(f"{'ok  ' if passed else 'FAIL'} {description}: {value:.3g} ({limits})")
    click.echo(f"Verdict: {failures} checks FAILED." if failures else "Verdict: all checks pass.")
    raise SystemExit(bool(failures))


if __name__ == "__main__":
    main()
