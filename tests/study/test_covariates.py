import numpy as np
import pytest

from hess.core.errors import InputError
from hess.study.covariates import check_sex
from tests.study.files import get_logged_names, write_rows

AGE = [20 + i * 7 % 11 for i in range(30)]
SEX = ["male", "female", "female"] * 10


def write_covariates(toy, transposed=False, **columns):
    rows = [["id", *toy.samples], *([name, *cells] for name, cells in columns.items())]
    return write_rows(toy.directory / "cov.tsv", rows if transposed else zip(*rows, strict=True))


@pytest.mark.parametrize("transposed", [False, True])
def test_text_levels_and_missing_values(toy, transposed):
    path = write_covariates(toy, transposed, age=["NA", *AGE[1:]], sex=["Male", "NA", *SEX[2:]])
    study = toy.assemble(covariates=path)
    assert study.covariates.names.tolist() == ["age", "sex=male", "sex=NA"]
    assert study.covariates.values[:, 0] == pytest.approx([np.mean(AGE[1:]), 1, 0])
    assert (get_logged_names(study, "mean of"), get_logged_names(study, "Added a level")) == (
        ["s01"],
        ["s02"],
    )
    study = toy.assemble(covariates=path, missing_covariates="drop")
    assert get_logged_names(study, "without covariates") == ["s01", "s02"]


def test_numbers_as_labels_and_codes(toy):
    path = write_covariates(toy, batch=[1, 2, 3] * 10, pen=[7, 8] * 15, age=[-9, *AGE[1:]])
    study = toy.assemble(covariates={"path": path, "categorical": "pen"})
    assert study.covariates.names.tolist() == ["batch=2", "batch=3", "pen=8", "age"]
    assert get_logged_names(study, "mean of") == ["s01"]


def test_collinear_covariates_are_named(toy):
    months = [12 * age + (sex == "male") for age, sex in zip(AGE, SEX, strict=True)]
    path = write_covariates(toy, age=AGE, weight=toy.Y[:, 0], sex=SEX, months=months)
    study = toy.assemble(covariates=path)
    assert get_logged_names(study, "months, which is collinear") == ["age", "sex=male"]


def test_columns_for_each_condition(toy):
    path, Y = write_covariates(toy, age=AGE, sex=SEX), toy.write_table("Y.tsv", toy.Y, toy.genes)
    study = toy.assemble(
        responses={"heart": Y, "liver": Y},
        covariates={"heart": path, "liver": {"path": path, "columns": ["sex"]}},
    )
    assert study.covariates.names.tolist() == ["sex=male"]
    assert [part.names.tolist() for part in study.condition_covariates] == [["age"], []]
    with pytest.raises(InputError, match="Did you mean 'age'"):
        toy.assemble(covariates={"path": path, "columns": ["ages"]})


def test_chromosome_x_warns_without_a_sex_covariate(toy, caplog):
    covariates = write_covariates(toy, sex=SEX)
    check_sex(toy.assemble(predictor_map=toy.write_map("chrX"), covariates=covariates))
    assert "Chromosome X" not in caplog.text
    check_sex(toy.assemble(predictor_map=toy.write_map("chrX")))
    assert "Chromosome X is analysed without" in caplog.text
