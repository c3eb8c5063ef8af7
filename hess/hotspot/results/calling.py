"""The calling rule of each likelihood: by signal for the mixture, by pair for the g-prior."""

from dataclasses import replace

from hess.hotspot.problem import Problem
from hess.mcmc.samples import Samples
from hess.summaries.associations import AssociationResults
from hess.summaries.draws import ResponseDraws
from hess.summaries.loci import Loci, find_loci
from hess.summaries.options import SummaryOptions
from hess.summaries.signals.loci import SignalLoci


def call_loci(problem: Problem, samples: Samples, options: SummaryOptions) -> Loci:
    study = problem.study
    if problem.mixture is None:
        draws = ResponseDraws(samples.gamma, len(study.responses), len(study.predictors))
        return find_loci(study, samples, draws, options)
    if options.cis_window is None:
        options = replace(options, cis_window=problem.mixture.priors.cis_window)
    associations = AssociationResults(study, samples, options, calls_by_class=True)
    return SignalLoci(associations, problem.design.Y)
