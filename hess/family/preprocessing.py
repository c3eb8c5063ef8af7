"""From a run spec to the family model's preprocessed data and priors."""

from hess.core.errors import InputError
from hess.family.design import build_design
from hess.family.ibd.computed import compute_ibd_sharing
from hess.family.ibd.provided import read_ibd_sharing
from hess.family.pedigree import group_sibs, keep_full_sibs, log_sibships
from hess.family.priors import resolve_priors
from hess.family.problem import Problem
from hess.preprocessing.adjustment import adjust_responses
from hess.preprocessing.mixups import record_mixups
from hess.preprocessing.quality_control import apply_quality_control
from hess.readers.pedigree import read_pedigree
from hess.spec.family import FamilySpec
from hess.study.assemble import assemble_study
from hess.study.covariates import check_sex


def build_problem(spec: FamilySpec, threads: int = 1) -> Problem:
    study = record_mixups(assemble_study(spec.data), spec.data, threads)
    check_sex(study)
    if len(study.conditions) > 1:
        raise InputError(
            f"The family model takes one condition, but the responses have "
            f"{', '.join(study.conditions)}. Choose one with data.conditions."
        )
    pedigree = read_pedigree(spec.data.pedigree, study.samples)
    study, basis = apply_quality_control(
        keep_full_sibs(study, pedigree),
        drop_outliers=spec.prior.drop_outliers,
        min_allele_count=spec.prior.min_allele_count,
    )
    Y = adjust_responses(study, study.Y, basis)[0][:, 0]
    assignment = group_sibs(pedigree, study.samples)
    log_sibships(assignment, study.processing_log)
    if spec.data.ibd:
        sibships = read_ibd_sharing(study, assignment, pedigree, spec.data.ibd, spec)
    else:
        study, sibships = compute_ibd_sharing(study, assignment, spec, threads)
    if spec.prior.independent_sibs:
        study.processing_log.add_entry(
            "Treated sibs as independent, for comparison only: expect many false calls",
            warning=True,
        )
    design = build_design(study, Y, basis, assignment.sibship_index, spec.prior, threads)
    priors = resolve_priors(spec.prior, len(study.samples), len(study.predictors))
    return Problem(study, sibships, design, priors)
