"""Initial values of the chains: given or fixed by the spec, and otherwise dispersed."""

from dataclasses import dataclass

import numpy as np

from hess.core.arrays import FloatArray, IntArray
from hess.core.errors import InputError
from hess.hotspot.priors import Priors
from hess.hotspot.problem import Problem
from hess.spec.hotspot import InitialValuesSpec as StartSpec
from hess.spec.hotspot import ParameterValues


@dataclass(frozen=True)
class InitialValues:
    n_responses: int
    n_predictors: int
    pairs: IntArray
    omega: FloatArray | None = None
    rho: FloatArray | None = None
    g: float | None = None

    def draw_parameters(
        self, priors: Priors, rng: np.random.Generator
    ) -> tuple[dict[str, float], FloatArray, FloatArray]:
        """Draw the initial scalars, omega and rho.

        Rho starts constant, so that every predictor can be selected at first.
        """
        jitter = np.exp(rng.uniform(-1, 1, 3))
        b = priors.omega_b * (jitter[0] if priors.omega_b_log_sd else 1)
        rho_jitter = jitter[1] if priors.rho_shape_log_sd else 1
        g = priors.g_scale / (priors.g_shape + 1)
        if priors.g_shape:
            g = self.g or g * jitter[2]
        omega, rho = self.omega, self.rho
        if omega is None:
            omega = rng.beta(priors.omega_a, b, self.n_responses).clip(1e-30, 0.5)
            if rho is not None:
                omega = np.minimum(omega, 0.5 / rho.max())
        if rho is None:
            initial_rho = min(priors.rho_shape / priors.rho_rate, 0.5 / omega.max())
            rho = np.full(self.n_predictors, initial_rho)
        scalars = {
            "rho_shape": priors.rho_shape * rho_jitter,
            "rho_rate": priors.rho_rate * rho_jitter,
        }
        return {"g": g, "omega_b": b, **scalars}, omega, rho


def resolve_initial_values(
    problem: Problem, fixed: ParameterValues, start_spec: StartSpec
) -> InitialValues:
    def get_setting(name: str) -> tuple[str, object]:
        if getattr(fixed, name) is not None:
            return f"prior.fixed.{name}", getattr(fixed, name)
        return f"sampler.start.{name}", getattr(start_spec, name)

    q, p = len(problem.study.responses), len(problem.study.predictors)
    omega, rho = _expand_vector(*get_setting("omega"), q), _expand_vector(*get_setting("rho"), p)
    key, _ = get_setting("gamma")
    pairs = _encode_pairs(
        key, (start_spec.gamma if fixed.gamma is None else fixed.gamma) or {}, problem
    )
    if omega is not None and rho is not None and omega.max() * rho.max() >= 1:
        raise InputError(
            f"The given omega and rho have a product of {omega.max() * rho.max():g}. "
            "It is a probability of inclusion, and must be below 1."
        )
    if rho is not None and not (rho.any() and rho[pairs % p].all()):
        raise InputError(f"{get_setting('rho')[0]} is 0 everywhere, or for a selected predictor.")
    return InitialValues(q, p, pairs, omega, rho, start_spec.g)


def _expand_vector(key: str, values: object, length: int) -> FloatArray | None:
    if isinstance(values, list) and len(values) != length:
        raise InputError(f"{key} has {len(values)} values, but the analysis needs {length}.")
    return None if values is None else np.full(length, values, dtype=float)


def _encode_pairs(key: str, gamma: dict[str, list[str]], problem: Problem) -> IntArray:
    study, pairs = problem.study, []
    if not gamma:
        return np.zeros(0, np.int64)
    responses = {name: k for k, name in enumerate(study.responses.names)}
    predictors = dict(zip(study.aliases.names, study.alias_of, strict=True))
    predictors |= {name: j for j, name in enumerate(study.predictors.names)}
    for response, names in gamma.items():
        unknown = [name for name in names if name not in predictors]
        if response not in responses or unknown:
            raise InputError(f"{key}: {(*unknown, response)[0]} is not in the analysis.")
        members = sorted({int(predictors[name]) for name in names})
        columns = problem.design.project_out_basis(study.X[members])
        if members and min(np.linalg.matrix_rank(columns), problem.priors.max_model_size) < len(
            members
        ):
            raise InputError(
                f"{key}: the predictors of {response} are collinear, or more than "
                f"prior.max_model_size ({problem.priors.max_model_size})."
            )
        pairs += [responses[response] * len(study.predictors) + j for j in members]
    return np.array(sorted(pairs), np.int64)
