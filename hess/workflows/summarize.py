"""Summarize a stored run, through `summarize` in its model's `results/outputs.py`."""

import math
from pathlib import Path
from typing import Any

from hess.core.registry import load_outputs
from hess.report.summary import Summary
from hess.runtime.resources import INTERPRETER_BYTES, require_memory
from hess.store.inputs import list_input_files
from hess.store.run import Run, require_model
from hess.summaries.options import SummaryOptions
from hess.summaries.warnings import get_unfinished_warnings

REPORT_BYTES = 180e6  # Polars, Matplotlib and one figure at a time


def estimate_summary_memory(run: Run) -> float:
    """The data are copied in part; the results and draws also become tables."""
    derived_bytes = 2 * (run.count_bytes("results") + run.count_bytes("posterior"))
    return INTERPRETER_BYTES + REPORT_BYTES + 1.25 * run.count_bytes("data") + derived_bytes


def summarize(run: Run | Path | str, options: SummaryOptions | None = None) -> Summary:
    """The tables, figures and report of a stored run, finished or not. Nothing is written."""
    run = run if isinstance(run, Run) else Run(run)
    options = options or SummaryOptions()
    if options.input_files:
        require_model(run, "summarize with a map or gene names", "hess", "family")
    require_memory(estimate_summary_memory(run), "This summary", remedy="")
    summary: Summary = load_outputs(run.model).summarize(run, options)
    summary.facts = _convert_to_json({"model": run.model, "finished": run.finished} | summary.facts)
    summary.warnings[:0] = get_unfinished_warnings(run)
    summary.inputs = list_input_files(run.spec, *options.input_files)
    return summary


def _convert_to_json(value: Any) -> Any:
    """NumPy values as Python's, and None for the NaN and infinity that JSON lacks."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {key: _convert_to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_convert_to_json(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
