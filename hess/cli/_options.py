"""Arguments and options that several commands share."""

import logging
from pathlib import Path

import click


def _set_log_level(ctx: click.Context, option: click.Parameter, quiet: bool) -> None:
    if quiet:
        logging.getLogger("hess").setLevel(logging.WARNING)


spec_argument = click.argument("spec_path", metavar="SPEC", type=click.Path(path_type=Path))
run_argument = click.argument("run_path", metavar="RUN", type=click.Path(path_type=Path))
set_option = click.option(
    "--set",
    "settings",
    metavar="KEY=VALUE",
    multiple=True,
    help="Override a key of the run spec, such as sampler.chains=8.",
)
seed_option = click.option("--seed", type=click.IntRange(min=0), help="Seed of the random numbers.")
threads_option = click.option(
    "--threads", type=click.IntRange(min=1), help="Threads to use. [default: the job's cores]"
)
overwrite_option = click.option("--overwrite", is_flag=True, help="Replace existing results.")
quiet_option = click.option(
    "--quiet", is_flag=True, expose_value=False, callback=_set_log_level, help="Log warnings only."
)
