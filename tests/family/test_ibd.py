from itertools import product

import numpy as np
import pytest

from hess.family.ibd.multipoint import (
    MISSING,
    call_genotypes,
    compute_sibship_ibd,
    find_mendelian_errors,
    make_positive_semidefinite,
)

CM = np.array([0.0, 5, 15, 30])
FREQUENCY = np.array([0.3, 0.5, 0.4, 0.2])
SIBS = np.array([[2, 1, 0, 2], [2, MISSING, 0, 1], [0, 1, 2, 1]]).T
UNTYPED = np.full(4, MISSING)


def enumerate_ibd(sibs, father, mother, cm, frequency, error_rate):
    """All 4^s inheritance vectors with a dense transition matrix, and no use of symmetry."""
    markers, size = sibs.shape
    bits = np.array(list(product((0, 1), repeat=2 * size)))
    paternal, maternal = bits[:, :size], bits[:, size:]

    def compute_penetrance(call, true):
        return np.where(call == MISSING, 1, np.where(call == true, 1 - error_rate, error_rate / 2))

    emission = np.zeros((markers, len(bits)))
    dose = np.zeros((markers, len(bits), size))
    for m, alleles in product(range(markers), map(np.array, product((0, 1), repeat=4))):
        true = alleles[paternal] + alleles[2 + maternal]
        weight = np.where(alleles, frequency[m], 1 - frequency[m]).prod()
        weight *= compute_penetrance(father[m], alleles[:2].sum()) * compute_penetrance(
            mother[m], alleles[2:].sum()
        )
        term = weight * compute_penetrance(sibs[m], true).prod(axis=1)
        emission[m] += term
        dose[m] += term[:, None] * true
    flips = bits @ (1 - bits.T) + (1 - bits) @ bits.T
    steps = [t**flips * (1 - t) ** (2 * size - flips) for t in (1 - np.exp(-np.diff(cm) / 50)) / 2]
    shared = sum(side[:, :, None] == side[:, None, :] for side in (paternal, maternal))
    sharing, dosages = [], []
    for m in range(markers):
        left = right = np.ones(len(bits))
        for k in range(m):
            left = (left * emission[k]) @ steps[k]
        for k in range(markers - 1, m, -1):
            right = steps[k - 1] @ (right * emission[k])
        total = (left * right) @ emission[m]
        sharing.append(np.tensordot(left * right * emission[m], shared, 1) / total)
        dosages.append((left * right) @ dose[m] / total)
    return np.array(sharing), np.where(sibs == MISSING, dosages, sibs)


def simulate_gene_drop(rng, size, cm, frequency):
    alleles = rng.random((2, 2, len(cm))) < frequency
    theta = np.r_[0.5, (1 - np.exp(-np.diff(cm) / 50)) / 2]
    origin = np.cumsum(rng.random((2, size, len(cm))) < theta, axis=2) % 2
    sibs = sum(np.where(origin[k], alleles[k, 1], alleles[k, 0]).astype(int) for k in (0, 1))
    sharing = (origin[:, :, None] == origin[:, None, :]).sum(axis=0)
    return sibs.T, *alleles.sum(axis=1), sharing.transpose(2, 0, 1)


@pytest.mark.parametrize(
    ("father", "mother", "expected"),
    [
        (
            np.array([1, 1, 1, 1]),
            np.array([1, 0, 1, 1]),
            [[2, 1.488709, 2, 1], [0, 1.011291, 0, 1], [0, 0.511291, 0, 0.291313]],
        ),
        (
            UNTYPED,
            UNTYPED,
            [[2, 1.977294, 2, 0.944945], [0, 0.022834, 0, 0.811011], [0, 0.022706, 0, 0.519318]],
        ),
    ],
)
def test_known_answer(father, mother, expected):
    sharing, _ = compute_sibship_ibd(SIBS, father, mother, CM, FREQUENCY, error_rate=0, max_exact=8)
    np.testing.assert_allclose(sharing[:, [0, 0, 1], [1, 2, 2]].T, expected, atol=1e-6)


@pytest.mark.parametrize("size", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("error_rate", [0, 0.01])
def test_matches_enumeration(size, error_rate):
    rng = np.random.default_rng(size)
    sibs, father, mother, _ = simulate_gene_drop(rng, size, CM, FREQUENCY)
    for calls in (sibs, father, mother):
        calls[rng.random(calls.shape) < 0.3] = MISSING
    computed = compute_sibship_ibd(
        sibs, father, mother, CM, FREQUENCY, error_rate=error_rate, max_exact=8
    )
    exact = enumerate_ibd(sibs, father, mother, CM, FREQUENCY, error_rate)
    for actual, expected in zip(computed, exact, strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-10, rtol=0)


@pytest.mark.parametrize("size", [6, 8, 10])
def test_untyped_sibs_change_nothing(size):
    """This carries the check against enumeration over to sizes that cannot be enumerated."""
    indices = [size - 1, 1, size - 3]
    sibs = np.full((4, size), MISSING)
    sibs[:, indices] = SIBS
    computed, _ = compute_sibship_ibd(
        sibs, UNTYPED, UNTYPED, CM, FREQUENCY, error_rate=0.01, max_exact=10
    )
    exact, _ = enumerate_ibd(SIBS, UNTYPED, UNTYPED, CM, FREQUENCY, 0.01)
    np.testing.assert_allclose(computed[:, indices][:, :, indices], exact, atol=1e-10, rtol=0)


@pytest.mark.parametrize("size", [4, 12])
def test_no_genotypes_give_the_prior(size):
    sibs = np.full((4, size), MISSING)
    sharing, dosages = compute_sibship_ibd(
        sibs, UNTYPED, UNTYPED, CM, FREQUENCY, error_rate=0, max_exact=8
    )
    assert np.allclose(sharing, 1 + np.eye(size))
    assert np.allclose(dosages, 2 * FREQUENCY[:, None])


def test_subsets_stay_close_to_the_exact_answer_and_semi_definite():
    rng = np.random.default_rng(1)
    cm, frequency = np.arange(60) * 1.5, rng.uniform(0.2, 0.5, 60)
    sibs, _, _, _ = simulate_gene_drop(rng, 9, cm, frequency)
    untyped = np.full(60, MISSING)
    exact, subsets = (
        compute_sibship_ibd(
            sibs, untyped, untyped, cm, frequency, error_rate=0.001, max_exact=limit
        )[0]
        for limit in (9, 8)
    )
    assert 0 < np.sqrt(np.mean((exact - subsets) ** 2)) < 0.1
    assert np.linalg.eigvalsh(subsets).min() > -1e-12


def test_impossible_counts_are_made_consistent():
    impossible = np.array([[[2.0, 2, 2], [2, 2, 0], [2, 0, 2]]])
    repaired = make_positive_semidefinite(impossible)
    assert np.linalg.eigvalsh(impossible).min() < -0.5
    assert np.linalg.eigvalsh(repaired).min() > -1e-12
    assert np.allclose(repaired[0].diagonal(), 2)
    assert np.allclose(make_positive_semidefinite(repaired), repaired)


def test_mendelian_errors():
    sibs = np.array([[2, 1], [0, 2], [0, 2], [1, MISSING], [0, 0]])
    father = np.array([0, MISSING, 2, 2, 1])
    mother = np.array([1, MISSING, MISSING, 2, MISSING])
    assert find_mendelian_errors(sibs, father, mother).tolist() == [True, False, True, True, False]


def test_uncertain_dosages_are_not_called():
    calls = call_genotypes(np.array([0.02, 0.5, 1.95, np.nan]))
    assert calls.tolist() == [0, MISSING, 2, MISSING]
