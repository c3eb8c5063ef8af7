"""Report the time of each stage of a sweep of the g-prior sampler, and the serial fraction."""

import time
from pathlib import Path

import click
import numpy as np
from threadpoolctl import threadpool_limits

from hess.api import load_spec
from hess.hotspot.g_prior import GPriorBackend
from hess.hotspot.model import prepare_data
from hess.hotspot.sampler.tuning import STAGES
from hess.spec.hotspot import HotspotSpec
from scripts.validation.reporting import print_header, print_row


def profile_sweeps(path: Path, sweeps: int, threads: int) -> None:
    spec = load_spec(path, ["prior.effects=g_prior"])
    assert isinstance(spec, HotspotSpec)
    problem = prepare_data(spec, threads)
    backend = GPriorBackend(problem, spec.sampler, spec.prior.fixed)
    plan = backend.choose_plan()
    chain = next(backend.iterate_setups()).build_chain_factory()(1, threads)

    def advance_chain(start: int, stop: int) -> None:
        for sweep in range(start, stop, plan.chunk_sweeps):
            chain.run_sweeps(sweep, plan.chunk_sweeps, sweep < plan.burn_in)
            chain.take_totals()

    def read_timers() -> np.ndarray:
        stage_seconds, parallel_seconds = chain.engine.get_timings()
        return np.array([time.perf_counter(), parallel_seconds, *stage_seconds])

    advance_chain(0, plan.burn_in)
    start_timers = read_timers()
    advance_chain(plan.burn_in, plan.burn_in + sweeps)
    total_seconds, parallel_seconds, *stage_seconds = read_timers() - start_timers
    fractions = (
        f"{seconds / total_seconds:.1%}"
        for seconds in (*stage_seconds, total_seconds - parallel_seconds)
    )
    print_row(path.parent.name, 1000 * total_seconds / sweeps, *fractions)


@click.command(help=__doc__)
@click.argument("specs", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--sweeps", default=200, show_default=True, help="Of one chain, after its burn-in.")
@click.option("--threads", default=1, show_default=True)
def main(specs: tuple[Path, ...], sweeps: int, threads: int) -> None:
    print_header("study", "ms per sweep", *STAGES, "serial")
    with threadpool_limits(1, "blas"):
        for path in specs:
            profile_sweeps(path, sweeps, threads)


if __name__ == "__main__":
    main()
