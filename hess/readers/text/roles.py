"""The column names that other programs give to IDs and positions, and the units of positions."""

from pathlib import Path

import numpy as np

from hess.core.arrays import FloatArray
from hess.core.errors import InputError
from hess.core.features import Features
from hess.readers.limits import build_name_array
from hess.readers.text.cells import is_missing, normalize_label

ID_ALIASES = (
    *("snp", "snp_id", "rsid", "marker", "marker_id", "variant", "variant_id", "predictor"),
    *("phenotype_id", "feature_id", "molecular_trait_id", "gene_id", "probe", "probe_id"),
    *("ensembl_gene_id", "gene_stable_id", "transcript_id", "gene", "response", "name"),
)
SYMBOL_ALIASES = ("gene_symbol", "gene_name", "external_gene_name", "hgnc_symbol", "name")
CHROM_ALIASES = (
    *("chr", "chromosome", "chromosome_name", "chromosome_scaffold_name"),
    *("seqname", "seqnames", "contig"),
)
MEGABASE_ALIASES = ("mb", "mbp", "pos_mb", "position_mb", "pos_mbp")
POS_ALIASES = (
    *("position", "bp", "pos_bp", "position_bp", "phenotype_pos", "start", "left", "s1", "tss"),
    *("start_position", "chromStart", "gene_start", "gene_start_bp", *MEGABASE_ALIASES),
)
END_ALIASES = ("right", "stop", "s2", "end_position", "chromEnd", "gene_end", "gene_end_bp")
CM_ALIASES = ("pos_cm", "position_cm", "genetic_position")


def convert_positions(
    coordinates: dict[str, FloatArray], pos_label: str, unit: str | None, path: Path
) -> dict[str, FloatArray]:
    """Return `pos` and `end` in bp, or `pos` as `cm`. `unit` defaults to that of the label."""
    if unit is None and normalize_label(pos_label) in map(normalize_label, MEGABASE_ALIASES):
        unit = "Mb"
    if unit is None and np.any(coordinates["pos"] % 1 > 0):
        raise InputError(
            f"{path}: column {pos_label} has fractions, so it is not in base pairs. Give its unit:"
            " {path: ..., position_unit: Mb} or cM."
        )
    if unit == "cM":
        return {"cm": coordinates["pos"]}
    converted = dict(coordinates)
    for role in coordinates.keys() - {"cm"}:
        values = np.round(coordinates[role] * 1e6) if unit == "Mb" else coordinates[role]
        converted[role] = np.where(values < 0, np.nan, values)  # -9 and the like mean unknown
    if normalize_label(pos_label) == "phenotypepos":  # of an exon or a TSS, not the gene's start
        converted.pop("end", None)
    return converted


def build_features(
    path: Path,
    names: list[str],
    chrom: list[str],
    symbols: list[str],
    coordinates: dict[str, FloatArray],
) -> Features:
    def build_text_array(cells: list[str]) -> np.ndarray:
        missing_tokens = set(filter(is_missing, set(cells)))
        return build_name_array(["" if cell in missing_tokens else cell for cell in cells], path)

    return Features.from_names(
        build_name_array(names, path),
        chrom=build_text_array(chrom),
        symbol=build_text_array([] if symbols == names else symbols),
        **coordinates,
    )
