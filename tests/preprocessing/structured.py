"""Small studies of sibships, ancestry groups and crosses."""

import numpy as np

from hess.core.features import Features
from hess.study.processing_log import ProcessingLog
from hess.study.study import Covariates, Study


def build_study(X, Y, chrom=None):
    """Without `chrom`, the predictors are spread over ten chromosomes."""
    (response_count, condition_count, sample_count), predictor_count = Y.shape, len(X)
    if chrom is None:
        chrom = np.arange(predictor_count) * 10 // predictor_count + 1
    predictors = Features.from_names(
        [f"snp{j}" for j in range(predictor_count)],
        chrom=chrom,
        pos=np.arange(predictor_count) * 1e5,
    )
    no_covariates = Covariates(np.array([], str), np.zeros((0, sample_count)))
    return Study(
        np.array([f"s{i:04}" for i in range(sample_count)]),
        predictors,
        X.astype(float),
        predictors.select_features(np.arange(0)),
        np.arange(0),
        Features.from_names([f"gene{k}" for k in range(response_count)]),
        np.array([f"tissue{c}" for c in range(condition_count)]),
        Y,
        no_covariates,
        [no_covariates] * condition_count,
        ProcessingLog(),
    )


def draw_sibships(rng, predictor_count, family_count=15, family_size=10):
    parents = rng.random((predictor_count, family_count, 4)) < 0.4
    children = np.repeat(parents, family_size, axis=1).reshape(predictor_count, -1, 2, 2)
    inherited = rng.integers(2, size=(*children.shape[:3], 1))
    return np.take_along_axis(children, inherited, axis=3).sum(axis=(2, 3))


def draw_groups(rng, predictor_count, sample_count):
    groups = np.arange(sample_count) % 3
    return rng.binomial(2, rng.beta(4, 4, (predictor_count, 3))[:, groups]), groups


def draw_gametes(rng, chromosome_count, marker_count, sample_count):
    """Chromosomes of 80 cM from an F1 parent."""
    switches = rng.random((chromosome_count, marker_count, sample_count)) < 0.8 / marker_count
    switches[:, 0] = rng.random((chromosome_count, sample_count)) < 0.5
    return (switches.cumsum(axis=1) % 2).reshape(-1, sample_count)


def draw_intercross(rng, chromosome_count, marker_count, sample_count):
    return sum(draw_gametes(rng, chromosome_count, marker_count, sample_count) for _ in range(2))


def draw_related_study(
    rng, heritability=0.5, response_count=60, condition_count=2, locus_count=500
):
    """The polygenic effects come from untyped loci, and the conditions share them."""
    X = draw_sibships(rng, 1000)
    genetic = rng.standard_normal((response_count, 1, locus_count)) @ (X[-locus_count:] - 0.8)
    genetic /= genetic.std(axis=2, keepdims=True)
    noise = rng.standard_normal((response_count, condition_count, X.shape[1]))
    return build_study(X[:500], np.sqrt(heritability) * genetic + np.sqrt(1 - heritability) * noise)


def format_log(study):
    return "\n".join(map(str, study.processing_log.entries))
