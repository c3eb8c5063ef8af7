"""Time every command but `hess run` on a small and a large simulated study.

The fits that the commands need are not timed, and are kept in --folder for the next time.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
import polars as pl

from hess.api import load_spec
from hess.study.assemble import assemble_study
from scripts.benchmarks.measurement import HESS_COMMAND, ResourceUsage, measure_command
from scripts.benchmarks.peers import write_original_inputs

DESIGNS = ("rat", "human")
MAX_SECONDS = {("human", "--help"): 0.15, ("human", "summarize"): 20}
SWEEPS = 100  # for commands that sample: their own overhead is what is timed here
GENE_SET_COUNT = 10_000
Arguments = tuple[object, ...]


def write_gene_sets(study_directory: Path) -> Path:
    genes = pl.read_csv(study_directory / "genes.tsv", separator="\t")["id"].to_numpy()
    rng = np.random.default_rng(1)
    with (study_directory / "sets.gmt").open("w") as file:
        for index in range(GENE_SET_COUNT):
            members = rng.choice(genes, rng.integers(10, 150), replace=False)
            print(f"set{index}", "", *members, sep="\t", file=file)
    return study_directory / "sets.gmt"


def write_classic_inputs(study_directory: Path) -> Arguments:
    study = assemble_study(load_spec(study_directory / "config.yaml").data)
    (study_directory / "par.xml").write_text(
        "<HEAD><E_P_GAM>2</E_P_GAM><SD_P_GAM>2</SD_P_GAM></HEAD>"
    )
    return *write_original_inputs(study, study_directory), "-par", study_directory / "par.xml"


def generate_commands(
    design: str, study_directory: Path, threads: int
) -> Iterator[tuple[str, Arguments]]:
    """Yield (row name, arguments) for each command, after creating its inputs."""
    spec, run, short_run = (
        study_directory / "config.yaml",
        study_directory / "results",
        study_directory / "short",
    )
    thread_options, output_options = (
        ("--threads", threads),
        ("--output", study_directory / "scratch"),
    )

    def ensure_run(directory: Path, *options: object) -> None:
        if not (directory / "run.h5").exists():
            measure_command(
                *HESS_COMMAND, "run", spec, "--output", directory, *thread_options, *options
            )

    yield "--help", ("--help",)
    yield "init", ("init", study_directory / "template.yaml", "--overwrite")
    yield "simulate", ("simulate", study_directory, "--design", design, "--overwrite")
    yield "check", ("check", spec, *thread_options)
    ensure_run(run)
    yield "summarize", ("summarize", run, *thread_options, *output_options)
    yield (
        "summarize --no-figures",
        ("summarize", run, "--no-figures", *thread_options, *output_options),
    )
    yield "diagnose", ("diagnose", run, *output_options)
    yield "adequacy", ("adequacy", run, *thread_options, *output_options)
    yield "manova", ("manova", run, *thread_options, *output_options)
    yield (
        "enrich",
        ("enrich", run, write_gene_sets(study_directory), *thread_options, *output_options),
    )
    for chain in (1, 2):
        sampler = ("--set", f"sampler.sweeps={SWEEPS}", "--set", "sampler.chains=2")
        ensure_run(short_run / f"chain-{chain}", "--chain", chain, *sampler)
    yield "merge", ("merge", short_run, "--overwrite")
    yield "compare", ("compare", run, short_run, *thread_options, *output_options)
    yield (
        "adequacy --held-out",
        ("adequacy", short_run, "--held-out", 0.25, *thread_options, *output_options),
    )
    yield (
        "permute -n 1",
        ("permute", short_run, "-n", 1, "--overwrite", *thread_options, *output_options),
    )
    sweeps = ("-nsweep", SWEEPS, "-burn_in", SWEEPS // 2)
    files = (
        *write_classic_inputs(study_directory),
        "-out",
        study_directory / "scratch" / "classic",
    )
    yield "classic", ("classic", *files, *sweeps, "--overwrite", *thread_options)


@click.command(help=__doc__)
@click.argument("designs", nargs=-1)
@click.option(
    "--folder", "directory", type=click.Path(path_type=Path), help="[default: a temporary one]"
)
@click.option("--skip", multiple=True, metavar="ROW", help="Leave this row out.")
@click.option("--threads", default=2, show_default=True)
def main(
    designs: tuple[str, ...], directory: Path | None, skip: tuple[str, ...], threads: int
) -> None:
    usages: dict[tuple[str, str], ResourceUsage] = {}
    print(f"| design | command | wall (s) | CPU (s) | memory (MB) |\n{'|---' * 5}|")
    with tempfile.TemporaryDirectory() as temporary_directory:
        for design in designs or DESIGNS:
            for name, arguments in generate_commands(
                design, (directory or Path(temporary_directory)) / design, threads
            ):
                if name not in skip:
                    usage = usages[design, name] = measure_command(*HESS_COMMAND, *arguments)
                    cells = f"{usage.wall_seconds:.2f} | {usage.cpu_seconds:.2f}"
                    cells += f" | {usage.peak_megabytes:.0f}"
                    print(f"| {design} | `{name}` | {cells} |", flush=True)
    slow_rows = [
        row
        for row, max_seconds in MAX_SECONDS.items()
        if row in usages and usages[row].wall_seconds > max_seconds
    ]
    print(f"FAIL: {', '.join(name for _, name in slow_rows)} too slow" if slow_rows else "PASS")
    sys.exit(bool(slow_rows))


if __name__ == "__main__":
    main()
