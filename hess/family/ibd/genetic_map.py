"""Select and order the markers at which IBD is computed."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from hess.core.arrays import BoolArray, FloatArray, IntArray
from hess.core.features import Features
from hess.family.ibd.map_validation import require_plausible_bp, require_plausible_cm
from hess.readers.chromosomes import PLINK_CODES, normalize_chromosome
from hess.stats.linear import normalize_rows
from hess.study.chromosome_codes import list_sex_chromosome_codes
from hess.study.genome import sort_chromosomes
from hess.study.processing_log import ProcessingLog

NON_AUTOSOMES = ("X", "Y", "MT", "Z", "W")
LD_WINDOW_CM = 5
MIN_GAP_CM = 0.01
MAX_LOCI = 1500  # per chromosome: more add memory but no information on IBD in sibs


def split_by_chromosome(loci: Features) -> list[slice]:
    """Return one slice per chromosome of `loci` (in map order), and one per unmapped locus."""
    starts = np.flatnonzero((loci.chrom[1:] != loci.chrom[:-1]) | (loci.chrom[1:] == "")) + 1
    edges = [0, *starts.tolist(), len(loci)] if len(loci) else []
    return [slice(start, stop) for start, stop in pairwise(edges)]


def order_loci(
    markers: Features, skip: list[str] | None, processing_log: ProcessingLog
) -> tuple[IntArray, Features]:
    """The autosomal markers in map order: their indices, and themselves with `cm` filled in."""
    has_cm = (markers.chrom != "") & ~np.isnan(markers.cm)
    has_bp = (markers.chrom != "") & ~np.isnan(markers.pos)
    if not (has_cm | has_bp).any():
        processing_log.add_entry(
            "There is no map, so each marker's IBD is from that marker alone and says little about "
            "linkage. Give data.predictor_map",
            warning=True,
        )
        count = len(markers)
        return np.arange(count), replace(markers, chrom=np.full(count, ""), cm=np.zeros(count))
    if markers.cm[has_cm].any():  # PLINK writes 0 for unknown
        require_plausible_cm(markers.select_features(has_cm))
    else:
        require_plausible_bp(markers.select_features(has_bp))
        processing_log.add_entry("The map has no cM, so IBD assumes 1 cM per Mb", warning=True)
        markers, has_cm = replace(markers, cm=markers.pos / 1e6), has_bp
    skipped = np.isin(markers.chrom, _list_skipped_chromosomes(markers, skip))
    processing_log.add_counted_entry(
        f"Left chromosome {', '.join(sort_chromosomes(markers.chrom[skipped]))} out of IBD and "
        "linkage, which assume autosomes; association still tests its {n} marker{s}",
        markers.names[skipped],
    )
    processing_log.add_counted_entry(
        "Left {n} unmapped marker{s} out of IBD", markers.names[~has_cm & ~skipped]
    )
    rank = {name: position for position, name in enumerate(sort_chromosomes(markers.chrom))}
    order = np.lexsort((markers.cm, np.array([rank[name] for name in markers.chrom.tolist()])))
    order = order[(has_cm & ~skipped)[order]]
    return order, markers.select_features(order)


def _list_skipped_chromosomes(markers: Features, requested: list[str] | None) -> list[str]:
    present = set(markers.chrom.tolist())
    if requested is not None:
        names = map(normalize_chromosome, requested)
        is_translated = present.isdisjoint(PLINK_CODES)
        return [PLINK_CODES.get(name, name) if is_translated else name for name in names]
    if "II" in present:  # Roman numerals, where X is the tenth
        return ["MT"] if present & {"IX", "XI"} else ["MT", "X"]
    return [*NON_AUTOSOMES, *list_sex_chromosome_codes(markers)]


def prune_loci(loci: Features, X: FloatArray, max_r2: float) -> BoolArray:
    """Return the loci kept by greedy spacing and LD pruning; unmodelled LD inflates IBD."""
    normalized = normalize_rows(X - X.mean(axis=1, keepdims=True))
    keep = np.zeros(len(loci), bool)
    for segment in split_by_chromosome(loci):
        min_gap = max(np.ptp(loci.cm[segment]) / MAX_LOCI, MIN_GAP_CM)
        window_markers: list[int] = []
        for m in range(segment.start, segment.stop):
            if window_markers and loci.cm[m] - loci.cm[window_markers[-1]] < min_gap:
                continue
            window_markers = [k for k in window_markers if loci.cm[m] - loci.cm[k] <= LD_WINDOW_CM]
            if (
                max_r2 == 1
                or not ((normalized[window_markers] @ normalized[m]) ** 2 > max_r2).any()
            ):
                keep[m] = True
                window_markers.append(m)
    return keep
