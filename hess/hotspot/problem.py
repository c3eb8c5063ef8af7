"""Everything that defines one HESS posterior; a run file's `/data`."""

from dataclasses import dataclass

from hess.core.records import OptionalName, stored_as
from hess.hotspot.design import Design
from hess.hotspot.mixture.preparation import MixtureSetup
from hess.hotspot.priors import Priors
from hess.study.study import Study


@stored_as(study="study", design="design", priors="priors", mixture=OptionalName("mixture"))
@dataclass(frozen=True)
class Problem:
    study: Study
    design: Design
    priors: Priors
    mixture: MixtureSetup | None = None  # None under the g-prior likelihood
