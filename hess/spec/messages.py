"""Format a pydantic validation error as one sentence."""

from difflib import get_close_matches
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from hess.spec.base import Section
from hess.spec.schema import ANY_NAME, Key, iterate_keys

MAX_EXAMINED_ERRORS = 1000
TYPE_ERROR_SUFFIXES = ("_type", "_parsing", "literal_error")
EXPECTED_BY_ERROR_TYPE = {
    "model_type": "a mapping of keys to values",
    "dict_type": "a mapping of keys to values",
    "path_type": "a path",
    "string_type": "a name",
    "list_type": "a list",
    "too_short": "at least one entry",
    "int_parsing": "a whole number",
    "int_type": "a whole number",
    "int_from_float": "a whole number",
    "float_parsing": "a number",
    "float_type": "a number",
    "bool_parsing": "true or false",
    "bool_type": "true or false",
}


def format_validation_error(
    error: ValidationError, raw: dict[str, Any], schema: type[Section]
) -> str:
    """Every branch of a union reports an error; describe the one with the deepest key."""
    all_details = error.errors(include_url=False)
    keyed_errors = [
        (_get_error_key(details, raw), details) for details in all_details[:MAX_EXAMINED_ERRORS]
    ]
    # A misspelt key also shows up as a missing one, so unknown keys come first.
    key, details = max(
        keyed_errors, key=lambda pair: (pair[1]["type"] == "extra_forbidden", len(pair[0]))
    )
    dotted_key = ".".join(key)
    if details["type"] == "extra_forbidden":
        return f"unknown key {dotted_key}. {_suggest_key(key, schema)}"
    if details["type"] == "missing":
        return f"{dotted_key} is required."
    errors_at_key = [other for other_key, other in keyed_errors if other_key == key]
    errors_at_key = [
        other for other in errors_at_key if not other["type"].endswith(TYPE_ERROR_SUFFIXES)
    ] or errors_at_key
    if errors_at_key[0]["type"] == "value_error":
        cause = errors_at_key[0]["msg"].removeprefix("Value error, ").rstrip(".")
        return f"{dotted_key}: {cause}." if dotted_key else f"{cause}."
    expected = " or ".join(dict.fromkeys(map(_describe_expected, errors_at_key)))
    value = details["input"]
    actual = {dict: "a mapping", list: "a list", type(None): "empty"}.get(type(value), repr(value))
    return (
        f"{dotted_key} should be {expected}, but is {actual if value not in ({}, []) else 'empty'}."
    )


def _describe_expected(details: ErrorDetails) -> str:
    return EXPECTED_BY_ERROR_TYPE.get(details["type"]) or details["msg"].removeprefix(
        "Input should be "
    )


def _get_error_key(details: ErrorDetails, raw: Any) -> Key:
    """The error's key path, without the names that pydantic gives to the branches of unions."""
    key = []
    for step in details["loc"]:
        children = range(len(raw)) if isinstance(raw, list) else raw
        if isinstance(children, dict | range) and step in children:
            key.append(str(step))
            raw = raw[step]
    last = str(details["loc"][-1]) if details["loc"] else ""
    absent = details["type"] == "missing" and (key[-1:] != [last] or raw is not None)
    return (*key, last) if absent else tuple(key)


def _suggest_key(key: Key, schema: type[Section]) -> str:
    known_keys = [candidate for candidate, _ in iterate_keys(schema)]
    siblings = [
        candidate[-1]
        for candidate in known_keys
        if len(candidate) == len(key)
        and all(
            step in (actual_step, ANY_NAME)
            for step, actual_step in zip(candidate[:-1], key, strict=False)
        )
    ]
    key_name = key[-1].lower()
    same_name_keys = sorted(
        (candidate for candidate in known_keys if candidate[-1] == key_name), key=len
    )
    close_matches = get_close_matches(
        key_name, siblings, n=1, cutoff=0.8 if same_name_keys else 0.6
    )
    if close_matches or same_name_keys:
        suggestion = (*key[:-1], *close_matches) if close_matches else same_name_keys[0]
        return f"Did you mean {'.'.join(suggestion)}?"
    return f"The keys here are {', '.join(dict.fromkeys(siblings))}."
