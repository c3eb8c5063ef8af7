"""The files of a simulated study."""

from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import yaml

from hess.core.arrays import FloatArray, StringArray
from hess.core.features import Features

MAX_TEXT_MATRIX_CELLS = 500_000
BYTES_PER_NAME = 400  # of memory, with its position and its copies in the writers


def generate_names(prefix: str, count: int) -> StringArray:
    """Return names such as `gene007`, zero-padded so that they sort in numerical order."""
    width = len(str(count))
    return np.array([f"{prefix}{index:0{width}d}" for index in range(1, count + 1)], dtype=str)


def generate_symbols(count: int) -> StringArray:
    """Return distinct made-up gene symbols, such as `Bok1`."""
    stems = ["".join(letters) for letters in product("BDFGKLMNPRSTVZ", "aeiou", "klmnrx")]
    stems = np.random.default_rng(0).permutation(stems).tolist()
    return np.array([f"{stems[k % len(stems)]}{k // len(stems) + 1}" for k in range(count)])


def write_table(path: Path, columns: dict[str, Any]) -> None:
    pl.DataFrame(columns).write_csv(path, separator="\t")


def write_matrix(path: Path, samples: StringArray, names: StringArray, values: FloatArray) -> None:
    """Write (variables, samples) values with a row per sample, leaving out wholly missing ones."""
    present = ~np.isnan(values).all(axis=0)
    values = values[:, present]
    is_integer = np.array_equal(values, np.rint(values))
    cells = values.astype(int) if is_integer else values
    table = pl.from_numpy(cells.T, names.tolist(), orient="row")
    table.insert_column(0, pl.Series("sample", samples[present]))
    table.write_csv(path, separator="\t", float_precision=5)


def write_map(path: Path, features: Features) -> None:
    mapped = features.select_features(~np.isnan(features.pos))
    columns = {"id": mapped.names, "chrom": mapped.chrom, "pos": mapped.pos.astype(int)}
    if (mapped.symbol != "").any():
        columns["name"] = mapped.symbol
    write_table(path, columns if np.isnan(mapped.cm).all() else columns | {"cM": mapped.cm})


def write_genotypes(
    output_directory: Path, samples: StringArray, predictors: Features, X: FloatArray
) -> dict[str, str]:
    """Write text, or PLINK files for many allele counts; return their keys of the run spec."""
    has_positions = not np.isnan(predictors.pos).any()
    if X.size > MAX_TEXT_MATRIX_CELLS and has_positions and ((X == 0) | (X == 1) | (X == 2)).all():
        from bed_reader import to_bed

        properties: dict[str, Any] = {
            "iid": samples,
            "sid": predictors.names,
            "chromosome": predictors.chrom,
            "bp_position": predictors.pos.astype(int),
            "cm_position": np.nan_to_num(predictors.cm),
            "allele_1": np.where(predictors.counted_allele == "", "A", predictors.counted_allele),
            "allele_2": np.where(predictors.other_allele == "", "G", predictors.other_allele),
        }
        to_bed(output_directory / "genotypes.bed", X.astype(np.int8).T, properties, num_threads=1)
        return {"predictors": "genotypes.bed"}
    write_matrix(output_directory / "genotypes.tsv", samples, predictors.names, X)
    if np.isnan(predictors.pos).all():
        return {"predictors": "genotypes.tsv"}
    write_map(output_directory / "markers.tsv", predictors)
    return {"predictors": "genotypes.tsv", "predictor_map": "markers.tsv"}


def write_config(output_directory: Path, spec: dict[str, Any], comment: str) -> None:
    text = yaml.safe_dump(spec, sort_keys=False)
    (output_directory / "config.yaml").write_text(f"# {comment}\n{text}", encoding="utf-8")
