"""Open a stored HESS run for the commands that analyse it."""

from dataclasses import replace

from hess.hotspot.results.analysis import Analysis
from hess.hotspot.results.posterior import Posterior
from hess.hotspot.results.signal_analysis import SignalAnalysis
from hess.store.run import Run
from hess.summaries.annotation import annotate_study
from hess.summaries.options import SummaryOptions


def load_analysis(run: Run, options: SummaryOptions) -> Analysis:
    """Return the analysis of the run's likelihood, with the maps and symbols of `options`."""
    posterior = Posterior.from_run(run)
    problem = replace(posterior.problem, study=annotate_study(posterior.problem.study, options))
    analysis_type = Analysis if problem.mixture is None else SignalAnalysis
    return analysis_type(replace(posterior, problem=problem), options)
