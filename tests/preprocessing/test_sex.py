from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from hess.hotspot.preprocessing import prepare_design
from hess.preprocessing.sex import FEMALE, MALE, add_sex_covariate, infer_sex
from hess.spec.data import Data
from hess.spec.hotspot import Prior
from hess.study.assemble import assemble_study
from hess.study.study import Covariates
from hess.study.subset import take_samples
from tests.preprocessing.structured import build_study, draw_gametes, format_log

IS_MALE = np.arange(200) % 2 == 0
SEX = np.where(IS_MALE, MALE, FEMALE)


def draw_study(coding, is_male=IS_MALE, chromosome="X"):
    """Chromosome X alone; half of the responses differ between the sexes."""
    rng = np.random.default_rng(1)
    if coding == "cross":
        maternal = draw_gametes(rng, 1, 60, 200)
        X = np.where(is_male, 2 * maternal, 1 + maternal)
    else:
        maternal, paternal = rng.random((2, 60, 200)) < 0.35
        X = np.where(is_male, maternal * (2 if coding == "doubled" else 1), 1 * maternal + paternal)
    Y = rng.standard_normal((40, 1, 200))
    Y[:20] += 2 * is_male
    return build_study(X, Y, np.full(60, chromosome))


@pytest.mark.parametrize("coding", ["doubled", "haploid", "cross"])
def test_sex_is_inferred_and_makes_no_link(coding):
    study = draw_study(coding)
    assert np.array_equal(infer_sex(study), SEX)
    study, design = prepare_design(study, Prior(effects="mixture", hidden_factors=0))
    assert "inferred from chromosome X for 200 samples: 100 males" in format_log(study)
    assert np.abs(design.normalize_predictors(study) @ design.Y[:, 0].T).max() < 4.5


@pytest.mark.parametrize("coding", ["doubled", "cross"])
@pytest.mark.parametrize("is_male", [False, True])
def test_a_hotspot_in_one_sex_is_not_taken_for_sex(coding, is_male):
    study = draw_study(coding, np.full(200, is_male))
    study.Y[:20] += 3 * study.X[30]
    assert not len(add_sex_covariate(study).covariates.names)


def test_the_files_sex_comes_first_and_the_rest_is_inferred():
    given = np.where(np.arange(200) < 50, 0, SEX)
    given[50] = FEMALE
    study = add_sex_covariate(replace(draw_study("doubled"), sex=given))
    assert study.covariates.names.tolist() == ["sex=male"]
    assert np.flatnonzero(study.covariates.values[0] != IS_MALE).tolist() == [50]


def test_an_unknown_sex_that_cannot_be_inferred_is_a_level():
    study = replace(draw_study("doubled", chromosome="Y"), sex=np.arange(200) % 3)
    assert add_sex_covariate(study).covariates.names.tolist() == ["sex=male", "sex=NA"]


def test_sex_is_added_only_where_it_is_needed():
    autosomal = replace(draw_study("doubled", chromosome="1"), sex=SEX)
    adjusted = replace(
        draw_study("doubled"), covariates=Covariates(np.array(["Gender"]), 1.0 * IS_MALE[None])
    )
    for study in (autosomal, adjusted):
        assert add_sex_covariate(study) is study


def test_the_g_prior_only_warns():
    study, _ = prepare_design(draw_study("doubled"), Prior(preset="paper"))
    assert not len(study.covariates.names)
    assert "Chromosome X is analysed without" in format_log(study)


def test_sex_is_inferred_in_a_real_intercross(shared_data):
    directory = shared_data / "mouse_b6btbr_2tissue"
    study = assemble_study(
        Data(
            predictors=directory / "X.tsv.gz",
            predictor_map=directory / "markers.tsv",
            responses={name: directory / f"Y_{name}.tsv" for name in ("gastroc", "islet")},
        )
    )
    table = pl.read_csv(directory / "covariates.tsv", separator="\t", infer_schema_length=0)
    recorded = dict(zip(table[:, 0], table["sex"], strict=True))
    is_male = np.array([recorded[name].lower() == "male" for name in study.samples])
    assert np.mean((infer_sex(study) == MALE) == is_male) > 0.98
    assert infer_sex(take_samples(study, ~is_male)) is None
