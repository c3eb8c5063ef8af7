"""Everything beside the study and the design that defines a run of the mixture model."""

from dataclasses import dataclass, replace

import numpy as np

from hess.core.errors import InputError
from hess.core.records import stored_as
from hess.hotspot.design import Design
from hess.hotspot.mixture.covariance import ResidualCovariance
from hess.hotspot.mixture.dependence import count_extra_responses
from hess.hotspot.mixture.genome import find_cis_ranges, measure_linkage, sort_by_position
from hess.hotspot.mixture.likelihood import Likelihood, LikelihoodBuilder
from hess.hotspot.mixture.priors import MixturePriors, resolve_mixture_priors
from hess.hotspot.mixture.projections import project_responses
from hess.hotspot.mixture.proposals import Proposals
from hess.hotspot.mixture.search import SignalSearch
from hess.study.study import Study


@stored_as(priors="priors", covariance="covariance", proposals="proposals", max_size="max_size")
@dataclass(frozen=True)
class MixtureSetup:
    priors: MixturePriors
    covariance: ResidualCovariance
    proposals: Proposals
    max_size: int

    def build_likelihood(self, study: Study, design: Design) -> Likelihood:
        order = sort_by_position(study.predictors)
        builder = LikelihoodBuilder(study, project_responses(study, design), order, self.max_size)
        return builder.build(self.covariance)


def prepare_mixture(
    study: Study,
    design: Design,
    *,
    cis_window: float | None,
    cis_only: bool,
    max_size: int,
    threads: int = 1,
) -> MixtureSetup:
    """`cis_window` None follows the study's LD. The result does not depend on `threads`."""
    order = sort_by_position(study.predictors)
    linkage_reach, suggested_window = measure_linkage(study, order)
    window = suggested_window if cis_window is None else cis_window
    starts, stops = find_cis_ranges(study, order, window)
    if cis_count := int((stops > starts)[:, -1].sum()):
        study.processing_log.add_entry(
            f"The cis window is {window:,.0f} bp; {cis_count:,} responses have predictors within it"
        )
    elif cis_only:
        raise InputError(
            f"data.pairs is cis, but no response has a predictor within {window:,.0f} bp. "
            "Give the positions of both (data.response_map, data.predictor_map), "
            "or a larger prior.cis_window."
        )
    priors = resolve_mixture_priors(
        len(order), len(study.conditions), window, (starts, stops), not cis_only
    )
    builder = LikelihoodBuilder(study, project_responses(study, design), order, max_size)
    search = SignalSearch(builder, priors, linkage_reach, threads)
    covariance, proposals = search.run()
    if (inflation := np.max(covariance.inflation)) > 1.01:
        study.processing_log.add_entry(
            f"Counted a polygenic background as noise; it inflates tests by up to {inflation:.2f}"
        )
    extra_exposure = count_extra_responses(search.estimate_design_effect(), len(study.responses))
    priors = replace(priors, hyperprior=replace(priors.hyperprior, extra_exposure=extra_exposure))
    return MixtureSetup(priors, covariance, proposals, max_size)
