"""Describe the data that a run would analyse, without fitting."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from hess.core.registry import load_model
from hess.runtime.resources import format_bytes, get_core_limit, get_memory_limit, require_memory
from hess.spec.sampler import RunSpec
from hess.study.mixups import MixUps
from hess.study.study import Study


def check_spec(spec: RunSpec, *, threads: int | None = None, mixups: bool = True) -> str:
    """Return a plain-text report. Dropped and imputed values are logged, as in a run."""
    model, threads = load_model(spec.model), threads or get_core_limit()
    with threadpool_limits(1, "blas"):
        data = model.prepare_data(spec, threads)
        required_bytes = model.estimate_memory(data, spec, threads)
        require_memory(required_bytes)
        study = getattr(data, "study", None)
        lines = list(_describe_cohorts(data) if study is None else _describe_study(study))
        required, available = format_bytes(required_bytes), format_bytes(get_memory_limit())
        lines.append(f"Memory      about {required}, of {available} available")
    if mixups and study is not None:
        lines += [line for detected in study.mixups for line in _describe_mixups(detected)]
    return "\n".join(lines)


def _describe_study(study: Study) -> Iterator[str]:
    observed = ~np.isnan(study.Y)
    yield f"Samples     {len(study.samples):,}"
    for title, features, extra in (
        ("Predictors", study.predictors, f"; aliases: {len(study.aliases):,}"),
        ("Responses", study.responses, ""),
    ):
        yield f"{title:<12}{len(features):,} (placed: {(features.chrom != '').sum():,}{extra})"
    yield f"Covariates  {len(study.covariates.names):,} shared"
    for c, condition in enumerate(study.conditions):
        yield (
            f"Condition   {condition} (samples: {observed[:, c].any(axis=0).sum():,};"
            f" responses: {observed[:, c].any(axis=1).sum():,};"
            f" covariates of its own: {len(study.condition_covariates[c].names)})"
        )


def _describe_cohorts(studies: Any) -> Iterator[str]:
    yield f"Predictors  {len(studies.predictors):,} (groups: {len(set(studies.groups)):,})"
    for cohort in studies.cohorts:
        yield (
            f"Study       {cohort.name} (cases: {cohort.is_case.sum():,};"
            f" controls: {(~cohort.is_case).sum():,}; covariates: {len(cohort.covariates.names)})"
        )


def _describe_mixups(mixups: MixUps) -> Iterator[str]:
    title = f"Mix-ups     {mixups.condition}"
    if not mixups.eqtl_count:
        yield f"{title}: too few strong eQTL to judge by"
        return
    count = len(mixups.samples)
    yield f"{title}: {count or 'none'} found, judged by {mixups.eqtl_count} strong eQTL"
    for sample, match, lod, is_swap in zip(
        mixups.samples, mixups.best_matches, mixups.lod, mixups.flag_swaps(), strict=True
    ):
        strength = f"LOD {lod:.0f}{', swapped' * is_swap}"
        donor = match or "no genotyped sample"
        yield f"  the expression of {sample} fits the genotypes of {donor} ({strength})"
    if count:
        yield "  Correct these labels with data.sample_map, or list them in data.exclude_samples."
