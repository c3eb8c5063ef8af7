"""A whole analysis in resumable steps: cross-validation, the fit to all the data, the bootstrap."""

import logging
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from hess.core.arrays import BoolArray, FloatArray
from hess.core.errors import InputError
from hess.core.protocols import Progress, Snapshot
from hess.core.records import decode_record, decode_value
from hess.pleiotropy.bootstrap import SelectionCounts, draw_resample, refit_resample, select_stable
from hess.pleiotropy.design import build_design, build_unpenalised_terms
from hess.pleiotropy.priors import (
    compute_adaptive_weights,
    compute_default_weights,
    compute_lambda_max,
)
from hess.pleiotropy.results.estimates import CoefficientPath, Estimate, Results, Selection
from hess.pleiotropy.solver import (
    ConvergenceStatistics,
    SolverState,
    compute_objective,
    fit_null,
    follow_path,
)
from hess.pleiotropy.studies import Studies
from hess.pleiotropy.tuning import (
    VALUES_PER_STEP,
    CrossValidator,
    Curve,
    MapFunction,
    PartialCurve,
    select_lambda,
)
from hess.spec.pleiotropy import AnalysisSettings

log = logging.getLogger(__name__)

ALPHAS = tuple(step / 20 for step in range(1, 20, 2))
MIN_GRADIENT = 1e-12
MAX_RESAMPLES_PER_STEP = 200


class PleiotropyFit:
    def __init__(
        self,
        studies: Studies,
        spec: AnalysisSettings,
        seed: int,
        threads: int = 1,
        state: dict[str, Any] | None = None,
    ) -> None:
        self.studies, self.spec, self.seed, self.threads = studies, spec, seed, threads
        penalty, settings = spec.penalty, spec.cross_validation
        self.design = design = build_design(
            studies, intercept=penalty.intercept, scale=penalty.scale
        )
        self.null = fit_null(design)
        if (
            np.abs(self.null.gradient[:, design.n_unpenalised :]).max()
            < MIN_GRADIENT * design.root_mean_square
        ):
            raise InputError("No predictor differs between cases and controls in any study.")
        adaptive = penalty.weights == "adaptive"
        self.weights = (
            compute_adaptive_weights(design, design.build_full_counts())
            if adaptive
            else compute_default_weights(design)
        )
        self.map_function: MapFunction = ThreadPoolExecutor(threads).map if threads > 1 else map
        self.grids = [(alpha, self._build_grid(alpha)) for alpha in self._list_alphas()]
        self.validator = CrossValidator(
            design,
            self.null,
            None if adaptive and settings.refit_weights else self.weights,
            self.grids if sum(len(grid) for _, grid in self.grids) > 1 else [],
            settings,
            spec.solver,
            seed,
            stop_early=settings.stop_early and penalty.lambda_ == "auto",
            map_function=self.map_function,
        )
        self.counts, self.bootstrap_statistics = (
            SelectionCounts.create_empty(design),
            ConvergenceStatistics(),
        )
        self.fitted: tuple[Estimate, FloatArray] | None = None  # with the design's own coefficients
        if state:
            self._restore_state(state)

    def _list_alphas(self) -> list[float]:
        alpha = self.spec.penalty.alpha
        if alpha != "auto":
            return np.unique(alpha).tolist()
        ungrouped = np.diff(self.design.group_start[1:]).max() == 1
        return [1.0] if ungrouped else list(ALPHAS)

    def _compute_lambda_max(self, alpha: float) -> float:
        return compute_lambda_max(self.design, self.weights.apply_alpha(alpha), self.null.gradient)

    def _build_automatic_grid(self, alpha: float) -> FloatArray:
        settings = self.spec.cross_validation
        return self._compute_lambda_max(alpha) * np.geomspace(
            1, settings.grid_ratio, settings.grid_size
        )

    def _build_grid(self, alpha: float) -> FloatArray:
        requested = self.spec.penalty.lambda_
        return (
            self._build_automatic_grid(alpha) if requested == "auto" else np.unique(requested)[::-1]
        )

    def _restore_state(self, state: dict[str, Any]) -> None:
        self.validator.curves = decode_value(list[Curve], state["curves"])
        self.validator.statistics = decode_record(ConvergenceStatistics, state["tuning_tally"])
        if scan := state.get("scan"):
            self.validator.partial_curve = decode_record(PartialCurve, scan)
        if state["counts"]["resamples"] <= self.spec.bootstrap.resamples:
            self.counts = decode_record(SelectionCounts, state["counts"])
            self.bootstrap_statistics = decode_record(
                ConvergenceStatistics, state["bootstrap_tally"]
            )
        if self.validator.finished:
            self.fitted = self._fit_full_data()

    @property
    def finished(self) -> bool:
        return self.fitted is not None and self.counts.resamples == self.spec.bootstrap.resamples

    def run_step(self) -> Progress:
        if not self.validator.finished:
            self.validator.advance()
            total = sum(len(grid) for _, grid in self.grids)
            return Progress(
                self.validator.completed_lambda_count, total, "penalties", "cross-validating"
            )
        if self.fitted is None:
            self.fitted = self._fit_full_data()
        else:
            self._advance_bootstrap(*self.fitted)
        if self.finished:
            for warning in self.build_results().warnings:
                log.warning("Warning: %s", warning)
        return Progress(self.counts.resamples, self.spec.bootstrap.resamples, "resamples")

    def _fit_full_data(self) -> tuple[Estimate, FloatArray]:
        if self.validator.curves:
            curve, lambda_index = select_lambda(
                self.validator.curves, self.spec.cross_validation.rule
            )
            alpha, lambdas = curve.alpha, curve.lambdas
        else:
            alpha, (requested,) = self.grids[0]
            above = self._build_automatic_grid(alpha)
            lambdas = np.append(above[above > requested], requested)
            lambda_index = len(lambdas) - 1
        design, penalty = self.design, self.weights.apply_alpha(alpha)
        start = SolverState.from_coefficients(design, self.null.coefs)
        fits = follow_path(
            design, design.build_full_counts(), penalty, lambdas, start, self.spec.solver
        )
        path_coefficients = design.to_input_units(fits.coefs)
        entered = np.flatnonzero(path_coefficients.any(axis=(0, 1)))
        estimate = Estimate(
            alpha,
            float(lambdas[lambda_index]),
            self._compute_lambda_max(alpha),
            compute_objective(
                design,
                penalty,
                lambdas[lambda_index],
                fits.coefs[lambda_index],
                fits.eta[lambda_index],
            ),
            float(fits.kkt[lambda_index]),
            path_coefficients[lambda_index].copy(),
            self._recover_unpenalised(path_coefficients[lambda_index], fits.eta[lambda_index]),
            CoefficientPath(lambdas, entered, path_coefficients[:, :, entered], fits.kkt),
        )
        return estimate, fits.coefs[lambda_index].copy()

    def _recover_unpenalised(self, coefficients: FloatArray, eta: FloatArray) -> list[FloatArray]:
        """Undo the design's change of basis by regressing eta - X b on the unpenalised terms."""
        estimates = []
        parts = zip(self.studies.cohorts, self.design.sample_slices, coefficients, strict=True)
        for cohort, sample_slice, coefs in parts:
            terms = build_unpenalised_terms(cohort, self.spec.penalty.intercept)
            residuals = eta[sample_slice] - coefs[coefs != 0] @ cohort.X[coefs != 0]
            estimates.append(np.linalg.lstsq(terms.T, residuals)[0])
        return estimates

    def _advance_bootstrap(self, estimate: Estimate, start: FloatArray) -> None:
        design, penalty = self.design, self.weights.apply_alpha(estimate.alpha)

        def fit_resample(resample_index: int) -> tuple[BoolArray, FloatArray]:
            counts = draw_resample(design, self.seed, resample_index)
            return refit_resample(
                design, counts, penalty, estimate.lambda_, start, self.spec.solver
            )

        # Each resample has its own random stream, so the size of a step changes no result.
        step = self.threads * min(MAX_RESAMPLES_PER_STEP, 1 + int(VALUES_PER_STEP / design.X.size))
        resample_indices = range(self.counts.resamples, self.spec.bootstrap.resamples)[:step]
        for non_zero, kkt in self.map_function(fit_resample, resample_indices):
            self.counts.add(design, non_zero)
            self.bootstrap_statistics.add(kkt)

    def build_results(self) -> Results:
        assert self.fitted is not None
        estimate, counts, rule = self.fitted[0], self.counts, self.spec.bootstrap.rule
        groups, group_index = np.unique(self.studies.groups, return_inverse=True)
        selected = in_fit = estimate.in_fit
        divisor = counts.resamples or np.nan
        rates, group_rates = (
            counts.columns[self.design.column_index] / divisor,
            counts.groups / divisor,
        )
        if counts.resamples and estimate.alpha == 0:
            group_in_fit = np.bincount(group_index, in_fit) > 0
            selected = in_fit & select_stable(group_in_fit, group_rates, rule)[group_index]
        elif counts.resamples:
            selected = select_stable(in_fit, rates, rule)
        group_selected = np.bincount(group_index, selected) > 0
        selection = Selection(
            counts.resamples, rates, selected, groups, group_rates, group_selected
        )
        parts = (self.validator.statistics, self.bootstrap_statistics)
        statistics = ConvergenceStatistics(
            sum(part.fit_count for part in parts), max(part.worst_kkt for part in parts)
        )
        statistics.add(estimate.path.kkt)
        return Results(
            self.validator.curves,
            estimate,
            selection,
            statistics,
            self._collect_warnings(estimate, statistics),
        )

    def _collect_warnings(self, estimate: Estimate, statistics: ConvergenceStatistics) -> list[str]:
        spec, warnings = self.spec, []
        if statistics.worst_kkt > spec.solver.tolerance:
            warnings.append(
                f"Not every fit converged: the worst KKT residual is {statistics.worst_kkt:.2g} "
                f"times lambda, and the reported fit's {estimate.kkt:.2g}. Raise "
                "solver.max_iterations, or set penalty.scale if the predictors have very "
                "different units."
            )
        if spec.bootstrap.rule == "relative" and estimate.in_fit.all():
            warnings.append("No predictor is zero in the fit, so the strict rule was used.")
        if self.validator.curves and not self.counts.resamples and estimate.coefficients.any():
            warnings.append(
                "With no bootstrap, the selection is the cross-validated fit, which often holds "
                "false predictors even in pure noise. Raise bootstrap.resamples and add --resume."
            )
        lambdas = estimate.path.lambdas
        if self.validator.curves and len(lambdas) > 1 and estimate.lambda_ == lambdas[-1]:
            warnings.append(
                "Cross-validation chose the smallest lambda on offer; try smaller ones."
            )
        return warnings

    def create_snapshot(self) -> Snapshot:
        state = {
            "curves": self.validator.curves,
            "scan": self.validator.partial_curve,
            "tuning_tally": self.validator.statistics,
            "counts": self.counts,
            "bootstrap_tally": self.bootstrap_statistics,
        }
        has_results = self.finished or self.counts.resamples
        return Snapshot(self.build_results() if has_results else None, state)

    def format_headline(self) -> str:
        return self.build_results().format_headline(self.studies.predictors.names)


def fit_studies(
    studies: Studies, spec: AnalysisSettings, seed: int = 1, threads: int = 1
) -> Results:
    """Fit studies that are in memory, without a run file."""
    fit = PleiotropyFit(studies, spec, seed, threads)
    while not fit.finished:
        fit.run_step()
    return fit.build_results()
