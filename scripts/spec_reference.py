"""Write docs/spec.md from the run spec's schema."""

from collections.abc import Iterator
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, get_args, get_origin

import yaml
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from hess.core.registry import MODELS, load_spec_schema
from hess.spec.base import Section, iterate_union_members
from hess.spec.data import Source
from hess.spec.schema import Key, iterate_keys, iterate_sections

PAGE = Path(__file__).parents[1] / "docs" / "spec.md"
TITLES = {"hess": "HESS model", "family": "Family model", "pleiotropy": "Pleiotropy model"}
TYPE_DESCRIPTIONS = {
    int: "whole number",
    float: "number",
    bool: "true or false",
    str: "text",
    Path: "path",
}
BOUND_SYMBOLS = {"gt": ">", "ge": "≥", "lt": "<", "le": "≤"}
INTRODUCTION = """\
# Run spec

<!-- Written by `python scripts/spec_reference.py`. Edit the descriptions in hess/spec. -->

A run spec is a YAML file. `hess init` writes a commented one, [configs/](../configs) has examples,
and [Input files](inputs.md) says how the files are read.

```yaml
data:
  predictors: genotypes.tsv
  responses: {heart: heart.tsv, liver: liver.tsv}
sampler:
  chains: 8
```

- Below, a dot stands for nesting, as it does in `hess run SPEC --set sampler.chains=8`.
- Paths are relative to the spec's own directory, also when `--set` gives them.
- A key without a value takes its default. An unknown key is an error that suggests the nearest.
- Names stay text, so `007` and `no` need no quotes.
"""


def is_small_mapping(section: type[Section]) -> bool:
    """Return True if every key is required, as in a distribution; these are described once."""
    return all(field.is_required() for field in section.model_fields.values())


def format_bounds(constraints: Any) -> str:
    bounds = [
        f"{sign} {bound:,}"
        for constraint in constraints
        for part in getattr(constraint, "metadata", [constraint])
        for name, sign in BOUND_SYMBOLS.items()
        if (bound := getattr(part, name, None)) is not None and bound < 2**62
    ]
    return f" {' and '.join(bounds)}" if bounds else ""


def format_type(annotation: Any) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return format_type(arguments[0]) + format_bounds(arguments[1:])
    if origin in (list, dict):
        return "list" if origin is list else f"{format_type(arguments[1])} by name"
    if list(iterate_union_members(annotation)) != [annotation]:
        return "; ".join(format_type(member) for member in arguments if member is not NoneType)
    if isinstance(annotation, str):
        return f"`{annotation}`"
    if annotation is Source:
        return "[file](#files)"
    if annotation in TYPE_DESCRIPTIONS:
        return TYPE_DESCRIPTIONS[annotation]
    keys = ", ".join(annotation.model_fields)
    return f"`{{{keys}}}`" if is_small_mapping(annotation) else "section"


def format_default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if value is None or (isinstance(value, Section) and not is_small_mapping(type(value))):
        return ""
    dumped = yaml.safe_dump([to_jsonable_python(value)], default_flow_style=True, sort_keys=False)
    return f"`{dumped[1:-2]}`"


def get_sort_key(entry: tuple[Key, FieldInfo]) -> tuple[int, bool]:
    """Sort keys in the order in which a spec is written, with the required files first."""
    key, field = entry
    is_file = key[:2] == ("data", "studies") or (len(key) == 2 and field.is_required())
    return {"model": 0, "data": 1, "sampler": 3, "output": 4}.get(key[0], 2), not is_file


def build_rows(schema: type[Section]) -> dict[str, str]:
    row_by_key, separately_described = {}, set()
    for key, field in sorted(iterate_keys(schema), key=get_sort_key):
        if separately_described & {key[:depth] for depth in range(len(key))}:
            continue
        for _, inner in iterate_sections(field.annotation):
            if inner is Source or is_small_mapping(inner):
                separately_described.add(key)
        if field.description or format_type(field.annotation) != "section":
            type_description = format_type(field.annotation) + format_bounds(field.metadata)
            name = ".".join(key)
            row_by_key[name] = (
                f"| `{name}` | {type_description} | {format_default(field)} | {field.description} |"
            )
    return row_by_key


def format_table(lines: Any) -> str:
    return "\n".join(["| key | takes | default | meaning |", "|---|---|---|---|", *lines]) + "\n"


def generate_sections() -> Iterator[str]:
    schemas = {model: load_spec_schema(model) for model in MODELS}
    yield INTRODUCTION
    yield "## Files\n\nA file is a path, or a mapping such as `{path: x.csv, samples_in: rows}`.\n"
    yield format_table(build_rows(Source).values())
    hess_rows = build_rows(schemas["hess"])
    for model, schema in schemas.items():
        yield f"## {TITLES[model]}\n"
        model_rows = build_rows(schema)
        if model != "hess":
            common_keys = [key for key, row in model_rows.items() if row == hess_rows.get(key)]
            yield f"As in the HESS model: {', '.join(f'`{key}`' for key in common_keys)}.\n"
            model_rows = {key: row for key, row in model_rows.items() if key not in common_keys}
        yield format_table(model_rows.values())
    yield "## Small mappings\n\nEach needs all of its keys.\n"
    small_mappings = {
        inner: None
        for schema in schemas.values()
        for _, field in iterate_keys(schema)
        for _, inner in iterate_sections(field.annotation)
        if is_small_mapping(inner)
    }
    lines = [
        f"| {format_type(section)} | `{name}` | "
        f"{format_type(field.annotation)}{format_bounds(field.metadata)}"
        f" | {field.description} |"
        for section in small_mappings
        for name, field in section.model_fields.items()
    ]
    yield "\n".join(["| mapping | key | takes | meaning |", "|---|---|---|---|", *lines]) + "\n"


def render_reference() -> str:
    return "\n".join(generate_sections())


if __name__ == "__main__":
    PAGE.write_text(render_reference(), encoding="utf-8")
