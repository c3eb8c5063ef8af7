"""What every section of a run spec has in common."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo, model_validator

SCIENTIFIC_NOTATION = re.compile(r"\d+(\.\d*)?[eE]\+?\d{1,2}")


def _resolve_spec_path(path: Path, info: ValidationInfo) -> Path:
    return (info.context or {}).get("spec_directory", Path()) / os.path.expanduser(path)  # noqa: PTH111


SpecPath = Annotated[Path, AfterValidator(_resolve_spec_path)]


def iterate_union_members(annotation: Any) -> Iterator[Any]:
    """The members of a union, without their constraints; and each word of a `Literal`."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        yield from iterate_union_members(arguments[0])
    elif origin in (Union, UnionType, Literal):
        for argument in arguments:
            yield from iterate_union_members(argument)
    else:
        yield annotation


def _coerce_text(text: str, annotation: Any) -> str | float:
    for member in iterate_union_members(annotation):
        if isinstance(member, str) and member.lower() == text.lower():
            return member
        if member is int and SCIENTIFIC_NOTATION.fullmatch(text):
            return float(text)
    return text


class Section(BaseModel):
    """A mapping of the run spec. Field descriptions become the key reference in the docs."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        defer_build=True,
        coerce_numbers_to_str=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _normalize_input(cls, raw: Any) -> Any:
        """A key without a value takes its default, `1e4` can be a count, and `Auto` is `auto`."""
        if not isinstance(raw, dict):
            return raw
        fields = {field.alias or name: field for name, field in cls.model_fields.items()}
        normalized = {}
        for key, value in raw.items():
            if key in fields and isinstance(value, str):
                normalized[key] = _coerce_text(value, fields[key].annotation)
            elif key not in fields or value is not None:
                normalized[key] = value
        return normalized
