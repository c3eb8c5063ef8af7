"""Kill runs with SIGKILL after random delays, resume each, and compare with an uninterrupted run.

    python -m scripts.validation.kill_and_resume SPEC.yaml --kills 50 --set sampler.sweeps=1000

A checkpoint is written after every step, so that many kills land inside a write.
"""

import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import click
import h5py
import numpy as np

from hess.store.output import LOCK_FILE
from hess.store.run import RUN_FILE, Run


def read_datasets(directory: Path) -> dict[str, object]:
    """Every dataset of a run file, in a form that is equal only if every bit is."""
    datasets: dict[str, object] = {}

    def read_dataset(name: str) -> None:
        if isinstance(node := file[name], h5py.Dataset):
            values = np.asarray(node[()])
            stored = values.tolist() if values.dtype.kind in "OS" else values.tobytes()
            datasets[name] = (node.dtype.str, node.shape, stored)

    with h5py.File(directory / RUN_FILE) as file:
        file.visit_links(read_dataset)
    return datasets


def find_differing_datasets(first_directory: Path, second_directory: Path) -> list[str]:
    first, second = read_datasets(first_directory), read_datasets(second_directory)
    return [name for name in first | second if first.get(name) != second.get(name)]


def launch_run(command: Sequence[str], directory: Path) -> subprocess.Popen[bytes]:
    """Start a run and wait until it locks `directory`; it writes nothing before that."""
    process = subprocess.Popen([*command, f"--output={directory}"], stdout=subprocess.DEVNULL)
    while process.poll() is None and not (directory / LOCK_FILE).exists():
        time.sleep(0.002)
    return process


def describe_checkpoint(directory: Path) -> str:
    if not (directory / RUN_FILE).exists():
        return "nothing"
    run = Run(directory)
    if run.finished:
        return "finished"
    if run.read("state") is None:
        return "the data"
    return "no results yet (burn-in)" if run.read("results") is None else "results"


def run_kill_trials(
    options: Sequence[str], kill_count: int, temporary_directory: Path, seed: int
) -> Counter[str]:
    """Count the kills by what they interrupted, and the resumed runs by their outcome."""
    command = [sys.executable, "-m", "hess", "run", *options, "--resume", "--quiet"]
    command.append("--set=sampler.checkpoint_seconds=0")
    reference_directory, directory, rng = (
        temporary_directory / "whole",
        temporary_directory / "killed",
        random.Random(seed),
    )
    process, start_time = launch_run(command, reference_directory), time.monotonic()
    if process.wait():
        raise SystemExit("The uninterrupted run failed.")
    duration, counts = time.monotonic() - start_time, Counter[str]()
    while counts["identical"] + counts["DIFFERENT"] < kill_count:
        shutil.rmtree(directory, ignore_errors=True)
        process = launch_run(command, directory)
        time.sleep(rng.uniform(0, duration))
        process.kill()
        process.wait()
        if (checkpoint := describe_checkpoint(directory)) == "finished":
            continue
        counts[f"killed with this saved: {checkpoint}"] += 1
        counts["killed inside a write"] += any(directory.glob("*.partial"))
        failed = launch_run(command, directory).wait()
        counts[
            "DIFFERENT"
            if failed or find_differing_datasets(reference_directory, directory)
            else "identical"
        ] += 1
    return counts


@click.command(help=__doc__, context_settings={"ignore_unknown_options": True})
@click.argument("options", nargs=-1, required=True)
@click.option("--kills", default=50, show_default=True)
@click.option("--delay-seed", default=1, show_default=True)
def main(options: tuple[str, ...], kills: int, delay_seed: int) -> None:
    with tempfile.TemporaryDirectory() as temporary_directory:
        counts = run_kill_trials(options, kills, Path(temporary_directory), delay_seed)
    for outcome, count in sorted(counts.items()):
        click.echo(f"{count:4d}  {outcome}")
    sys.exit(bool(counts["DIFFERENT"]))


if __name__ == "__main__":
    main()
