"""Everything that defines one posterior of the family model; a run file's `/data`."""

from dataclasses import dataclass

import numpy as np

from hess.core.arrays import FloatArray, IntArray, StringArray
from hess.core.features import Features
from hess.core.records import stored_as
from hess.family.design import Design
from hess.family.priors import Priors
from hess.study.study import Study


@stored_as(family="family", marker="marker")
@dataclass(frozen=True)
class MendelianErrors:
    family: StringArray
    marker: StringArray


@stored_as(
    names="names", sibship_index="of_sample", loci="loci", sharing="sharing", errors="errors"
)
@dataclass(frozen=True)
class Sibships:
    """The full sibships, and the IBD sharing of their pairs along the genome."""

    names: StringArray
    sibship_index: IntArray  # for each sample of the study, its index in `names`
    loci: Features  # where IBD is known, in map order, with `cm` filled in
    sharing: FloatArray  # Z: (loci, pairs), in the order of `list_sib_pairs`
    errors: MendelianErrors | None = None  # unknown if the user gave the IBD


@stored_as(study="study", sibships="sibships", design="design", priors="priors")
@dataclass(frozen=True)
class Problem:
    study: Study
    sibships: Sibships
    design: Design
    priors: Priors


def list_sibship_members(sibship_index: IntArray) -> list[IntArray]:
    """The samples of each sibship, ascending."""
    order = np.argsort(sibship_index, kind="stable")
    return np.split(order, np.cumsum(np.bincount(sibship_index))[:-1])


def list_sib_pairs(sibship_index: IntArray) -> IntArray:
    """(2, pairs): the samples of each pair, sibship after sibship, with the lower index first."""
    pairs = [
        sibs[np.array(np.triu_indices(len(sibs), 1))]
        for sibs in list_sibship_members(sibship_index)
    ]
    return np.concatenate(pairs, axis=1)
