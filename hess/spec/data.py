"""The `data` section: which files to read, and how."""

import re
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    NonNegativeInt,
    PositiveInt,
    Tag,
    model_validator,
)

from hess.spec.base import Section, SpecPath

DEFAULT_MAX_MISSING = 0.2
REGION = re.compile(r"([^:\s]+)(?::(\d[\d,]*)-(\d[\d,]*))?")


def _wrap_in_list(raw: Any) -> Any:
    return [raw] if isinstance(raw, str) else raw


def _validate_region(text: str) -> str:
    if not REGION.fullmatch(text):
        raise ValueError(f"{text!r} is not a region such as chr2 or chr2:1000000-2000000")
    return text


NameList = Annotated[list[str], BeforeValidator(_wrap_in_list), Field(min_length=1)]
NamesOrFile = list[str] | SpecPath
Regions = Annotated[
    list[Annotated[str, AfterValidator(_validate_region)]], BeforeValidator(_wrap_in_list)
]


class Source(Section):
    """A file, given as a path or as a mapping with reading options."""

    path: SpecPath = Field(description="The file, relative to the run spec's directory.")
    paths: Annotated[list[SpecPath], Field(min_length=1)] | None = Field(
        None, description="Genotypes in several files; a list given as `path` sets this."
    )
    sheet: str | None = Field(None, description="The sheet of a workbook that has several.")
    columns: NameList | dict[str, str | list[str]] | None = Field(
        None,
        description="The variables to use; or each role's column, by name or number:"
        " `{id: marker, pos: 3}` for a map, `{id: donor, use: [sex, age]}` for a matrix.",
    )
    samples_in: Literal["rows", "columns"] | None = Field(
        None, description="Where the samples are, when their names cannot tell."
    )
    columns_are: Literal["responses", "conditions"] | None = Field(
        None, description="`conditions` if the file holds one response in several conditions."
    )
    position_unit: Literal["bp", "Mb", "cM"] | None = Field(
        None, description="The unit of a map's positions; bp unless the header says Mb."
    )
    categorical: NameList | None = Field(
        None, description="Covariates whose numbers are labels, such as a group number."
    )
    field: Literal["DS", "HDS", "GP", "GT"] | None = Field(
        None, description="The VCF field to read; by default a cell's first of DS, HDS, GP and GT."
    )
    codes: Annotated[dict[str, float | None], Field(min_length=1)] | None = Field(
        None,
        description="The allele count of each genotype code, such as `{A: 0, H: 1, B: 2}`; null"
        " means missing.",
    )

    @model_validator(mode="before")
    @classmethod
    def _expand_path_shorthand(cls, raw: Any) -> Any:
        return raw if isinstance(raw, dict | Source) else {"path": raw}


def _expand_path_list(raw: Any) -> Any:
    options = raw if isinstance(raw, dict) else {"path": raw}
    paths = options.get("paths") or options.get("path")
    return (
        {**options, "path": paths[0], "paths": paths} if isinstance(paths, list) and paths else raw
    )


GenotypeSource = Annotated[Source, BeforeValidator(_expand_path_list)]
GENOTYPES_DESCRIPTION = "Genotypes: a file, or a list or glob with a file for each chromosome."


def _classify_sources(raw: Any) -> str:
    is_per_condition = isinstance(raw, dict) and not raw.keys() & Source.model_fields.keys()
    return "<many>" if is_per_condition else "<one>"


Sources = Annotated[
    Annotated[Source, Tag("<one>")]
    | Annotated[dict[str, Source], Field(min_length=1), Tag("<many>")],
    Discriminator(_classify_sources),
]


class Pruning(Section):
    r2: float = Field(gt=0, lt=1, description="Drop a predictor above this r² with a kept one.")
    window: int = Field(
        200, ge=1, le=10_000, description="How many preceding predictors to compare it with."
    )


class PredictorFilters(Section):
    regions: Regions | None = Field(
        None, description="Keep predictors in these regions, such as `chr2:1000000-2000000`."
    )
    keep_predictors: NamesOrFile | None = Field(
        None, description="Keep these predictors: a list, or a file with a name a line."
    )
    max_missing: float = Field(
        DEFAULT_MAX_MISSING,
        ge=0,
        le=1,
        description="Drop predictors with a larger fraction of missing values.",
    )
    min_maf: float = Field(
        0, ge=0, le=0.5, description="Drop predictors with a lower minor-allele frequency."
    )
    prune: Pruning | None = Field(None, description="Thin the predictors by LD.")


class Data(PredictorFilters):
    predictors: GenotypeSource = Field(description=GENOTYPES_DESCRIPTION)
    responses: Sources = Field(description="Expression: one file, or a file per condition.")
    covariates: Sources | None = Field(
        None, description="Covariates: one file, or a file per condition."
    )
    predictor_map: Source | None = Field(
        None, description="Positions of the predictors: id, chrom, pos and optionally cM."
    )
    response_map: Source | None = Field(
        None, description="Positions of the responses: id, chrom, pos and optionally end."
    )
    sample_map: Source | None = Field(
        None,
        description="Renames expression samples: columns sample, donor and optionally condition.",
    )
    conditions: NameList | None = Field(
        None, description="Analyse only these conditions: a name or a list."
    )
    keep_samples: NamesOrFile | None = Field(
        None, description="Keep these samples: a list, or a file with a name a line."
    )
    exclude_samples: NamesOrFile | None = Field(
        None, description="Leave out these samples: a list, or a file with a name a line."
    )
    keep_responses: NamesOrFile | None = Field(
        None, description="Keep these responses: a list, or a file with a name a line."
    )
    most_variable: PositiveInt | None = Field(
        None, description="Keep this many responses, by their mean variance over conditions."
    )
    transform: Literal["none", "rank_normal"] = Field(
        "none", description="`rank_normal` replaces every response by its normal scores."
    )
    missing_covariates: Literal["impute", "drop"] = Field(
        "impute", description="Use the mean or a separate level; or drop the sample."
    )
    keep_redundant: bool = Field(
        False, description="Analyse predictors that repeat another, instead of making them aliases."
    )
    leading_covariates: NonNegativeInt = Field(
        0, description="Treat this many predictors, the first in their file, as covariates."
    )
    shuffle: NonNegativeInt | None = Field(
        None, description="A seed: permute the responses' samples, to get results under the null."
    )
