from dataclasses import replace

import numpy as np
import pytest

from hess.core.features import Features
from hess.summaries import clumps
from hess.summaries.draws import ResponseDraws
from hess.summaries.loci import find_loci
from hess.summaries.options import SummaryOptions
from tests.summaries.builders import make_samples, make_study

DRAW = np.arange(200)


def make_linked_study(correlations, q):
    """Predictor 0, then one with each correlation to it."""
    noise = np.random.default_rng(0).normal(size=(40, len(correlations) + 1))
    Z = np.linalg.qr(noise - noise.mean(axis=0))[0].T
    r = np.array(correlations)[:, None]
    X = np.vstack([Z[0], r * Z[0] + np.sqrt(1 - r**2) * Z[1:]])
    return make_study(X, np.random.default_rng(1).normal(size=(q, 1, 40)))


def compute_loci(study, gamma):
    samples = make_samples(gamma)
    return find_loci(
        study, samples, ResponseDraws(samples.gamma, *gamma.shape[1:]), SummaryOptions()
    )


def test_clumps_equal_the_sequential_definition(monkeypatch):
    monkeypatch.setattr(clumps, "LEAD_BATCH_SIZE", 4)
    rng = np.random.default_rng(0)
    X, evidence = rng.normal(size=(90, 6)), rng.random(90)
    chromosome, r2 = np.arange(90) % 3, np.corrcoef(X) ** 2
    lead_of = np.full(90, -1)
    for lead in np.argsort(-evidence):
        if lead_of[lead] < 0 and evidence[lead] >= 0.4:
            lead_of[(lead_of < 0) & (r2[lead] >= 0.5) & (chromosome == chromosome[lead])] = lead
    predictors = Features.from_names(np.arange(90), chrom=chromosome)
    study = make_study(X, np.zeros((1, 1, 6)), predictors=predictors)
    result = clumps.clump_predictors(study, evidence, 0.4, 0.5)
    assert np.append(result.leads, -1)[result.locus_of].tolist() == lead_of.tolist()


def test_standardized_rows_have_unit_norm_with_many_samples(monkeypatch):
    monkeypatch.setattr(clumps, "ROW_BATCH_SIZE", 8)
    X = np.random.default_rng(0).binomial(2, np.linspace(0.02, 0.5, 20)[:, None], (20, 20_000))
    norms = np.linalg.norm(clumps.standardize_rows(X).astype(float), axis=1)
    assert norms == pytest.approx(1, abs=float(np.finfo(np.float32).eps))


def test_a_locus_probability_comes_from_joint_draws():
    gamma = np.zeros((200, 2, 2), bool)
    gamma[:, 0, 0], gamma[:, 0, 1] = DRAW < 120, DRAW >= 120
    gamma[:, 1, 0] = gamma[:, 1, 1] = DRAW < 80
    split, together = (
        compute_loci(make_linked_study([-0.9], 2), gamma).build_link_table().to_dicts()
    )
    assert (split["probability"], split["called"], split["credible_set"]) == (1, True, "snp0,snp1")
    assert split["purity"] == pytest.approx(0.9)
    assert (together["probability"], together["credible_set"]) == (0.4, None)
    assert together["candidates"] == "snp0"


def test_a_set_includes_a_proxy_outside_the_locus_but_not_a_second_signal():
    gamma = np.zeros((200, 1, 3), bool)
    gamma[:, 0] = np.c_[DRAW < 170, DRAW >= 170, DRAW >= 0]
    rows = compute_loci(make_linked_study([0.6, 0.6], 1), gamma).build_link_table()
    assert dict(rows["locus", "credible_set"].rows()) == {
        "snp2": "snp2",
        "snp0": "snp0,snp1",
        "snp1": None,
    }


def test_a_hotspot_that_ld_splits_is_found_by_locus_with_its_genes_and_aliases():
    q, unlinked = 12, 30
    study = replace(
        make_linked_study([0.9] + [0] * unlinked, q),
        predictors=Features.from_names(
            [f"snp{j}" for j in range(32)], chrom=["1"] * 32, pos=1e7 * np.arange(1, 33)
        ),
        aliases=Features.from_names(["twin"], chrom=["1"], pos=[2.5e7]),
        alias_of=np.array([1]),
        responses=Features.from_names(
            [f"gene{k}" for k in range(q)], chrom=["1"] + ["2"] * 11, pos=np.full(q, 2.2e7)
        ),
    )
    gamma = np.zeros((200, q, 32), bool)
    gamma[:110, :, 0] = gamma[110:, :, 1] = True
    gamma[:10, 0, 2:] = True
    loci = compute_loci(study, gamma)
    top = loci.build_hotspot_table().row(0, named=True)
    assert not len(loci.associations.called)
    assert np.flatnonzero(loci.associations.is_hotspot).tolist() == [0]
    assert (top["n_responses"], top["n_trans"], top["responses_low"]) == (12, 11, 12)
    assert (top["start"], top["end"], top["genes"]) == (1e7, 2.5e7, "gene0")
    assert top["predictors"] == loci.build_link_table()["credible_set"][0] == "snp0,snp1,twin"
