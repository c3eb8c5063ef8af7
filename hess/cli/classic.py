from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import click

from hess.cli import _options
from hess.core.errors import InputError

FILE = click.Path(path_type=Path)
POSITIVE = click.FloatRange(min=0, min_open=True)
COUNT = click.IntRange(min=0)
SWITCH = None

FLAGS = {
    "-model": (click.Choice(["HESS", "ESS"], case_sensitive=False), "ESS is one response."),
    "-X": (FILE, "Predictors."),
    "-Y": (FILE, "Responses."),
    "-par": (FILE, "The XML parameter file."),
    "-nsweep": (click.IntRange(min=1), "Sweeps, burn-in included."),
    "-burn_in": (COUNT, "Sweeps to discard."),
    "-out": (FILE, "Prefix of the output files."),
    "-out_full": (FILE, "The same, with more columns for ESS."),
    "-seed": (int, "Seed of the random numbers; by default a new one."),
    "-g_set": (POSITIVE, "Hold g at this value."),
    "-g_init": (POSITIVE, "Start g here."),
    "-pr_g_a": (POSITIVE, "Shape of the prior of g."),
    "-pr_g_b": (POSITIVE, "Its scale."),
    "-Multiple_g": (SWITCH, "One g for each response."),
    "-a_om_k": (POSITIVE, "First shape of the prior of omega."),
    "-b_om_k": (POSITIVE, "Its second shape."),
    "-c_rh_j": (POSITIVE, "Shape of the prior of rho."),
    "-d_rh_j": (POSITIVE, "Its scale."),
    "-init": (FILE, "Start Gamma from this file."),
    "-init_omega_k": (FILE, "Start omega from this file."),
    "-init_rho_j": (FILE, "Start rho from this file."),
    "-gam_set": (FILE, "Hold Gamma at this file's values."),
    "-omega_k_set": (FILE, "Hold omega at this file's values."),
    "-rho_j_set": (FILE, "Hold rho at this file's values."),
    "-nconf": (COUNT, "The first columns of X are confounders."),
    "-DO_HESS_Postproc": (SWITCH, "Also write renormalised model probabilities."),
    "-No_Single_Models": (SWITCH, "Renormalise over the visited models only."),
    "-top": (COUNT, "How many models ESS lists."),
    "-postProcess": (SWITCH, "Only write the files, from the stored run."),
    "-resume": (SWITCH, "Continue the stored run."),
    "-timeLimit": (click.FloatRange(min=0), "Save and stop after this many hours."),
    "-shuffle": (SWITCH, "Permute the rows of Y."),
    "-isoT": (SWITCH, "No tempering."),
    "-history": (SWITCH, "ESS also writes g, the model and its score by sweep."),
    "-time": (SWITCH, "ESS also writes the time per sweep."),
}
UNUSED_FLAGS = {
    **dict.fromkeys(["-log", "-noRescaleX", "-cuda"], SWITCH),
    **dict.fromkeys(["-Memory_Limited", "-HESS_slow_Postproc"], SWITCH),
    "-Prop_hess": float,
    "-regression": click.Choice(["Linear"], case_sensitive=False),
}


def _get_field_name(flag: str) -> str:
    return flag[1:].lower()


def _add_original_flags(command: Callable[..., None]) -> Callable[..., None]:
    all_flags = FLAGS | {
        flag: (value_type, "Accepted and unused.") for flag, value_type in UNUSED_FLAGS.items()
    }
    for flag, (value_type, help_text) in reversed(all_flags.items()):
        type_options: dict[str, Any] = (
            {"is_flag": True} if value_type is SWITCH else {"type": value_type}
        )
        command = click.option(flag, _get_field_name(flag), help=help_text, **type_options)(command)
    return command


# Without -h, since click would read an unknown -shufle as the letters s, h, ...
@click.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@_add_original_flags
@click.argument("unknown", nargs=-1, metavar="", type=click.UNPROCESSED)
@_options.threads_option
@_options.overwrite_option
@_options.quiet_option
@click.pass_context
def classic(
    ctx: click.Context,
    unknown: tuple[str, ...],
    threads: int | None,
    overwrite: bool,
    **flag_values: Any,
) -> None:
    """Take the original HESS program's flags and files, and write its outputs."""
    if "-h" in unknown:
        click.echo(ctx.get_help())
        return
    if "-lambda" in unknown:
        raise InputError("-lambda asks for powered priors. hess has only the paper's g-prior.")
    if unknown:
        close_matches = get_close_matches(unknown[0], [*FLAGS, *UNUSED_FLAGS], n=1)
        hint = (
            f"Did you mean {close_matches[0]}?"
            if close_matches
            else "`hess classic --help` lists the flags."
        )
        raise InputError(f"Unknown flag {unknown[0]}. {hint}")
    flag_values = {
        name: value
        for name, value in flag_values.items()
        if value is not None and value is not False
    }
    unused_flags = [
        flag for flag in UNUSED_FLAGS if flag_values.pop(_get_field_name(flag), None) is not None
    ]
    if "out_full" in flag_values:
        flag_values |= {"out": flag_values["out_full"], "out_full": True}
    if flag_values.get("seed", 0) < 0:  # the original then seeds from the clock
        del flag_values["seed"]
    for flag in ("-model", "-X", "-Y", "-nsweep", "-burn_in", "-out"):
        if _get_field_name(flag) not in flag_values:
            raise InputError(f"{flag} is required. `hess classic --help` lists the flags.")

    from hess.classic.flags import ClassicFlags
    from hess.classic.program import run_classic

    run_classic(
        ClassicFlags(**flag_values),
        unused_flags,
        threads=threads,
        overwrite=overwrite,
        echo=click.echo,
    )
