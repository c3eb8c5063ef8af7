"""Warnings about unfinished runs, non-convergence and a binding model-size limit."""

from hess.core.arrays import IntArray, StringArray
from hess.mcmc.samples import Convergence, Samples
from hess.store.run import Run
from hess.summaries.formatting import format_count

MIN_BINDING_FRACTION = 0.01  # of a response's draws


def get_unfinished_warnings(run: Run) -> list[str]:
    if run.finished:
        return []
    return [
        "This run is unfinished, so these results are provisional. "
        "Continue it with `hess run --resume`."
    ]


def get_convergence_warnings(samples: Samples) -> list[str]:
    return _describe_nonconvergence(samples.convergence)


def _describe_nonconvergence(convergence: Convergence) -> list[str]:
    if convergence.converged:
        return []
    return [
        f"This run has not converged: {convergence.reason.rstrip('.')}. MPPIs, and calls "
        "near the threshold, may change with the seed. `hess diagnose` says what to do."
    ]


def _list_first_names(names: list[str]) -> str:
    return ", ".join(names[:5]) + ", ..." * (len(names) > 5)


def get_unresolved_warnings(samples: Samples, responses: StringArray) -> list[str]:
    if not (names := responses[samples.convergence.unresolved_responses].tolist()):
        return []
    return [
        f"The chains disagree on {format_count(len(names), 'response')} "
        f"({_list_first_names(names)}), whose leads and probabilities may change with the seed. "
        "They have converged = false in responses.tsv."
    ]


def find_size_limited_responses(
    sizes: IntArray, responses: StringArray, limit: int, n_predictors: int
) -> list[str]:
    """Return the responses whose model size often equals `limit`; `sizes` is (responses, draws)."""
    if limit >= n_predictors:
        return []
    return responses[(sizes >= limit).mean(axis=1) >= MIN_BINDING_FRACTION].tolist()


def get_size_limit_warnings(limited_responses: list[str], limit: int) -> list[str]:
    if not limited_responses:
        return []
    names = _list_first_names(limited_responses)
    return [
        f"The model-size limit of {limit} bound for "
        f"{format_count(len(limited_responses), 'response')} ({names}), "
        "so their MPPIs may be too low. Run again with a larger prior.max_model_size, if the "
        "number of samples allows."
    ]


def get_run_warnings(run: Run) -> list[str]:
    """Return the unfinished-run and convergence warnings of an MCMC run."""
    convergence = run.read("results/convergence", Convergence | None)
    return get_unfinished_warnings(run) + (
        _describe_nonconvergence(convergence) if convergence else []
    )
