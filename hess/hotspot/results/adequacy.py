"""Model adequacy: how well each response's best model predicts samples that it has not seen."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from hess.core.arrays import FloatArray, StringArray
from hess.core.errors import InputError
from hess.hotspot.problem import Problem
from hess.hotspot.results.posterior import Posterior
from hess.hotspot.results.prediction import (
    PredictionErrors,
    predict_held_out,
    predict_leave_one_out,
)
from hess.hotspot.results.regression import RegressionColumn, Regressions
from hess.hotspot.results.training import fit_training_samples, split_samples
from hess.hotspot.results.visited_models import select_best_models
from hess.store.run import Run, require_model
from hess.summaries.comparison import derive_run_labels
from hess.summaries.draws import Models
from hess.summaries.labels import Labels, build_predictor_index
from hess.summaries.threads import limit_blas_threads

G_QUANTILES = (np.arange(16) + 0.5) / 16
MEASURES = ("adequacy", "predicted_r2", "log_score_gain")
TIE_TOLERANCE = 1e-6  # a relative difference that is only rounding error
Predict = Callable[[RegressionColumn, FloatArray, FloatArray], PredictionErrors]


def assess_runs(
    runs: Sequence[Run], held_out_fraction: float | None = None, seed: int = 1, threads: int = 1
) -> tuple[pl.DataFrame, pl.DataFrame | None]:
    """The first run's adequacy, by leave-one-out or with `held_out_fraction` of the samples
    held out, and its comparison with any others."""
    labels = derive_run_labels(runs)
    for run in runs:
        require_model(run, "adequacy", "hess")
    for kind in ("conditions", "responses/names"):
        first_names, *other_names = (run.read(f"data/study/{kind}", list[str]) for run in runs)
        for label, names in zip(labels[1:], other_names, strict=True):
            if set(first_names).isdisjoint(names):
                raise InputError(
                    f"{labels[0]} and {label} have no {kind.removesuffix('/names')} in common: "
                    f"{labels[0]} has {', '.join(first_names[:3])}, "
                    f"and {label} {', '.join(names[:3])}."
                )
    if held_out_fraction is None:
        tables = [compute_leave_one_out_adequacy(Posterior.from_run(run)) for run in runs]
    else:
        samples = runs[0].read("data/study/samples", np.ndarray)
        test = samples[split_samples(len(samples), held_out_fraction, seed)]
        tables = [compute_held_out_adequacy(run, test, threads) for run in runs]
    comparisons = [
        compare_adequacy(tables[0], table).select(pl.lit(label).alias("other"), pl.all())
        for label, table in zip(labels[1:], tables[1:], strict=True)
    ]
    return tables[0], pl.concat(comparisons) if comparisons else None


def compute_leave_one_out_adequacy(posterior: Posterior) -> pl.DataFrame:
    """A row per response and condition. The best model is chosen once, on all samples."""
    g = np.quantile(posterior.g, G_QUANTILES, axis=0).T
    best = select_best_models(posterior, max_models=1).best
    return build_adequacy_table(posterior.problem, best, g, predict_leave_one_out)


def compute_held_out_adequacy(run: Run, samples: StringArray, threads: int = 1) -> pl.DataFrame:
    """The sampler is run again without the named samples, which are then predicted."""
    problem = run.read("data", Problem)
    test = np.isin(problem.study.samples, samples)
    trained = fit_training_samples(problem, run.spec, ~test, threads)
    study, training_study = problem.study, trained.problem.study
    # The training samples may leave some responses and predictors without variation.
    responses = np.isin(study.responses.names, training_study.responses.names)
    index = build_predictor_index(study, training_study.predictors.names.tolist())
    predictors = np.array([index[name] for name in training_study.predictors.names.tolist()])
    best = select_best_models(trained, max_models=1).best
    sizes = np.zeros(len(responses), int)
    sizes[responses] = best.sizes
    g = np.ones((len(responses), len(G_QUANTILES)))
    g[responses] = np.quantile(trained.g, G_QUANTILES, axis=0).T
    g *= len(test) / (~test).sum()  # the same prior, stated for the Gram matrix of all samples
    models = Models(sizes, predictors[best.members])
    return build_adequacy_table(problem, models, g, partial(predict_held_out, test=test))


@limit_blas_threads()
def build_adequacy_table(
    problem: Problem, models: Models, g: FloatArray, predict: Predict
) -> pl.DataFrame:
    """`models` and the nodes `g` have an entry per response."""
    regressions, labels = Regressions(problem), Labels(problem.study)
    cells, values = [], []
    for k in range(len(models)):
        X = regressions.project_predictors(models[k])
        for condition, column in regressions.build_columns(k).items():
            # The adaptive preset's d = 1 - r would widen the predictions of a run with more
            # conditions, and so lower its adequacy for every response, whatever the models.
            column = replace(column, df=max(column.df, len(column.y) - len(column.basis)))
            empty = predict(column, X[:0], g[k, :1])
            cells.append((k, condition))
            values.append(_score_predictions(predict(column, X, g[k]) if len(X) else empty, empty))
    response, condition = np.array(cells).T
    n_samples, *measures = np.array(values).T
    return pl.DataFrame(
        {
            "response": labels.responses["response"].gather(response),
            "condition": pl.Series(problem.study.conditions.tolist()).gather(condition),
            "n_samples": n_samples.astype(int),
            **dict(zip(MEASURES, measures, strict=True)),
            "predictors": labels.format_model_names(models).gather(response),
            "aliases": labels.format_model_aliases(models).gather(response),
        },
        nan_to_null=True,
    )


def _score_predictions(errors: PredictionErrors, empty: PredictionErrors) -> tuple[float, ...]:
    is_known = np.isfinite(errors.variance)
    if not is_known.any():
        return 0, np.nan, np.nan, np.nan
    squares = errors.error[is_known] ** 2
    return (
        is_known.sum(),
        (squares / errors.variance[is_known]).sum(),
        1 - squares.sum() / (empty.error[is_known] ** 2).sum(),
        (errors.log_density - empty.log_density)[is_known].sum(),
    )


def aggregate_by_condition(adequacy: pl.DataFrame) -> pl.DataFrame:
    return adequacy.group_by("condition", maintain_order=True).agg(
        n_responses=pl.col("adequacy").count(),
        n_samples=pl.col("n_samples").mean(),
        adequacy=pl.col("adequacy").mean(),
        adequacy_sd=pl.col("adequacy").std(),
        predicted_r2=pl.col("predicted_r2").mean(),
        log_score_gain=pl.col("log_score_gain").mean(),
    )


def compare_adequacy(adequacy: pl.DataFrame, other: pl.DataFrame) -> pl.DataFrame:
    """Table 3 of Lewin et al. (2016), over the responses and conditions that both runs have."""
    paired = adequacy.join(other, ["response", "condition"], suffix="_other", maintain_order="left")
    paired = paired.drop_nulls(["adequacy", "adequacy_other"])
    ratio = pl.col("adequacy") / pl.col("adequacy_other")
    return paired.group_by("condition", maintain_order=True).agg(
        n_responses=pl.len(),
        n_samples=pl.col("n_samples").mean(),
        adequacy=pl.col("adequacy").mean(),
        adequacy_sd=pl.col("adequacy").std(),
        other_adequacy=pl.col("adequacy_other").mean(),
        other_adequacy_sd=pl.col("adequacy_other").std(),
        n_smaller=(ratio < 1 - TIE_TOLERANCE).sum(),
        n_larger=(ratio > 1 + TIE_TOLERANCE).sum(),
        predicted_r2=pl.col("predicted_r2").mean(),
        other_predicted_r2=pl.col("predicted_r2_other").mean(),
    )
