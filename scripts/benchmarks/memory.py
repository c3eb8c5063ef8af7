"""Compare each memory estimate with the measured peak, and time the refusals of oversized input.

python -m scripts.benchmarks.memory [--only NAME]...
"""

import gzip
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import click

from hess.core.registry import load_model
from hess.simulate.request import choose_design, estimate_simulation_memory
from hess.spec.load import load_spec
from hess.store.run import Run
from hess.workflows.summarize import estimate_summary_memory
from scripts.benchmarks.measurement import HESS_COMMAND, measure_command

MAX_RELATIVE_ERROR = 0.25
MAX_REFUSAL_SECONDS = 2  # of CPU time
ADDRESS_SPACE_KIB = 2_000_000
SHORT_CHAINS = ["sampler.sweeps=300", "sampler.burn_in=40"]  # long enough to fill the draws
SIGNALS = "hotspots=[40,20] cis_effects=50"
# Model, design, its settings, and those of the run spec.
WORKLOADS = {
    "genotypes": (
        "hess",
        "human",
        f"samples=600 predictors=60000 responses=200 conditions=1 {SIGNALS}",
        SHORT_CHAINS,
    ),
    "expression": (
        "hess",
        "human",
        f"samples=400 predictors=1000 responses=5000 conditions=3 {SIGNALS}",
        SHORT_CHAINS,
    ),
    "pairs": (
        "hess",
        "human",
        f"samples=200 predictors=20000 responses=2000 conditions=2 {SIGNALS}",
        SHORT_CHAINS,
    ),
    "paper": (
        "hess",
        "human",
        f"samples=100 predictors=10000 responses=500 conditions=2 {SIGNALS}",
        [*SHORT_CHAINS, "prior.preset=paper"],
    ),
    "family": (
        "family",
        None,
        "samples=100 predictors=1000 responses=500",
        SHORT_CHAINS,
    ),
    "pleiotropy": (
        "pleiotropy",
        None,
        "samples=3000 predictors=3000 groups=300",
        [
            "bootstrap.resamples=0",
            "penalty.alpha=0.5",
            "cross_validation={folds: 3, repeats: 1, grid_size: 8}",
        ],
    ),
}


def compare_estimates(name: str, directory: Path) -> Iterator[tuple[str, float, float]]:
    """Yield each command with its estimated and measured peak bytes."""
    model, design_name, design_settings, spec_settings = WORKLOADS[name]

    def measure_peak(*arguments: object, settings: list[str]) -> float:
        options = [f"--set={setting}" for setting in settings]
        return 1e6 * measure_command(*HESS_COMMAND, *arguments, *options).peak_megabytes

    options = [f"--model={model}", *[f"--design={design_name}"] * bool(design_name)]
    design = choose_design(model, design_name, design_settings.split())
    peak = measure_peak("simulate", directory, *options, settings=design_settings.split())
    yield "simulate", estimate_simulation_memory(model, design), peak

    spec = load_spec(spec_path := directory / "config.yaml", spec_settings)
    peak = measure_peak("run", spec_path, "--threads=1", settings=spec_settings)
    run, fitter = Run(spec.output), load_model(model)
    yield "run", fitter.estimate_memory(fitter.load_data(run), spec, 1), peak

    peak = measure_peak("summarize", spec.output, "--threads=1", settings=[])
    yield "summarize", estimate_summary_memory(run), peak


def iterate_refusals(directory: Path) -> Iterator[tuple[str, tuple[object, ...]]]:
    """Write each oversized input in turn, and yield the command that must refuse it."""
    spec_path = directory / "config.yaml"
    check = ("check", spec_path, "--threads=1")
    levels = (f"a{i + 1}: &a{i + 1} [{','.join([f'*a{i}'] * 9)}]" for i in range(10))
    spec_path.write_text("\n".join(["a0: &a0 x", *levels]))
    yield "nested YAML aliases", check
    spec_path.write_text("data: {keep_samples: [" + "a," * 2_000_000 + "]}")
    yield "a 4 MB spec", check

    (directory / "Y.tsv").write_text("id\tg\n" + "".join(f"s{i}\t{i}\n" for i in range(9)))
    spec_path.write_text("data: {predictors: X.tsv.gz, responses: Y.tsv}")
    names = "\t".join(["id", "x" * 10_000, *(f"m{j}" for j in range(49_999))])
    rows = "".join(f"\ns{i}" + f"\t{i % 3}" * 50_000 for i in range(9))
    for description, text, repeat_count in (
        ("a gzip file of one 1 GB line", "1" * 10**7, 100),
        ("a 20 MB header name", "id\t" + "x" * 20_000_000 + "\ns0\t1\ns1\t2\n", 1),
        ("a 10,000-character name among 50,000", names + rows, 1),
    ):
        (directory / "X.tsv.gz").write_bytes(gzip.compress(text.encode()) * repeat_count)
        yield description, check
    sizes = ("--samples=1000000", "--predictors=1000000")
    yield "simulating a million by a million", ("simulate", directory / "study", *sizes)


@click.command(help=__doc__)
@click.option("--only", multiple=True, type=click.Choice([*WORKLOADS, "refusals"]))
def main(only: tuple[str, ...]) -> None:
    failure_count = 0
    with tempfile.TemporaryDirectory() as temporary_name:
        directory = Path(temporary_name)
        for name in [name for name in WORKLOADS if name in only or not only]:
            for command, estimate, peak in compare_estimates(name, directory / name):
                failure_count += abs(error := estimate / peak - 1) > MAX_RELATIVE_ERROR
                click.echo(
                    f"{name:<12}{command:<11}estimate {estimate / 1e6:5.0f} MB, "
                    f"peak {peak / 1e6:5.0f} MB, {error:+.0%}"
                )
            shutil.rmtree(directory / name)
        if "refusals" in only or not only:
            shell = ("sh", "-c", f'ulimit -v {ADDRESS_SPACE_KIB}; exec "$@"', "sh")
            for description, arguments in iterate_refusals(directory):
                usage = measure_command(*shell, *HESS_COMMAND, *arguments, expected_status=2)
                failure_count += usage.cpu_seconds > MAX_REFUSAL_SECONDS
                click.echo(f"{description:<40}{usage}")
    raise SystemExit(bool(failure_count))


if __name__ == "__main__":
    main()
