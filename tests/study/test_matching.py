import numpy as np
import pytest

from hess.core.errors import InputError
from tests.study.files import get_logged_names, write_rows, write_table


def test_partial_overlap_is_matched_by_name_and_counted(toy):
    study = toy.assemble(
        predictors=toy.write_table("X.tsv", toy.X, toy.snps, slice(1, None)),
        responses={
            "heart": toy.write_table("heart.tsv", toy.Y, toy.genes, slice(27, None, -1)),
            "liver": toy.write_table("liver.tsv", toy.Y[:, 2::-1], toy.genes[2::-1], slice(20)),
        },
    )
    assert get_logged_names(study, "without genotypes") == ["s01"]
    assert get_logged_names(study, "without responses") == ["s29", "s30"]
    assert get_logged_names(study, "without liver") == ["g04"]
    expected = np.stack([toy.Y[1:28].T] * 2, axis=1)
    expected[3, 1] = expected[:, 1, 19:] = np.nan
    np.testing.assert_array_equal(study.Y, expected)
    np.testing.assert_array_equal(study.X, toy.X[1:28].T)


def test_sample_names_match_despite_case_and_dots_for_dashes(toy):
    toy.samples = [f"GTEX-{name}" for name in toy.samples]
    r_names = [name.upper().replace("-", ".") for name in toy.samples]
    path = write_table(toy.directory / "R.tsv", toy.Y.T[:, ::-1], toy.genes, r_names[::-1])
    study = toy.assemble(responses=path)
    assert study.samples.tolist() == toy.samples
    np.testing.assert_array_equal(study.Y[:, 0], toy.Y.T)


def test_names_that_differ_only_in_case_stay_distinct(toy):
    toy.samples[:2] = "A", "a"
    study = toy.assemble(responses=toy.write_table("Y.tsv", toy.Y, toy.genes, slice(1, None)))
    assert get_logged_names(study, "without responses") == ["A"]


def test_an_ambiguous_orientation_needs_the_key(toy):
    square = np.random.default_rng(1).normal(size=(30, 30)).round(3)
    path = toy.write_table("square.tsv", square, toy.samples)
    with pytest.raises(InputError, match="samples_in"):
        toy.assemble(responses=path)
    study = toy.assemble(responses={"path": path, "samples_in": "columns"})
    np.testing.assert_array_equal(study.Y[:, 0], square)


def test_files_without_names_are_matched_by_order(toy):
    X, Y = (
        write_rows(toy.directory / "X", toy.X.astype(int)),
        write_rows(toy.directory / "Y", toy.Y.T),
    )
    study = toy.assemble(predictors=X, responses=Y)
    assert get_logged_names(study, "by their order") == ["X", "Y"]
    np.testing.assert_array_equal(study.Y[:, 0], toy.Y.T)
    np.testing.assert_array_equal(study.X, toy.X.T)


def test_counts_are_not_mistaken_for_names(toy):
    counts = write_rows(toy.directory / "Y", np.arange(100, 220).reshape(30, 4))
    with pytest.raises(InputError, match="names or values"):
        toy.assemble(predictors=write_rows(toy.directory / "X", toy.X), responses=counts)


def test_names_are_not_mistaken_for_values(toy):
    names = [f"{i + 1}.5" for i in range(30)]
    X = write_table(toy.directory / "X", toy.X, names, toy.snps, "RIL")
    Y = write_table(toy.directory / "Y", toy.Y[::-1], names[::-1], toy.genes, "RIL")
    with pytest.raises(InputError, match="names or values"):
        toy.assemble(predictors=X, responses=Y)


def test_lists_of_samples(toy):
    keep = write_rows(
        toy.directory / "keep.txt", [[name] for name in [*toy.samples[:20], "nobody"]]
    )
    study = toy.assemble(keep_samples=keep, exclude_samples=["s02"])
    assert study.samples.tolist() == ["s01", *toy.samples[2:20]]
    assert get_logged_names(study, "no match") == ["nobody"]


def test_one_response_with_its_conditions_as_columns(toy):
    path = toy.write_table("Hopx.tsv", toy.Y, ["fat", "heart", "kidney", "adrenal"])
    study = toy.assemble(
        responses={"path": path, "columns_are": "conditions"}, conditions=["kidney", "fat"]
    )
    assert study.responses.names.tolist() == ["Hopx"]
    np.testing.assert_array_equal(study.Y[0], toy.Y.T[[2, 0]])


def test_responses_by_variance_and_by_list(toy):
    toy.Y *= [1, 30, 20, 0]
    study = toy.assemble(most_variable=2)
    assert study.responses.names.tolist() == ["g02", "g03"]
    assert get_logged_names(study, "constant") == ["g04"]
    assert toy.assemble(keep_responses=["g01"]).responses.names.tolist() == ["g01"]


def test_rank_normal_transform(toy):
    from scipy.stats import norm, rankdata

    toy.Y = toy.Y.round()
    toy.Y[3, 1] = np.nan
    ranks = rankdata(toy.Y, axis=0, nan_policy="omit")
    expected = norm.ppf((ranks - 0.5) / (~np.isnan(toy.Y)).sum(axis=0))
    np.testing.assert_allclose(
        toy.assemble(transform="rank_normal").Y[:, 0], expected.T, atol=1e-12
    )
