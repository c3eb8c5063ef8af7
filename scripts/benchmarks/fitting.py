"""Time `hess run` to a reproducible answer, beside the original program and atlasqtl.

Times are for the whole command. Disagreement is the root mean square difference between the MPPIs
of two seeds, over the pairs whose mean MPPI is above 0.05.
"""

import json
import math
import sys
import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import click
import numpy as np
import polars as pl

from hess.api import Run, load_spec
from hess.mcmc.convergence import RELEVANT_MPPI
from hess.mcmc.samples import Samples
from hess.simulate.writers import write_config
from hess.study.assemble import assemble_study
from hess.study.study import Study
from scripts.benchmarks.measurement import HESS_COMMAND, ResourceUsage, measure_command
from scripts.benchmarks.peers import run_atlasqtl, run_original
from scripts.validation.reporting import report_check
from scripts.validation.scoring import build_yeast_data_section

PAPER_SWEEPS = 300
SCALING_BASE = {"samples": 100, "predictors": 2000, "responses": 300}
SCALING_SWEEPS = 1000
MIN_HOTSPOT_SIZE = 50


@dataclass(frozen=True)
class TimedRun:
    usage: ResourceUsage
    directory: Path

    @property
    def samples(self) -> Samples:
        return Run(self.directory).read_results(Samples)

    def read_mppi(self) -> pl.DataFrame:
        inclusion = self.samples.inclusion
        return pl.DataFrame(
            {"k": inclusion.response, "j": inclusion.predictor, "mppi": inclusion.mppi}
        )


@dataclass(frozen=True)
class BenchmarkContext:
    data_directory: Path | None
    directory: Path
    original: tuple[Path, Path] | None
    atlasqtl: Path | None
    seed: int

    def prepare_spec(self, name: str, *design: object) -> Path:
        """Write the workload's input files and run spec; return the spec's path."""
        directory = self.directory / name
        if name == "yeast":
            directory.mkdir(parents=True, exist_ok=True)
            write_config(
                directory,
                {"data": build_yeast_data_section(self.data_directory)},
                "The yeast cross",
            )
        elif not (directory / "config.yaml").exists():
            design = design or ("--design", name)
            if name == "rat" and self.data_directory:
                rat_directory = self.data_directory / "rat_hxb_hopx"
                design += (
                    "--genotypes",
                    rat_directory / "X.tsv",
                    "--map",
                    rat_directory / "markers.tsv",
                )
            measure_command(*HESS_COMMAND, "simulate", directory, *design, "--seed", self.seed)
        return directory / "config.yaml"

    def time_run(self, spec: Path, label: str, *options: object, threads: int = 2) -> TimedRun:
        output = spec.parent / label.replace(" ", "-")
        arguments = ("run", spec, "--output", output, "--overwrite", "--threads", threads, *options)
        timed_run = TimedRun(measure_command(*HESS_COMMAND, *arguments), output)
        samples, size = timed_run.samples, (output / "run.h5").stat().st_size / 1e6
        state = "" if samples.convergence.converged else ", not converged"
        print(
            f"{spec.parent.name}, {label}, {threads} thread(s): {timed_run.usage}; "
            f"{samples.sweeps} sweeps{state}; run file {size:.0f} MB",
            flush=True,
        )
        return timed_run

    def time_two_seeds(self, spec: Path, *options: object, threads: int = 2) -> list[TimedRun]:
        return [
            self.time_run(spec, f"seed {seed}", "--seed", seed, *options, threads=threads)
            for seed in (self.seed, self.seed + 1)
        ]

    def time_peer(
        self, name: str, spec: Path, run_peer: Callable[[Study, Path], ResourceUsage]
    ) -> ResourceUsage:
        """A peer takes many minutes, so its resource usage is cached in the work directory."""
        directory = spec.parent / name
        directory.mkdir(exist_ok=True)
        if not (cache_path := directory / "usage.json").exists():
            study = assemble_study(load_spec(spec).data)
            cache_path.write_text(json.dumps(asdict(run_peer(study, directory))))
        usage = ResourceUsage(**json.loads(cache_path.read_text()))
        print(f"{spec.parent.name}, {name}: {usage}")
        return usage

    def compare_with_original(self, spec: Path, runs: list[TimedRun]) -> list[bool]:
        if not (paths := self.original):
            return []
        peer_usage = self.time_peer(
            "original", spec, lambda *arguments: run_original(*paths, *arguments)
        )
        return [
            check_at_least(
                peer_usage.cpu_seconds / compute_mean_cpu_seconds(runs),
                500,
                "the original's CPU time over ours",
            )
        ]

    def compare_with_atlasqtl(self, spec: Path, runs: list[TimedRun]) -> list[bool]:
        if not (library := self.atlasqtl):
            return []
        peer_usage = self.time_peer(
            "atlasqtl", spec, lambda *arguments: run_atlasqtl(library, *arguments)
        )
        return [
            check_at_least(
                peer_usage.cpu_seconds / compute_mean_cpu_seconds(runs),
                2,
                "atlasqtl's CPU time over ours",
            )
        ]


def check_at_most(value: float, limit: float, description: str) -> bool:
    return report_check(value <= limit, f"{description}: {value:.3g} (at most {limit:g})")


def check_at_least(value: float, limit: float, description: str) -> bool:
    return report_check(value >= limit, f"{description}: {value:.3g} (at least {limit:g})")


def compute_mean_cpu_seconds(runs: list[TimedRun]) -> float:
    return float(np.mean([run.usage.cpu_seconds for run in runs]))


def check_agreement_and_memory(
    runs: list[TimedRun], max_rms: float, max_difference: float, max_megabytes: float
) -> list[bool]:
    joined = runs[0].read_mppi().join(runs[1].read_mppi(), on=["k", "j"], how="full").fill_null(0)
    a, b = joined["mppi"].to_numpy(), joined["mppi_right"].to_numpy()
    differences = (a - b)[(a + b) / 2 > RELEVANT_MPPI]
    return [
        check_at_most(math.sqrt(np.mean(differences**2)), max_rms, "disagreement"),
        check_at_most(abs(differences).max(), max_difference, "largest difference"),
        check_at_most(max(run.usage.peak_megabytes for run in runs), max_megabytes, "peak MB"),
    ]


def benchmark_rat(context: BenchmarkContext) -> list[bool]:
    runs = context.time_two_seeds(spec := context.prepare_spec("rat"), threads=1)
    peer_checks = context.compare_with_atlasqtl(spec, runs) + context.compare_with_original(
        spec, runs
    )
    return check_agreement_and_memory(runs, 0.02, 0.15, 300) + peer_checks


def benchmark_paper(context: BenchmarkContext) -> list[bool]:
    """The original's model, for as many sweeps as match the original's own disagreement."""
    options = ("--set=prior.preset=paper", f"--set=sampler.sweeps={PAPER_SWEEPS}")
    runs = context.time_two_seeds(spec := context.prepare_spec("rat"), *options, threads=1)
    return check_agreement_and_memory(runs, 0.12, 1, 300) + context.compare_with_original(
        spec, runs
    )


def benchmark_human(context: BenchmarkContext) -> list[bool]:
    runs = context.time_two_seeds(context.prepare_spec("human"))
    return [
        *check_agreement_and_memory(runs, 0.02, 0.2, 1500),
        check_at_most(max(run.usage.wall_seconds for run in runs), 120, "seconds"),
        check_at_most((runs[0].directory / "run.h5").stat().st_size / 1e6, 500, "MB of run file"),
    ]


def read_locus_sizes(directories: list[Path]) -> np.ndarray:
    """Return each locus's response count in two runs, matched by span since leads may differ."""
    span = ["chrom", "start", "end"]
    first, second = (
        pl.read_csv(directory / "locus_hotspots.tsv", separator="\t")[*span, "n_responses"]
        for directory in directories
    )
    return first.join(second, on=span, how="full", coalesce=True).drop(span).fill_null(0).to_numpy()


def benchmark_yeast(context: BenchmarkContext) -> list[bool]:
    runs = context.time_two_seeds(spec := context.prepare_spec("yeast"))
    for run in runs:
        measure_command(*HESS_COMMAND, "summarize", run.directory, "--no-figures")
    counts = read_locus_sizes([run.directory for run in runs])
    counts = counts[counts.max(axis=1) >= MIN_HOTSPOT_SIZE]
    relative_difference = (np.ptp(counts, axis=1) / counts.max(axis=1)).max()
    description = f"largest relative difference in {len(counts)} loci of 50 responses or more"
    peer_checks = context.compare_with_atlasqtl(spec, runs)
    return [
        *check_agreement_and_memory(runs, 0.04, 1, 1000),
        check_at_most(relative_difference, 0.1, description),
        *peer_checks,
    ]


def benchmark_large(context: BenchmarkContext) -> list[bool]:
    run = context.time_run(context.prepare_spec("large"), "default")
    # Two independent runs differ by sqrt(2) times the Monte Carlo error of one.
    disagreement = math.sqrt(2) * run.samples.convergence.error
    return [
        check_at_most(disagreement, 0.03, "disagreement, from its own chains"),
        check_at_most(run.usage.wall_seconds / 60, 45, "minutes"),
        check_at_most(run.usage.peak_megabytes, 6000, "peak MB"),
    ]


def benchmark_scaling(context: BenchmarkContext) -> list[bool]:
    """Multiply each dimension by 10 in turn, at a fixed number of sweeps."""
    design = ("--design=human", "--set=hotspots=[40,20,10]", "--set=cis_effects=20")

    def measure_scaled_run(name: str, sizes: dict[str, int]) -> ResourceUsage:
        spec = context.prepare_spec(
            name, *design, *(f"--{key}={size}" for key, size in sizes.items())
        )
        return context.time_run(
            spec, "fixed", f"--set=sampler.sweeps={SCALING_SWEEPS}", threads=1
        ).usage

    base_usage, check_results = measure_scaled_run("base", SCALING_BASE), []
    for key, size in SCALING_BASE.items():
        scaled_usage = measure_scaled_run(f"more-{key}", SCALING_BASE | {key: 10 * size})
        check_results.append(
            check_at_most(
                scaled_usage.cpu_seconds / base_usage.cpu_seconds, 12, f"time at 10 times the {key}"
            )
        )
        check_results.append(
            check_at_most(scaled_usage.peak_megabytes / base_usage.peak_megabytes, 12, "and memory")
        )
    return check_results


def benchmark_threads(context: BenchmarkContext) -> list[bool]:
    """One thread against two, on a default run of the yeast cross."""
    one_thread, two_threads = (
        context.time_run(context.prepare_spec("yeast"), "default", threads=n).usage for n in (1, 2)
    )
    return [
        check_at_least(
            one_thread.wall_seconds / two_threads.wall_seconds, 1.8, "speed of two threads over one"
        )
    ]


WORKLOADS = {
    "rat": benchmark_rat,
    "paper": benchmark_paper,
    "human": benchmark_human,
    "yeast": benchmark_yeast,
    "scaling": benchmark_scaling,
    "threads": benchmark_threads,
    "large": benchmark_large,
}
EXISTING_PATH = click.Path(exists=True, path_type=Path, resolve_path=True)


@click.command(help=__doc__)
@click.argument("names", nargs=-1, required=True, type=click.Choice(list(WORKLOADS)))
@click.option(
    "--data",
    "data_directory",
    type=EXISTING_PATH,
    help="Directory with rat_hxb_hopx and yeast_smith2008.",
)
@click.option(
    "--original", type=(EXISTING_PATH, EXISTING_PATH), help="The program and its XML parameters."
)
@click.option("--atlasqtl", type=EXISTING_PATH, help="The R library that holds atlasqtl.")
@click.option(
    "--folder", "directory", type=Path, help="Keep the inputs, runs and peers' times here."
)
@click.option("--seed", default=1, show_default=True)
def main(names: tuple[str, ...], directory: Path | None, **settings: Any) -> None:
    with tempfile.TemporaryDirectory() as temporary_directory:
        context = BenchmarkContext(directory=directory or Path(temporary_directory), **settings)
        check_results = [passed for name in names for passed in WORKLOADS[name](context)]
    sys.exit(not all(check_results))


if __name__ == "__main__":
    main()
