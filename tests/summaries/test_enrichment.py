import numpy as np
import polars as pl
import pytest
from scipy.stats import fisher_exact

from hess.readers.gene_sets import read_gmt
from tests.summaries.builders import draw_gamma, make_noise_study, make_problem, save_run


@pytest.fixture
def run(tmp_path):
    mppi = np.zeros((60, 40))
    mppi[:10, 3] = 1
    return save_run(tmp_path, make_problem(make_noise_study(40, 60)), draw_gamma(mppi, 20))


def write_gmt(path, **sets):
    path.write_text("".join("\t".join([name, "", *genes]) + "\n" for name, genes in sets.items()))
    return path


@pytest.mark.parametrize("unit", ["locus", "predictor"])
def test_hotspots_get_fishers_one_sided_test(hess, run, unit):
    gmt = write_gmt(
        run / "sets.gmt",
        hit=[f"GENE{k}" for k in range(3, 12)] + ["not_analysed"],
        miss=[f"gene{k}" for k in range(20, 30)],
        small=["gene0", "gene1"],
    )
    assert "1 enriched set" in hess("enrich", run, gmt, "--by", unit)
    (row,) = pl.read_csv(run / "enrichment.tsv", separator="\t").to_dicts()
    p_value = fisher_exact([[7, 3], [2, 48]], alternative="greater").pvalue
    assert (row["predictor"], row["gene_set"], row["overlap"]) == ("snp3", "hit", 7)
    assert (row["p_value"], row["adjusted_p"]) == pytest.approx((p_value, 2 * p_value), rel=1e-6)


def test_probes_of_one_gene_count_once(hess, run):
    genes = run / "genes.csv"
    genes.write_text("probe,symbol\n" + "".join(f"gene{k},G{k // 2}\n" for k in range(60)))
    gmt = write_gmt(run / "sets.gmt", hit=["G0", "G1", "G9"])
    assert "the sets have G0" in hess("enrich", run, gmt, status=2)
    hess("enrich", run, gmt, "--genes", genes, "--predictor", "snp3")
    table = pl.read_csv(run / "enrichment.tsv", separator="\t")
    assert table["overlap", "n_genes", "universe", "genes"].rows() == [(2, 5, 30, "G0,G1")]


def test_an_unbalanced_quote_loses_no_gene(tmp_path):
    (tmp_path / "sets.gmt").write_bytes(b'a\t"5 prime\tx\t"y"\t\t\r\n\r\n')
    assert [(one.name, one.genes) for one in read_gmt(tmp_path / "sets.gmt")] == [("a", ["x", "y"])]


@pytest.mark.parametrize(
    ("text", "message"),
    [("a,b,c\n", "line 1"), ("a\t\tx\na\t\ty\n", "also named"), ("a\tb\n", "lists no genes")],
)
def test_a_bad_gmt_file_is_rejected(hess, run, text, message):
    (run / "sets.gmt").write_text(text)
    assert message in hess("enrich", run, run / "sets.gmt", status=2)
