"""Reject a map with implausible units or marker order, which would silently bias IBD."""

import numpy as np

from hess.core.errors import InputError
from hess.core.features import Features

MAX_CHROMOSOME_CM = 1000
CM_PER_MB = (0.03, 2000)  # wheat has about 0.2, yeast 350, and a human map in Morgans 0.012
MIN_MARKERS_TO_CHECK, MIN_MB_TO_CHECK = 20, 10
MIN_EXTENT_BP, MIN_EXTENT_CM = 5000, 5
MAX_INVERSION_FRACTION = 0.25
UNITS_HINT = "Name the map's unit: predictor_map: {path: ..., position_unit: bp, Mb or cM}."


def _build_map_error(reason: str, hint: str = UNITS_HINT) -> InputError:
    return InputError(f"The predictors' map is implausible: {reason}. {hint}")


def require_plausible_bp(markers: Features) -> None:
    if not len(markers):
        raise _build_map_error(
            "every position is 0 cM", "Give the positions in data.predictor_map."
        )
    if len(markers) >= MIN_MARKERS_TO_CHECK and markers.pos.max() < MIN_EXTENT_BP:
        raise _build_map_error(
            f"all {len(markers):,} markers lie in the first {markers.pos.max():g} bp"
        )
    if markers.pos.max() > MAX_CHROMOSOME_CM * 1e7:
        raise _build_map_error(f"a marker is at {markers.pos.max():g} bp")


def require_plausible_cm(markers: Features) -> None:
    total_cm = total_mb = interval_count = inversions = 0.0
    for name in np.unique(markers.chrom):
        on_chromosome = markers.select_features(markers.chrom == name)
        if np.ptp(on_chromosome.cm) > MAX_CHROMOSOME_CM:
            raise _build_map_error(f"chromosome {name} is {np.ptp(on_chromosome.cm):,.0f} cM long")
        with_bp = on_chromosome.select_features(~np.isnan(on_chromosome.pos))
        if len(with_bp):
            total_cm += float(np.ptp(with_bp.cm))
            total_mb += float(np.ptp(with_bp.pos)) / 1e6
            cm_increments = np.diff(with_bp.cm[np.lexsort((with_bp.cm, with_bp.pos))])
            interval_count += len(cm_increments)
            inversions += min((cm_increments < 0).sum(), (cm_increments > 0).sum())
    low, high = CM_PER_MB
    if total_mb > MIN_MB_TO_CHECK and not low <= total_cm / total_mb <= high:
        hint = "The cM column must be in centimorgans, not Morgans."
        raise _build_map_error(f"{total_mb:,.0f} Mb span {total_cm:.3g} cM", hint)
    if (
        interval_count >= MIN_MARKERS_TO_CHECK
        and inversions > MAX_INVERSION_FRACTION * interval_count
    ):
        raise _build_map_error(
            "cM and bp put the markers in different orders", "Check both columns."
        )
    if not total_mb and len(markers) >= MIN_MARKERS_TO_CHECK and markers.cm.max() < MIN_EXTENT_CM:
        hint = "If these are Morgans, multiply by 100; if not, add the positions in bp."
        raise _build_map_error(
            f"all {len(markers):,} markers lie in the first {markers.cm.max():g} cM", hint
        )
