"""Run one analysis on several numbers of MPI ranks, with one thread each, and compare.

    python -m scripts.benchmarks.mpi_ranks SPEC.yaml --ranks 1,2 --set sampler.sweeps=1000

One rank is a plain run, without MPI. Times include start-up, reading and writing.
"""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click

from scripts.validation.kill_and_resume import find_differing_datasets

RANK_SOURCE = """
import atexit, os, resource
from hess.cli import main
get_peak_mb = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 // 10**6
rank = os.environ.get("PMI_RANK", os.environ.get("OMPI_COMM_WORLD_RANK", 0))
atexit.register(lambda: os.write(1, f"rank {rank} peak {get_peak_mb()}\\n".encode()))
main()
"""


@click.command(help=__doc__, context_settings={"ignore_unknown_options": True})
@click.argument("options", nargs=-1, required=True)
@click.option("--ranks", default="1,2", show_default=True)
def main(options: tuple[str, ...], ranks: str) -> None:
    timings: list[tuple[Path, float]] = []
    with tempfile.TemporaryDirectory() as temporary_directory:
        for index, rank_count in enumerate(ranks.split(",")):
            directory = Path(temporary_directory, str(index))
            launcher = [] if rank_count == "1" else ["mpiexec", "-n", rank_count]
            arguments = ["run", *options, f"--output={directory}", "--threads=1", "--quiet"]
            start_time = time.perf_counter()
            stdout = subprocess.check_output(
                [*launcher, sys.executable, "-c", RANK_SOURCE, *arguments]
            )
            timings.append((directory, seconds := time.perf_counter() - start_time))
            peaks = sorted(re.findall(r"rank (\d+) peak (\d+)", stdout.decode()))
            baseline_directory, baseline_seconds = timings[0]
            differences = find_differing_datasets(baseline_directory, directory)
            click.echo(
                f"{rank_count} rank(s): {seconds:.1f} s, "
                f"{baseline_seconds / seconds:.2f} times as fast; "
                f"peak MB by rank {', '.join(peak for _, peak in peaks)}; "
                f"{'DIFFERENT' if differences else 'identical'} results"
            )


if __name__ == "__main__":
    main()
