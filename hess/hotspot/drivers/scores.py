"""A hotspot's score: one trait per condition that summarises its trans targets.

The score is the linear discriminant of the genotype among the targets, so it counts their
correlated residuals once. Each sample's score uses weights fitted without that sample.

`Design.Y` is unsuitable here. Removing a hidden factor that a hotspot acts on also removes the
mediator's own variation, and replaces the causal genotype by that of the factor's lead predictor.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hess.core.arrays import BoolArray, FloatArray, IntArray
from hess.hotspot.design import Design
from hess.preprocessing.adjustment import build_condition_adjustments, build_shared_basis
from hess.preprocessing.hidden_factors.driver import drop_factor_covariates
from hess.stats.linear import (
    compute_residuals,
    extend_basis,
    fill_nan_with_zero,
    normalize_rows,
    project_and_normalize,
    project_out,
)
from hess.stats.ranks import rank_normalize_residuals
from hess.stats.ridge import predict_leave_one_out
from hess.study.study import Study
from hess.summaries.associations import compute_marginal_strength
from hess.summaries.clumps import standardize_rows
from hess.summaries.labels import build_predictor_index
from hess.summaries.loci import Loci

MAX_TARGETS = 150
MIN_UNLINKED_TARGETS = 3
MIN_LINKED_R2 = 0.1
MAX_FACTOR_Z = 2.5  # a hidden factor with a stronger association with the lead stays in the data
MIN_RESIDUAL_DF = 8
MIN_RELATIVE_STRENGTH = 0.2  # of a condition in which a hotspot acts, over that of its strongest


@dataclass(frozen=True)
class ConditionScore:
    """Arrays cover the samples that the condition has."""

    condition: int
    samples: BoolArray
    basis: FloatArray  # orthonormal rows: the covariates, and the factors unrelated to the hotspot
    values: FloatArray  # unit norm, orthogonal to `basis`
    correlation: float  # with the lead, given `basis`
    target_correlations: FloatArray  # of each target with the lead

    @property
    def df(self) -> int:
        return self.basis.shape[1] - len(self.basis)

    @property
    def information(self) -> float:
        """The score's genetic variance over its residual variance."""
        return self.correlation**2 / max(1 - self.correlation**2, 1e-6)


class HotspotScorer:
    def __init__(self, study: Study, design: Design) -> None:
        self.study, self.design = study, design
        self.adjustments = build_condition_adjustments(
            drop_factor_covariates(study, design.hidden_factors), build_shared_basis(study)
        )
        self._rows: dict[tuple[int, int], FloatArray] = {}  # by response and condition
        values = dict(zip((f.name for f in design.hidden_factors), design.factors, strict=False))
        for covariates in study.condition_covariates:
            values.update(zip(covariates.names.tolist(), covariates.values, strict=True))
        index = build_predictor_index(
            study, [name for factor in design.hidden_factors for name in factor.kept_predictors]
        )
        self.factors = [
            (factor.condition, values[factor.name], [index[name] for name in kept if name in index])
            for factor in design.hidden_factors
            if factor.name in values
            for kept in [factor.kept_predictors]
        ]

    def is_linked(self, predictors: IntArray, lead: int) -> BoolArray:
        X, chrom = self.study.X, self.study.predictors.chrom
        correlations = standardize_rows(X[predictors]) @ standardize_rows(X[[lead]])[0]
        return (correlations**2 >= MIN_LINKED_R2) & (chrom[predictors] == chrom[lead])

    def select_targets(self, loci: Loci, locus: int) -> IntArray:
        """Return the strongest trans responses, preferring those with no second link in LD."""
        links = loci.get_called_links(locus)
        targets = loci.response[links[~loci.is_cis(links)]]
        others = loci.called[np.isin(loci.response[loci.called], targets)]
        others = others[loci.locus[others] != locus]
        others = others[self.is_linked(loci.leads[loci.locus[others]], loci.leads[locus])]
        unlinked = targets[~np.isin(targets, loci.response[others])]
        targets = unlinked if len(unlinked) >= MIN_UNLINKED_TARGETS else targets
        if len(targets) <= MAX_TARGETS:
            return targets
        leads = np.full(len(targets), loci.leads[locus])
        strength = compute_marginal_strength(self.study, targets, leads)
        return targets[np.argsort(-strength, kind="stable")[:MAX_TARGETS]]

    def get_responses(self, responses: IntArray, condition: int) -> FloatArray:
        """Return unit-norm residuals on the covariates, transformed as in the fit; 0 if missing."""
        adjustment, keys = self.adjustments[condition], responses.tolist()
        if new := [key for key in keys if (key, condition) not in self._rows]:
            rows = self.study.Y[new, condition].compress(adjustment.samples, axis=1)
            rows, _ = compute_residuals(rows.astype(float), adjustment.basis)
            if (is_ranked := self.design.is_rank_normalized[new, condition]).any():
                rows[is_ranked], _ = rank_normalize_residuals(rows[is_ranked], adjustment.basis)
            rows = normalize_rows(fill_nan_with_zero(rows)).astype(np.float32)
            self._rows.update(zip(((key, condition) for key in new), rows, strict=True))
        return np.array([self._rows[key, condition] for key in keys], float)

    def _find_active_conditions(self, lead: int, targets: IntArray) -> IntArray:
        """A condition's strength is the excess of its targets' squared z-scores over 1."""
        strength = np.zeros(len(self.adjustments))
        for condition, adjustment in enumerate(self.adjustments):
            genotypes = self.study.X[[lead]][:, adjustment.samples].astype(float)
            x = project_and_normalize(genotypes, adjustment.basis)
            r2 = (self.get_responses(targets, condition) @ x[0]).clip(-0.999, 0.999) ** 2
            df = x.shape[1] - len(adjustment.basis)
            strength[condition] = (df * r2 / (1 - r2)).sum() - np.count_nonzero(r2)
        return np.flatnonzero(strength > MIN_RELATIVE_STRENGTH * strength.max())

    def _build_basis(self, condition: int, lead: int) -> FloatArray:
        samples, basis = self.adjustments[condition].samples, self.adjustments[condition].basis
        factors = [
            values[samples]
            for name, values, kept in self.factors
            if name in ("", self.study.conditions[condition])
            and not (kept and self.is_linked(np.array(kept), lead).any())
        ]
        if not factors:
            return basis
        rows = project_and_normalize(np.vstack([self.study.X[lead, samples], *factors]), basis)
        z = rows[1:] @ rows[0] * np.sqrt(basis.shape[1] - len(basis))
        return extend_basis(basis, rows[1:][abs(z) < MAX_FACTOR_Z])

    def compute_scores(
        self, lead: int, targets: IntArray, cofactors: Sequence[int] = ()
    ) -> list[ConditionScore]:
        """Return a score for each condition in which the hotspot acts, given the `cofactors`."""
        scores = []
        for condition in self._find_active_conditions(lead, targets) if len(targets) else []:
            samples = self.adjustments[condition].samples
            X = self.study.X[[lead, *cofactors]][:, samples].astype(float)
            basis = extend_basis(self._build_basis(condition, lead), X[1:])
            x = project_and_normalize(X[:1], basis)[0]
            if len(x) - len(basis) < MIN_RESIDUAL_DF or not x.any():
                continue
            Y = project_and_normalize(self.get_responses(targets, condition), basis)
            values = predict_leave_one_out(Y, x, basis)
            if (correlation := float(values @ x)) > 0:
                scores.append(ConditionScore(condition, samples, basis, values, correlation, Y @ x))
        return scores


def build_genotype_terms(X: FloatArray, basis: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the orthonormal additive and dominance terms of each row of `X`, given `basis`."""
    centered = X - X.mean(axis=1, keepdims=True, dtype=float)
    additive = project_and_normalize(centered, basis)
    squares = normalize_rows(centered**2)
    dominance = project_out(squares, basis)
    dominance -= np.vecdot(dominance, additive)[:, None] * additive
    dominance[np.vecdot(dominance, dominance) < 1e-10] = 0  # only two genotypes occur
    return additive, normalize_rows(dominance)
