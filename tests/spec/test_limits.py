import pytest

from hess.core.errors import InputError
from hess.spec.document import MAX_DEPTH, MAX_VALUE_LENGTH, MAX_VALUES, read_yaml
from hess.spec.load import MAX_SPEC_BYTES, load_spec


def nest_aliases(leaf, level_count):
    levels = [f"a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 9)}]" for i in range(1, level_count + 1)]
    return "\n".join([f"a0: &a0 {leaf}", *levels])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        pytest.param(nest_aliases("x", 10), "each use of an alias", id="aliased values"),
        pytest.param(nest_aliases("x" * 4000, 4), "each use of an alias", id="aliased characters"),
        pytest.param("data: [" + "a," * 2 * 10**6 + "]", "200,000 values", id="values"),
        pytest.param("data: " + "[" * 100, "32 levels", id="depth"),
        pytest.param("data: " + "x" * (MAX_VALUE_LENGTH + 1), "4,096 characters", id="length"),
        pytest.param("#" * (MAX_SPEC_BYTES + 1), "4 MiB", id="bytes"),
        pytest.param("data: a\n---\ndata: b", "one YAML document", id="documents"),
    ],
)
def test_a_spec_past_a_limit_is_rejected(tmp_path, text, cause):
    (tmp_path / "config.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_spec(tmp_path / "config.yaml")


def test_a_spec_at_the_limits_is_read():
    assert len(read_yaml("[" + "a," * (MAX_VALUES - 1) + "]", "spec")) == MAX_VALUES - 1
    assert read_yaml("[" * MAX_DEPTH + "a" + "]" * MAX_DEPTH, "spec")
    assert read_yaml("x" * MAX_VALUE_LENGTH, "spec")


def test_aliases_and_merges_are_expanded():
    document = read_yaml("a: &a {x: &b 1, y: 2}\nb: {<<: *a, y: *b, null: ~}", "spec")
    assert document["b"] == {"x": "1", "y": "1", "null": None}


def test_a_deep_override_is_rejected(tmp_path):
    (tmp_path / "config.yaml").write_text("data: {predictors: X, responses: Y}")
    with pytest.raises(InputError, match="32 levels"):
        load_spec(tmp_path / "config.yaml", ["a." * 5000 + "b=1"])


def test_a_large_parameter_file_is_rejected(hess, tmp_path):
    (tmp_path / "par.xml").write_text("<HEAD>" + " " * 2**20 + "</HEAD>")
    flags = "-model HESS -X X -Y Y -nsweep 2 -burn_in 1 -out out -par".split()  # noqa: SIM905
    assert "1 MiB" in hess("classic", *flags, tmp_path / "par.xml", status=2)
