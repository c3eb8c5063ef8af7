"""Take any model from a run spec to a run file, without ever losing finished work."""

import logging
import math
import time
from collections.abc import Callable
from typing import Any

from threadpoolctl import threadpool_limits

from hess.core.errors import InputError, StoppedEarly
from hess.core.protocols import Fit
from hess.core.registry import load_model
from hess.runtime.progress import open_progress_display
from hess.runtime.resources import INTERPRETER_BYTES, get_core_limit, require_memory
from hess.runtime.signals import capture_stop_signals
from hess.spec.sampler import RunSpec
from hess.store.directory import remove_derived_files
from hess.store.identity import compute_input_checksums, list_differences, require_same_analysis
from hess.store.inputs import list_input_files
from hess.store.output import RunWriter, lock_output_directory
from hess.store.run import Run, StoredFile

log = logging.getLogger(__name__)

RESULT_NEUTRAL_KEYS = ("output", "sampler.checkpoint_seconds")
ADJUSTABLE_KEYS = ("sampler.sweeps", "sampler.max_sweeps", "bootstrap.resamples", "bootstrap.rule")


def run_spec(
    spec: RunSpec,
    *,
    threads: int | None = None,
    resume: bool = False,
    overwrite: bool = False,
    time_limit: float | None = None,
) -> str:
    """Fit the model, write `<output>/run.h5`, and return the headline result."""
    deadline = time.monotonic() + (math.inf if time_limit is None else time_limit)
    if resume and overwrite:
        raise InputError("Give --resume or --overwrite, not both.")
    threads, settings = threads or get_core_limit(), spec.model_dump(mode="json")
    load_model(spec.model)  # loads its BLAS library, so that threadpool_limits applies to it
    # BLAS gets one thread. Ours work in fixed blocks, so no result depends on the thread count.
    with (
        capture_stop_signals() as stop_signals,
        lock_output_directory(spec.output) as writer,
        threadpool_limits(1, "blas"),
    ):
        if not writer.path.exists() or overwrite:
            fit, checksums = _start_run(spec, settings, threads, writer)
        elif resume:
            checksums = compute_input_checksums(spec)
            fit, is_complete = _resume_run(spec, settings, checksums, threads, Run(writer.path))
            if is_complete:
                return fit.format_headline()
        else:
            raise InputError(
                f"{writer.path} exists. Continue it with --resume, replace it with --overwrite, "
                "or give another --output."
            )
        inputs = list_input_files(settings)
        remove_derived_files(spec.output, inputs)

        def write_checkpoint() -> None:
            writer.save_checkpoint(settings, fit.create_snapshot())

        if reason := _advance_fit(
            fit, write_checkpoint, spec.sampler.checkpoint_seconds, deadline, stop_signals
        ):
            write_checkpoint()
            raise StoppedEarly(
                f"Stopped by {reason}. Saved in {spec.output}; add --resume to go on."
            )
        remove_derived_files(spec.output, inputs)  # derived from a checkpoint in the meantime
        writer.save_run(settings, checksums, StoredFile(writer.path), fit.create_snapshot())
        return fit.format_headline()


def start_fit(spec: RunSpec, data: Any, threads: int, state: dict[str, Any] | None) -> Fit:
    model = load_model(spec.model)
    require_memory(model.estimate_memory(data, spec, threads))
    return model.start_fit(data, spec, threads, state)


def _start_run(
    spec: RunSpec, settings: dict[str, Any], threads: int, writer: RunWriter
) -> tuple[Fit, dict[str, str]]:
    """Start a fit. An existing run is replaced only after all input validation has passed."""
    writer.require_replaceable()
    data, checksums = (
        load_model(spec.model).prepare_data(spec, threads),
        compute_input_checksums(spec),
    )
    fit = start_fit(spec, data, threads, None)
    writer.save_run(settings, checksums, data)
    return fit, checksums


def _resume_run(
    spec: RunSpec, settings: dict[str, Any], checksums: dict[str, str], threads: int, run: Run
) -> tuple[Fit, bool]:
    """Return the stored fit, and whether it is already complete under the current settings."""
    require_same_analysis(
        run.attrs,
        settings,
        checksums,
        ignored_keys=RESULT_NEUTRAL_KEYS + ADJUSTABLE_KEYS,
        error_template="Cannot resume: {changes}. Undo that, or start again with --overwrite.",
    )
    is_complete = run.finished and not list_differences(
        run.attrs, settings, checksums, RESULT_NEUTRAL_KEYS
    )
    log.info(
        "The run in %s is complete." if is_complete else "Resuming the run in %s.", run.directory
    )
    require_memory(INTERPRETER_BYTES + run.count_bytes("data") + run.count_bytes("state"))
    state = run.read("state", dict if run.finished else dict | None)
    return start_fit(spec, load_model(run.model).load_data(run), threads, state), is_complete


def _advance_fit(
    fit: Fit,
    write_checkpoint: Callable[[], None],
    checkpoint_seconds: float,
    deadline: float,
    stop_signals: list[str],
) -> str | None:
    """Advance `fit` until it finishes, or return the reason for stopping early."""
    last_checkpoint_time = time.monotonic()
    with open_progress_display() as show_progress:
        while not fit.finished:
            if stop_signals:
                return stop_signals[0]
            step_start_time = time.monotonic()
            show_progress(fit.run_step())
            if fit.finished:
                break
            # Steps can take minutes, so begin none that would end past the limit.
            now = time.monotonic()
            if now + (now - step_start_time) >= deadline:
                return "the time limit"
            if now - last_checkpoint_time >= checkpoint_seconds and not stop_signals:
                write_checkpoint()
                last_checkpoint_time = time.monotonic()
    return None
