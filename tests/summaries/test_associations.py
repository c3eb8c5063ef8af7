import numpy as np
import pytest

from hess.core.features import Features
from hess.summaries.associations import AssociationResults
from hess.summaries.genome import compute_default_cis_window
from hess.summaries.options import SummaryOptions
from tests.summaries.builders import draw_gamma, make_noise_study, make_samples


def make_associations(study, gamma, **options):
    return AssociationResults(study, make_samples(gamma), SummaryOptions(**options))


def test_pairs_tied_at_one_are_ordered_by_their_evidence():
    study = make_noise_study(p=3, q=3)
    study.Y[:] += np.array([1, 9, 3])[:, None, None] * study.X[:, None]
    study.Y[1, 0, :4] = np.nan
    table = make_associations(study, draw_gamma(np.eye(3))).association_table
    assert table["response"].to_list() == ["gene1", "gene2", "gene0"]


def test_hotspot_columns_match_the_draws():
    mppi = np.zeros((40, 3))
    mppi[:12, 0], mppi[:, 1] = 1, 0.2
    gamma = draw_gamma(mppi)
    table = make_associations(make_noise_study(3, 40), gamma).hotspots
    counts = gamma.sum(axis=1)
    low, high = np.quantile(counts, [0.025, 0.975], axis=0, method="inverted_cdf")
    assert table["n_responses"].to_list() == [12, 0, 0]
    assert table["expected_responses"].to_numpy() == pytest.approx(counts.mean(axis=0))
    assert table["responses_low"].to_list() == low.tolist()
    assert table["responses_high"].to_list() == high.tolist()
    assert table["size_probability"].to_numpy() == pytest.approx((counts >= 10).mean(axis=0))


def test_links_are_cis_near_the_gene_or_through_an_alias():
    study = make_noise_study(
        1,
        5,
        predictors=Features.from_names(["lead"], chrom=["1"], pos=[5000]),
        aliases=Features.from_names(["twin"], chrom=["1"], pos=[9000]),
        alias_of=np.array([0]),
        responses=Features.from_names(
            ["by_end", "by_alias", "far", "elsewhere", "unplaced"],
            chrom=["1", "1", "1", "2", ""],
            pos=[1000, 9050, 7000, 5000, np.nan],
            end=[4900, np.nan, 7100, 5000, np.nan],
        ),
    )
    associations = make_associations(study, draw_gamma(np.ones((5, 1))), cis_window=100)
    assert associations.mppi_table["link"].to_list() == ["cis", "cis", "trans", "trans", None]
    assert associations.hotspots["n_trans"].to_list() == [3]
    assert all(set(table["aliases"]) == {"twin"} for table in associations.build_tables().values())


@pytest.mark.parametrize(("length", "window"), [(2e8, 1e6), (8e5, 4e4)])
def test_the_cis_window_shrinks_in_a_small_genome(length, window):
    markers = Features.from_names(
        list("abc"), chrom=list("123"), pos=[length / 2, length, length * 3]
    )
    assert compute_default_cis_window(markers) == window
