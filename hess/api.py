"""The Python interface, which the command line itself calls. See docs/python.md."""

from hess.core.errors import InputError, StoppedEarly
from hess.report.summary import Summary
from hess.spec.load import load_spec, parse_spec
from hess.store.run import Run
from hess.summaries.options import SummaryOptions
from hess.workflows.export import export
from hess.workflows.mediate import mediate
from hess.workflows.plot import RegionPlot, plot
from hess.workflows.run import run_spec as run
from hess.workflows.summarize import summarize

__all__ = [
    "InputError",
    "RegionPlot",
    "Run",
    "StoppedEarly",
    "Summary",
    "SummaryOptions",
    "export",
    "load_spec",
    "mediate",
    "parse_spec",
    "plot",
    "run",
    "summarize",
]
