"""Translate the original program's flags and files into a run spec."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hess.classic.flags import ClassicFlags
from hess.classic.parameters import Parameters
from hess.core.arrays import StringArray
from hess.core.errors import InputError
from hess.hotspot.preprocessing import prepare_design
from hess.hotspot.priors import compute_beta_parameters
from hess.readers.matrix import find_indices
from hess.readers.text.dimensioned import read_numbers
from hess.spec.data import Data
from hess.spec.hotspot import ModelSize, Prior
from hess.study.assemble import assemble_study
from hess.study.matching import match_study
from hess.study.processing_log import SilentProcessingLog


@dataclass(frozen=True)
class ColumnNames:
    """Names of all predictors and responses in the input files, dropped ones included."""

    predictors: StringArray
    responses: StringArray


def translate_flags(
    flags: ClassicFlags, parameters: Parameters
) -> tuple[dict[str, Any], ColumnNames]:
    data = _drop_none(
        predictors=str(flags.x.absolute()),
        responses=str(flags.y.absolute()),
        keep_redundant=True,
        leading_covariates=flags.nconf or None,
        shuffle=flags.seed if flags.shuffle else None,
    )
    unfiltered_study = match_study(Data(**data), SilentProcessingLog())
    columns = ColumnNames(unfiltered_study.predictors.names, unfiltered_study.responses.names)
    n, p, q = (
        len(unfiltered_study.samples),
        len(columns.predictors) - flags.nconf,
        len(columns.responses),
    )
    if p < 1:
        raise InputError(f"-nconf {flags.nconf} leaves none of the predictors of {flags.x}.")
    if flags.model == "ESS" and q > 1:
        raise InputError(f"-model ESS takes one response, but {flags.y} has {q}. Use -model HESS.")

    start = _read_parameter_values(
        flags, data, columns, flags.init, flags.init_omega_k, flags.init_rho_j
    )
    fixed = _read_parameter_values(
        flags, data, columns, flags.gam_set, flags.omega_k_set, flags.rho_j_set
    )
    if flags.model == "ESS":
        fixed["rho"] = 1.0
    max_model_size = parameters.e_p_gam + parameters.max_p_gam_factor * parameters.sd_p_gam
    responses_per_g = 1 if flags.multiple_g else q
    g = {
        "shape": flags.pr_g_a or 1.5 * responses_per_g - 1,
        "scale": flags.pr_g_b or n * responses_per_g / 2,
    }
    prior = _drop_none(
        preset="paper",
        omega=_build_omega_prior(flags, parameters, p),
        rho={"shape": flags.c_rh_j, "rate": 1 / flags.d_rh_j},
        g=flags.g_set or g,
        g_per_response=flags.multiple_g or None,
        residual={"entry_p": parameters.n_p_value_enter, "removal_p": parameters.n_p_value_remove},
        max_model_size=max(min(int(max_model_size), n - flags.nconf), 1),
        fixed=fixed or None,
    )
    sampler = _drop_none(
        sweeps=flags.nsweep,
        burn_in=flags.burn_in,
        chains=1,
        temperatures=1 if flags.isot else round(parameters.nb_chains),
        seed=flags.seed,
        history=flags.model == "HESS" or flags.history or None,
        start=start | _drop_none(g=None if flags.g_set else flags.g_init) or None,
    )
    output = str(flags.get_output_path("run").absolute())
    return {"data": data, "prior": prior, "sampler": sampler, "output": output}, columns


def _drop_none(**entries: Any) -> dict[str, Any]:
    return {key: value for key, value in entries.items() if value is not None}


def _build_omega_prior(flags: ClassicFlags, parameters: Parameters, p: int) -> dict[str, float]:
    """The original counts confounders as selected predictors, so each adds 1 to the shape `a`."""
    if flags.a_om_k and flags.b_om_k:
        return {"a": flags.a_om_k + flags.nconf, "b": flags.b_om_k}
    mean, sd, p = parameters.e_p_gam + flags.nconf, parameters.sd_p_gam, p + flags.nconf
    # As in the original, raise sd until the variance exceeds the binomial variance.
    while sd**2 <= min(mean, p) * (1 - mean / p):
        sd += 1
    if not (flags.nconf < mean < p and sd**2 < mean * (p - mean)):
        raise InputError(
            f"No Beta prior has E_P_GAM {parameters.e_p_gam:g} and SD_P_GAM {sd:g}"
            f" with {p} predictors. Change them, or give -a_om_k and -b_om_k."
        )
    a, b = compute_beta_parameters(ModelSize(mean=mean, variance=sd**2), p)
    return {"a": (flags.a_om_k or a) + flags.nconf, "b": flags.b_om_k or b}


def _read_parameter_values(
    flags: ClassicFlags,
    data: dict[str, Any],
    columns: ColumnNames,
    gamma_path: Path | None,
    omega_path: Path | None,
    rho_path: Path | None,
) -> dict[str, Any]:
    """Read start or fixed values, keeping those of the analysed predictors and responses."""
    if not (gamma_path or omega_path or rho_path):
        return {}
    study, _ = prepare_design(
        assemble_study(Data(**data), SilentProcessingLog()), Prior(preset="paper")
    )
    values: dict[str, Any] = {}
    if gamma_path:
        analysed = set(study.predictors.names.tolist())
        values["gamma"] = {
            response: [name for name in model if name in analysed]
            for response, model in _read_models(gamma_path, flags, columns).items()
            if response in study.responses.names
        }
    for key, path, analysed_features, all_names, noun in (
        ("omega", omega_path, study.responses, columns.responses, "responses"),
        ("rho", rho_path, study.predictors, columns.predictors, "predictors"),
    ):
        if path:
            numbers = read_numbers(path)
            if len(numbers) != len(all_names):
                raise InputError(f"{path} has {len(numbers)} numbers, for {len(all_names)} {noun}.")
            values[key] = numbers[find_indices(analysed_features.names, all_names)].tolist()
    return values


def _read_models(path: Path, flags: ClassicFlags, columns: ColumnNames) -> dict[str, list[str]]:
    """Read 0-based column indices of X: one line per response, or for ESS a count, then indices."""
    lines = [line.split() for line in path.read_text("utf-8-sig", "replace").splitlines()]
    p, q = len(columns.predictors), len(columns.responses)
    if flags.model == "ESS":
        tokens = [token for line in lines for token in line]
        if tokens[:1] != [str(len(tokens) - 1)]:
            raise InputError(f"{path} must start with the number of predictors that it lists.")
        lines = [tokens[1:]]
    if len(lines) < q or any(lines[q:]):
        raise InputError(f"{path} has {len(lines)} lines, for {q} responses.")
    for line_number, line in enumerate(lines, 1):
        for token in line:
            if not token.isdecimal() or int(token) >= p:
                raise InputError(
                    f"{path}, line {line_number}: {token!r} is not a column of X,"
                    f" from 0 to {p - 1}."
                )
    return {
        response: columns.predictors[sorted({int(token) for token in line})].tolist()
        for response, line in zip(columns.responses.tolist(), lines, strict=False)
    }
