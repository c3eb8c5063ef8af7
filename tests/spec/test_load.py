import pytest

from hess.core.errors import InputError
from hess.core.registry import MODELS
from hess.spec.load import load_spec

DATA = "data: {predictors: X.tsv, responses: Y.tsv}\n"


@pytest.fixture
def load_text(tmp_path):
    def write_and_load(text, *settings):
        (tmp_path / "config.yaml").write_bytes(text.encode())
        return load_spec(tmp_path / "config.yaml", settings)

    return write_and_load


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + DATA + "sampler:\r\n  sweeps: 1e4\r\n",
        "---\nmodel: HESS\n" + DATA + "prior:\nsampler: {sweeps: '10000', burn_in: Auto}\n",
        DATA + "sampler:\n\xa0\xa0sweeps:\xa010_000  # pasted\n",
        '{"data": {"predictors": {"path": "X.tsv"}, "responses": "Y.tsv"},'
        ' "sampler": {"sweeps": 10000}}',
    ],
)
def test_equivalent_yaml_gives_the_same_spec(load_text, text):
    assert load_text(text) == load_text(DATA, "sampler.sweeps=10000")


def test_names_stay_text_and_paths_are_relative_to_the_spec(load_text, tmp_path):
    spec = load_text(
        "data: {predictors: X, responses: {no: a, 010: b}, keep_samples: [007, 1.10, on]}"
    )
    assert list(spec.data.responses) == ["no", "010"]
    assert spec.data.keep_samples == ["007", "1.10", "on"]
    assert (spec.data.predictors.path, spec.output) == (tmp_path / "X", tmp_path / "results")


def test_an_option_can_be_set_on_a_bare_path(load_text):
    source = load_text(DATA, "data.predictors.samples_in=columns").data.predictors
    assert (source.path.name, source.samples_in) == ("X.tsv", "columns")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (DATA + "sampler: {sweps: 5}", "unknown key sampler.sweps. Did you mean sampler.sweeps?"),
        (DATA + "seed: 5", "Did you mean sampler.seed?"),
        (
            DATA + "sampler: {chains: many}",
            "sampler.chains should be a whole number, but is 'many'",
        ),
        (DATA + "prior: {g: -1}", "prior.g should be greater than 0"),
        (DATA + "prior: {g: {shape: 1}}", "prior.g.scale is required"),
        (DATA + "prior: {g: inf}", "prior.g should be a finite number"),
        (DATA + "model: lasso", "model should be one of"),
        (DATA + DATA, "line 2: the key 'data' is given twice"),
        ("data: {predictors: X.tsv}", "data.responses is required"),
        ("data: {predictors: X, responses: Y, regions: '1:5'}", "not a region"),
        ("data:\n\tpredictors: X.tsv", "line 2: YAML needs spaces here, not a tab"),
        ("data: &loop {predictors: *loop}", "contains itself"),
        ("id\tg1\ns1\t0.5\n", "config.yaml"),
        ("", "has no keys"),
    ],
)
def test_each_error_names_its_cause(load_text, text, cause):
    with pytest.raises(InputError) as error:
        load_text(text)
    assert cause in str(error.value)


@pytest.mark.parametrize("model", MODELS)
def test_init_writes_a_spec_whose_commented_keys_are_valid_too(hess, load_text, tmp_path, model):
    path = tmp_path / "new.yaml"
    hess("init", path, "--model", model)
    template, uncommented = load_spec(path), load_text(path.read_text().replace("\n  # ", "\n  "))
    assert template.model == uncommented.model == model
    assert template != uncommented
    assert "exists" in hess("init", path, status=2)
