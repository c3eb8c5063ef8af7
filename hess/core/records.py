"""The names under which dataclass fields are stored, so that renaming a field changes no file."""

from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from types import NoneType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

Record = TypeVar("Record")

_STORED_NAMES: dict[type, dict[str, str]] = {}


class OptionalName(str):
    """The stored name of a field that earlier files lack. The field then takes its default."""


def stored_as(**stored_names: str) -> Callable[[type[Record]], type[Record]]:
    """Declare `field="name in the run file"` for every field of a dataclass."""

    def register_names(record_type: Any) -> Any:
        field_names = [field.name for field in fields(record_type)]
        if mismatched := sorted(stored_names.keys() ^ field_names):
            raise TypeError(f"stored_as and the fields of {record_type} differ in {mismatched}.")
        if len(set(stored_names.values())) < len(stored_names):
            raise TypeError(f"Two fields of {record_type} have the same stored name.")
        _STORED_NAMES[record_type] = {name: stored_names[name] for name in field_names}
        return record_type

    return register_names


def get_stored_names(record_type: type) -> dict[str, str]:
    """Return the stored name of each field, in field order."""
    if record_type not in _STORED_NAMES:
        raise TypeError(f"{record_type} cannot be stored: declare its names with stored_as.")
    return _STORED_NAMES[record_type]


def encode_record(record: Any) -> dict[str, Any]:
    """Return the field values of `record` by stored name. Nested records are left as they are."""
    stored_names = get_stored_names(type(record))
    return {str(stored): getattr(record, field) for field, stored in stored_names.items()}


def decode_record(record_type: type[Record], members: Mapping[str, Any]) -> Record:
    """Build a record from its members by stored name. A missing required one is a `KeyError`."""
    field_types = get_type_hints(record_type)
    values = {}
    for field, stored in get_stored_names(record_type).items():
        if stored in members or not isinstance(stored, OptionalName):
            # None is stored by omission, so a field that admits None is never required.
            is_nullable = NoneType in get_args(field_types[field])
            member = members.get(stored) if is_nullable else members[stored]
            values[field] = decode_value(field_types[field], member)
    return record_type(**values)


def decode_value(value_type: Any, value: Any) -> Any:
    """Convert nested dicts and arrays, as read from a file, to `value_type`."""
    if value is None:
        return None
    arguments = get_args(value_type)
    if NoneType in arguments:
        return decode_value(next(type_ for type_ in arguments if type_ is not NoneType), value)
    if isinstance(value_type, type) and is_dataclass(value_type):
        return decode_record(value_type, value)
    if get_origin(value_type) is list:
        if isinstance(value, np.ndarray):
            return value.tolist()
        return [decode_value(arguments[0], value[str(index)]) for index in range(len(value))]
    if get_origin(value_type) is dict:
        value.update({key: decode_value(arguments[1], item) for key, item in value.items()})
    return value
