"""The table of a run's sample mix-ups, and the warning about them."""

import polars as pl

from hess.study.study import Study
from hess.summaries.formatting import format_count, format_list

SCHEMA = {"sample": str, "condition": str, "best_match": str, "lod": float, "is_swap": bool}


def build_mixup_tables(study: Study) -> dict[str, pl.DataFrame]:
    """Return no table for a run that did not search for mix-ups."""
    if study.mixups is None:
        return {}
    rows = [
        (sample, detected.condition, match or None, lod, is_swap)
        for detected in study.mixups
        for sample, match, lod, is_swap in zip(
            detected.samples.tolist(),
            detected.best_matches.tolist(),
            detected.lod.tolist(),
            detected.flag_swaps(),
            strict=True,
        )
    ]
    return {"mixups": pl.DataFrame(rows, SCHEMA, orient="row")}


def get_mixup_warnings(study: Study) -> list[str]:
    affected = [detected for detected in study.mixups or [] if len(detected.samples)]
    if not affected:
        return []
    count = len({sample for detected in affected for sample in detected.samples.tolist()})
    counts = format_list([f"{len(item.samples):,} in {item.condition}" for item in affected])
    by_condition = f" ({counts})" * (len(study.conditions) > 1)
    return [
        f"Likely mix-ups: the expression of {format_count(count, 'sample')}{by_condition} fits "
        "other genotypes better than its own. The labels were not corrected, which costs power. "
        "Check mixups.tsv, give a copy of it as data.sample_map, and run again."
    ]
