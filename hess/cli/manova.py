from pathlib import Path

import click

from hess.cli._calling import configure_thread_pools, output_directory_option
from hess.cli._options import quiet_option, set_option, threads_option

SPEC_SUFFIXES = (".yaml", ".yml")


@click.command()
@click.argument("path", metavar="RUN_OR_SPEC", type=click.Path(path_type=Path))
@click.option(
    "--fdr",
    type=click.FloatRange(0, 1, min_open=True),
    default=0.05,
    show_default=True,
    help="Benjamini-Hochberg false discovery rate.",
)
@click.option(
    "--all-pairs/--significant-only",
    default=None,
    help="Which pairs to list.  [default: all, up to a million]",
)
@set_option
@threads_option
@output_directory_option
@quiet_option
def manova(
    path: Path,
    fdr: float,
    all_pairs: bool | None,
    settings: tuple[str, ...],
    threads: int | None,
    output: Path | None,
) -> None:
    """Test every pair on its own, as a baseline.

    It takes the data of a run, or those of a run spec (.yaml), and needs no fit.
    """
    configure_thread_pools(threads)
    from hess.core.errors import InputError
    from hess.report.console import log_warnings, write_analysis
    from hess.spec.hotspot import HotspotSpec
    from hess.spec.load import load_spec
    from hess.store.run import Run, require_model
    from hess.study.assemble import assemble_study
    from hess.study.covariates import check_sex
    from hess.summaries import manova as baseline
    from hess.summaries.formatting import format_count

    if path.suffix.lower() in SPEC_SUFFIXES:
        spec = load_spec(path, settings)
        if not isinstance(spec, HotspotSpec):
            raise InputError(f"`hess manova` does not apply to the {spec.model} model of {path}.")
        study, default_directory = assemble_study(spec.data), spec.output
        check_sex(study)
        inputs = [spec.model_dump()]
    elif settings:
        raise InputError("--set changes a run spec; a stored run cannot be changed.")
    else:
        run = Run(path)
        require_model(run, "manova", "hess")
        study, default_directory = baseline.read_study_without_factors(run), run.directory
        inputs = [run.spec]
    result = baseline.run_manova(study, fdr, all_pairs=all_pairs)
    write_analysis(
        output or default_directory,
        {"manova": result.table},
        inputs=inputs,
        responses=study.responses,
    )
    if result.untested:
        untested_description = (
            f"{format_count(len(result.untested), 'response')}, such as {result.untested[0]}"
        )
        log_warnings(
            [f"Too few complete samples, or too little variation, to test {untested_description}."]
        )
    click.echo(
        f"{result.table['significant'].sum():,} of {format_count(result.n_tests, 'pair')} "
        f"are significant at an FDR of {100 * fdr:.3g}%."
    )
