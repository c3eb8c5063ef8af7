"""Read YAML without implicit typing: the schema knows that `no` is a name and `1e-3` a number."""

from collections.abc import Iterator
from typing import Any, NamedTuple, NoReturn

import yaml

from hess.core.errors import InputError

NULL_LITERALS = ("", "~", "null", "Null", "NULL")
# An alias counts as a copy of its anchor, since validation visits every use.
MAX_VALUES = 200_000
MAX_CHARACTERS = 2**22
MAX_DEPTH = 32
MAX_VALUE_LENGTH = 4096  # the longest path on Linux
LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # libyaml is 30 times as fast


def read_yaml(text: str | bytes, origin: str) -> Any:
    """Mappings, lists, None and text. `origin` starts every message."""
    try:
        return _DocumentBuilder(yaml.parse(text, LOADER), origin).build_document()
    except yaml.MarkedYAMLError as error:
        mark, cause = error.problem_mark, f"not valid YAML ({error.problem})"
        lines = (text.encode() if isinstance(text, str) else text).splitlines()
        if mark and b"\t" in b"".join(lines[mark.line : mark.line + 1]):
            cause = "YAML needs spaces here, not a tab"
        line = f", line {mark.line + 1}" if mark else ""
        raise InputError(f"{origin}{line}: {cause}.") from None
    except (yaml.YAMLError, UnicodeError):
        raise InputError(f"{origin} is not a YAML file in UTF-8.") from None


class _Anchor(NamedTuple):
    value: Any
    value_count: int
    character_count: int


class _DocumentBuilder:
    """Builds values from the parser's events, and so stops as soon as a limit is passed."""

    def __init__(self, events: Iterator[Any], origin: str) -> None:
        self._events, self._origin = events, origin
        self._anchors: dict[str, _Anchor] = {}
        self._value_count = self._character_count = 0

    def build_document(self) -> Any:
        starts = (event for event in self._events if isinstance(event, yaml.DocumentStartEvent))
        document = self._build_value(next(self._events), 0) if next(starts, None) else None
        if second_start := next(starts, None):
            self._reject(second_start, "a run spec is one YAML document, but a second starts here")
        return document

    def _reject(self, event: Any, cause: str) -> NoReturn:
        raise InputError(f"{self._origin}, line {event.start_mark.line + 1}: {cause}.")

    def _add_size(self, event: Any, value_count: int, character_count: int) -> None:
        self._value_count += value_count
        self._character_count += character_count
        if self._value_count > MAX_VALUES or self._character_count > MAX_CHARACTERS:
            self._reject(
                event,
                f"more than {MAX_VALUES:,} values or {MAX_CHARACTERS:,} characters, counting each "
                "use of an alias. Give a long list of names as a file",
            )

    def _build_value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if (anchor := self._anchors.get(str(event.anchor))) is None:
                self._reject(
                    event, f"the alias *{event.anchor:.60} is undefined or contains itself"
                )
            self._add_size(event, anchor.value_count, anchor.character_count)
            return anchor.value
        if depth > MAX_DEPTH:
            self._reject(event, f"nested more than {MAX_DEPTH} levels deep")
        value_count, character_count = self._value_count, self._character_count
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            if len(event.value) > MAX_VALUE_LENGTH:
                self._reject(event, f"a value is longer than {MAX_VALUE_LENGTH:,} characters")
            value = None if not event.style and event.value in NULL_LITERALS else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._build_value(item, depth + 1) for item in self._iterate_members()]
        else:
            value = self._build_mapping(depth + 1)
        self._add_size(event, 1, len(value) if isinstance(value, str) else 0)
        if event.anchor:
            self._anchors[event.anchor] = _Anchor(
                value, self._value_count - value_count, self._character_count - character_count
            )
        return value

    def _iterate_members(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _build_mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for event in self._iterate_members():
            key = self._build_value(event, depth)
            key = event.value if isinstance(event, yaml.ScalarEvent) else key  # `null` is a name
            if not isinstance(key, str):
                self._reject(event, "a key must be a name")
            if key in mapping:
                self._reject(event, f"the key {key!r} is given twice")
            mapping[key] = self._build_value(next(self._events), depth)
        merged = mapping.pop("<<") if isinstance(mapping.get("<<"), dict) else {}
        return merged | mapping
