"""R/qtl2's control file, or a zip archive with one: genotypes, phenotypes and covariates."""

import json
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from hess.core.arrays import IntArray, StringArray
from hess.core.errors import InputError
from hess.core.features import Features
from hess.readers import limits
from hess.readers.concatenate import concatenate_matrices
from hess.readers.crosses.founders import make_multi_parent_error
from hess.readers.crosses.x_chromosome import recode_x_chromosome
from hess.readers.matrix import Matrix
from hess.readers.names import match_names
from hess.readers.text.delimited import read_cells, read_delimited, read_tokens
from hess.readers.text.dialect import TableDialect, open_table
from hess.readers.text.files import open_decompressed
from hess.readers.text.letters import Codes, apply_codes
from hess.readers.text.roles import build_features
from hess.readers.text.table import read_table
from hess.readers.variants import FEMALE, MALE, UNKNOWN_SEX
from hess.spec.data import Source
from hess.spec.document import read_yaml

CONTROL_SUFFIXES = (".yaml", ".yml", ".json")
QTL2_SUFFIXES = (*CONTROL_SUFFIXES, ".zip")
FILE_KEYS = ("geno", "gmap", "pmap", "pheno", "covar")
DEFAULT_GENOTYPES = {"A": "1", "H": "2", "B": "3", "D": "4", "C": "5"}
INTERCROSS_COUNTS, INBRED_COUNTS = {"1": 0, "2": 1, "3": 2}, {"1": 0, "2": 2}
# The count of the second parent's allele for R/qtl2's genotype numbers; others are uninformative.
COUNTS_BY_CROSS_TYPE = {
    **dict.fromkeys(("f2", "ail", "bc"), INTERCROSS_COUNTS),
    **dict.fromkeys(("riself", "risib", "dh", "haploid"), INBRED_COUNTS),
}
SEX_BY_INITIAL = {"f": FEMALE, "0": FEMALE, "m": MALE, "1": MALE}
MAX_MEGABASES = 10_000  # a larger position is in bp, although the format asks for Mb


@dataclass(frozen=True)
class Control:
    path: Path
    settings: dict[str, Any]

    def get_names(self, key: str) -> list[str]:
        value = self.settings.get(key)
        names = value if isinstance(value, list) else [] if value is None else [value]
        if not all(isinstance(name, str) for name in names):
            raise InputError(f"{self.path}: {key} must be a name or a list of names.")
        return names

    def get_mapping(self, key: str) -> dict[str, str]:
        mapping = self.settings.get(key) or {}
        if not isinstance(mapping, dict) or not all(isinstance(v, str) for v in mapping.values()):
            raise InputError(f"{self.path}: {key} must map names to values.")
        return mapping

    def list_files(self, key: str) -> list[Path]:
        return [self.path.parent / name for name in self.get_names(key)]

    def open_tables(self, key: str) -> list[TableDialect]:
        if not (paths := self.list_files(key)):
            raise InputError(f"{self.path} names no {key} file.")
        return [open_table(path, has_header=True) for path in paths]

    def orient_matrix(self, key: str, matrix: Matrix) -> Matrix:
        is_transposed = str(self.settings.get(f"{key}_transposed")).lower() in ("true", "yes")
        return replace(matrix.transpose() if is_transposed else matrix, oriented=True)


def _find_archived_control(archive: Path) -> Path:
    try:
        with zipfile.ZipFile(archive) as file:
            names = [name for name in file.namelist() if not name.startswith("__MACOSX/")]
    except zipfile.BadZipFile:
        raise InputError(f"{archive}: the zip archive is truncated or damaged.") from None
    controls = [name for name in names if name.lower().endswith((".yaml", ".yml"))]
    controls = controls or [name for name in names if name.lower().endswith(".json")]
    if len(controls) != 1:
        raise InputError(
            f"{archive} has {len(controls)} .yaml or .json files, and an R/qtl2 archive has one."
            " Unpack any other archive."
        )
    return archive / controls[0].lstrip("/")


def read_control(path: Path) -> Control:
    if path.suffix.lower() == ".zip":
        path = _find_archived_control(path)
    with open_decompressed(path) as stream:
        content = stream.read(limits.MAX_CONTROL_FILE_BYTES + 1)
        if len(content) > limits.MAX_CONTROL_FILE_BYTES:
            raise InputError(
                f"{path} is larger than {limits.MAX_CONTROL_FILE_BYTES:,} bytes, the limit for an"
                " R/qtl2 control file."
            )
        text = content.decode("utf-8-sig")
    if path.suffix.lower() != ".json":
        settings = read_yaml(text, str(path))
    else:
        try:
            settings = json.loads(text, parse_int=str, parse_float=str)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path} is not valid JSON ({error}).") from None
    if not isinstance(settings, dict) or not isinstance(settings.get("crosstype"), str):
        raise InputError(f"{path} has no crosstype, so it is not an R/qtl2 control file.")
    return Control(path, settings)


def list_control_files(path: Path) -> list[Path]:
    control = read_control(path)
    sex_file = control.get_mapping("sex").get("file")
    files = [file for key in FILE_KEYS for file in control.list_files(key)]
    return [*files, path.parent / sex_file] if sex_file else files


def read_qtl2_genotypes(path: Path, codes: Codes | None) -> Matrix:
    """Count the second parent's allele."""
    control = read_control(path)
    cross_type = control.settings["crosstype"]
    if cross_type.lower() not in COUNTS_BY_CROSS_TYPE:
        raise make_multi_parent_error(
            control.path,
            f"crosstype {cross_type[:40]} is not one with two parents"
            f" ({', '.join(COUNTS_BY_CROSS_TYPE)})",
        )
    if codes is None:
        counts = COUNTS_BY_CROSS_TYPE[cross_type.lower()]
        numbers = control.get_mapping("genotypes") or DEFAULT_GENOTYPES
        codes = {code: counts.get(number) for code, number in numbers.items()}
        codes |= dict.fromkeys(control.get_names("na.strings"))
    parts = []
    for dialect in control.open_tables("geno"):
        matrix, tokens = read_tokens(dialect, "1")
        matrix = apply_codes(matrix, tokens, codes, unknown_is_missing=True)
        parts.append(control.orient_matrix("geno", matrix))
    matrix = concatenate_matrices(parts)
    features = _locate_markers(control, matrix.features.names)
    matrix = replace(matrix, features=features, sex=_read_sex(control, matrix.samples))
    recode_x_chromosome(matrix)
    return matrix


def read_qtl2_phenotypes(path: Path) -> Matrix:
    control = read_control(path)
    matrices = [read_delimited(dialect, "1") for dialect in control.open_tables("pheno")]
    return concatenate_matrices([control.orient_matrix("pheno", matrix) for matrix in matrices])


def read_qtl2_covariates(path: Path) -> Matrix:
    return _read_covariates(read_control(path))


def _read_covariates(control: Control) -> Matrix:
    first, *others = (
        control.orient_matrix("covar", read_cells(dialect, "1"))
        for dialect in control.open_tables("covar")
    )
    return replace(
        first,
        values=np.vstack(
            [first.values, *(part.get_sample_values(first.samples) for part in others)]
        ),
        features=Features.concatenate([part.features for part in (first, *others)]),
    )


def _read_marker_map(path: Path) -> Features:
    """The columns are the marker, its chromosome and its position, whatever their labels."""
    source = Source(path=path, columns={"id": "1", "chrom": "2", "pos": "3"})
    dialect = open_table(path, has_header=True)
    table = read_table(source, {"id": (), "chrom": (), "pos": ()}, dialect=dialect)
    cells = table.columns
    return build_features(
        path, cells["id"], cells["chrom"], [], {"pos": table.parse_numbers("pos")}
    )


def _locate_markers(control: Control, names: StringArray) -> Features:
    annotations: dict[str, Any] = {"chrom": np.full(len(names), "")}
    for key, role in (("pmap", "pos"), ("gmap", "cm")):
        if paths := control.list_files(key):
            markers = Features.concatenate(list(map(_read_marker_map, paths)))
            index = match_names(names, markers.names)
            positions = np.where(index >= 0, markers.pos[index], np.nan)
            if role == "pos":
                scale = 1 if (positions > MAX_MEGABASES).any() else 1e6
                positions = np.round(np.where(positions < 0, np.nan, positions) * scale)
            annotations[role] = positions
            annotations["chrom"] = np.where(index >= 0, markers.chrom[index], annotations["chrom"])
    is_x = np.isin(annotations["chrom"], control.get_names("x_chr")[:1])
    annotations["chrom"] = np.where(is_x, "X", annotations["chrom"])
    other, counted = (
        [*control.get_names("alleles"), "", ""][:2] if "alleles" in control.settings else "AB"
    )
    limits.require_short_names([other, counted], control.path)
    return Features.from_names(
        names,
        counted_allele=np.full(len(names), counted),
        other_allele=np.full(len(names), other),
        **annotations,
    )


def _read_sex(control: Control, samples: StringArray) -> IntArray | None:
    settings = control.get_mapping("sex")
    if "covar" in settings:
        table = _read_covariates(control)
        table = table.take_features(
            match_names(table.features.names, np.array([settings["covar"]])) >= 0
        )
        if not len(table.features):
            raise InputError(f"{table.path} lacks the sex column {settings['covar']!r}.")
    elif "file" in settings:
        table = read_cells(open_table(control.path.parent / settings["file"], has_header=True), "1")
    else:
        return None
    cells = table.get_sample_values(samples)[0].tolist()
    sex = [SEX_BY_INITIAL.get(settings.get(cell, cell)[:1].lower(), UNKNOWN_SEX) for cell in cells]
    return np.array(sex, dtype=np.int8)
