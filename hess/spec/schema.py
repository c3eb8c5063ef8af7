"""Walk the run spec's schema, for messages and for the key reference."""

from collections.abc import Iterator
from typing import Any, get_args, get_origin

from pydantic.fields import FieldInfo

from hess.spec.base import Section

ANY_NAME = "<name>"
Key = tuple[str, ...]


def iterate_sections(annotation: Any) -> Iterator[tuple[Key, type[Section]]]:
    """The sections that a field can hold, each with the user's own keys that lead to it."""
    if isinstance(annotation, type) and not get_origin(annotation):
        if issubclass(annotation, Section):
            yield (), annotation
        return
    step = (ANY_NAME,) if get_origin(annotation) is dict else ()
    for argument in get_args(annotation):
        for steps, section in iterate_sections(argument):
            yield step + steps, section


def iterate_keys(section: type[Section], prefix: Key = ()) -> Iterator[tuple[Key, FieldInfo]]:
    for name, field in section.model_fields.items():
        key = (*prefix, field.alias or name)
        yield key, field
        for steps, subsection in iterate_sections(field.annotation):
            yield from iterate_keys(subsection, key + steps)
