import numpy as np
import pytest

from hess.core.errors import InputError
from hess.study._agreement import find_first_matching_rows
from hess.study.genome import normalize_chromosome, sort_chromosomes
from tests.study.files import ToyStudy, get_logged_names


def test_each_drop_is_counted_by_its_reason(toy):
    toy.X[:, 0] = np.arange(30) == 0
    toy.X[:10, 1] = np.nan
    toy.X[:, 2] = 1
    toy.X[:, 4] = 2 - toy.X[:, 3]
    toy.X[0, 5] = np.nan
    toy.X[1:, 7] = toy.X[1:, 6]
    toy.X[0, 7] = (toy.X[0, 6] + 1) % 2
    study = toy.assemble(min_maf=0.05)
    assert get_logged_names(study, "minor-allele") == ["rs01"]
    assert get_logged_names(study, "20% missing") == ["rs02"]
    assert get_logged_names(study, "constant") == ["rs03"]
    assert get_logged_names(study, "alias of") == ["rs05"]
    assert study.predictors.names[study.alias_of].tolist() == ["rs04"]
    assert study.X[1, 0] == pytest.approx(toy.X[1:, 5].mean())
    assert get_logged_names(toy.assemble(prune={"r2": 0.8}), "in LD") == ["rs05", "rs08"]


@pytest.mark.parametrize(
    "write", [None, ToyStudy.write_bed, ToyStudy.write_pgen, ToyStudy.write_vcf]
)
def test_regions_and_lists(toy, write):
    files = {"predictors": write(toy)} if write else {"predictor_map": toy.write_map("chr01")}
    study = toy.assemble(**files, regions="chr1:2,000-5,000", keep_predictors=toy.snps[2:])
    assert study.predictors.names.tolist() == ["rs03", "rs04", "rs05"]
    np.testing.assert_array_equal(study.X, toy.X.T[2:5])
    with pytest.raises(InputError, match=r"data\.regions"):
        toy.assemble(**files, regions="2")


def test_repeated_ids_are_numbered(toy):
    toy.snps[1:3] = "rs01", "rs01.1"
    assert toy.assemble().predictors.names[:3].tolist() == ["rs01", "rs01.2", "rs01.1"]


def test_search_tree_matches_pairwise_comparison():
    rng = np.random.default_rng(2)
    X = rng.integers(0, 3, (40, 25))[rng.integers(0, 40, 200)].astype(float)
    X[::3] = 2 - X[::3]
    X[rng.random(X.shape) < 0.15] = np.nan
    representatives = []
    for j, row in enumerate(X):
        earlier = sorted(set(representatives))
        agrees = [min(np.nansum(abs(X[i] - x)) for x in (row, 2 - row)) == 0 for i in earlier]
        representatives.append(earlier[agrees.index(True)] if any(agrees) else j)
    assert len(set(representatives)) < 50
    assert find_first_matching_rows(X, 2.0)[0].tolist() == representatives


@pytest.mark.parametrize("order", ["1 2 10 X Y MT", "I II IV V IX X XVI", "2L 2R 3L X"])
def test_chromosomes_sort_naturally(order):
    names = [normalize_chromosome(f"chr{name}") for name in reversed(order.split())]
    assert sort_chromosomes(names) == order.split()
