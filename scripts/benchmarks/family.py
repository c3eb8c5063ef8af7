"""Time `hess run` for the family model: at the paper's size, and with ten times the data.

python -m scripts.benchmarks.family [--sweeps N] [--threads N]
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import click

from hess.simulate.family import DESIGNS, write_study
from scripts.benchmarks.measurement import HESS_COMMAND, measure_command

PAPER = DESIGNS["paper"]
TRAIT_COUNTS = ("responses", "hotspot_responses", "cis_responses", "linked_responses")
SIZES = {
    "paper": PAPER,
    "10 x responses": replace(PAPER, **{key: 10 * getattr(PAPER, key) for key in TRAIT_COUNTS}),
    "10 x predictors": replace(PAPER, predictors=10 * PAPER.predictors),
}


@click.command(help=__doc__)
@click.option("--sweeps", default=4000, help="Of one chain on one thread.")
@click.option("--threads", default=2, help="For the default run.")
@click.option("--seed", default=77)
def main(sweeps: int, threads: int, seed: int) -> None:
    with tempfile.TemporaryDirectory() as directory:
        command = (*HESS_COMMAND, "run", Path(directory, "config.yaml"), "--overwrite")
        fixed_sweep_options = (
            "--threads=1",
            "--set=sampler.chains=1",
            f"--set=sampler.sweeps={sweeps}",
        )
        usages = {}
        for name, design in SIZES.items():
            write_study(Path(directory), design, seed)
            if design is PAPER:
                click.echo(
                    f"{name}, default run: {measure_command(*command, f'--threads={threads}')}"
                )
            usages[name] = measure_command(*command, *fixed_sweep_options)
            ratio = usages[name].cpu_seconds / usages["paper"].cpu_seconds
            click.echo(f"{name}, {sweeps:,} sweeps: {usages[name]} ({ratio:.1f} x)")


if __name__ == "__main__":
    main()
