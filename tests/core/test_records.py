from dataclasses import dataclass, field

import pytest

from hess.core.records import OptionalName, decode_record, encode_record, stored_as


@stored_as(row_count="n", labels="tags", note="note", weight=OptionalName("w"))
@dataclass
class Record:
    row_count: int
    labels: list[str] = field(default_factory=list)
    note: str | None = None
    weight: float = 1.0


def test_records_use_stored_names_and_not_field_names():
    members = {"n": 3, "tags": {"0": "a"}, "note": "text", "w": 2.0}
    record = decode_record(Record, members)
    assert record == Record(3, ["a"], "text", 2.0)
    assert encode_record(record) == members | {"tags": ["a"]}


def test_only_nullable_and_optional_members_may_be_absent():
    assert decode_record(Record, {"n": 3, "tags": {}}) == Record(3, [], None, 1.0)
    with pytest.raises(KeyError, match="tags"):
        decode_record(Record, {"n": 3})


def test_every_field_needs_a_stored_name_of_its_own():
    @dataclass
    class Pair:
        first: int
        second: int

    with pytest.raises(TypeError, match="declare its names"):
        encode_record(Pair(1, 2))
    with pytest.raises(TypeError, match="second"):
        stored_as(first="a")(Pair)
    with pytest.raises(TypeError, match="third"):
        stored_as(first="a", second="b", third="c")(Pair)
    with pytest.raises(TypeError, match="same stored name"):
        stored_as(first="a", second="a")(Pair)
