"""`hess export`, `hess mediate` and cross-mappability on one small fit of a VCF file."""

import json
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from scipy.special import softmax

from hess import api

SAMPLE_COUNT, VARIANT_COUNT, GENE_COUNT = 150, 24, 16
HOTSPOT, TARGETS = 20, range(8, 16)  # variants 0 to 11 are on chromosome 1, and the rest on 2
SAMPLES = [f"s{index:03}" for index in range(SAMPLE_COUNT)]
RNG = np.random.default_rng(0)
X = RNG.binomial(2, 0.35, (VARIANT_COUNT, SAMPLE_COUNT))
X[3] = 2 - X[2]  # an alias with the opposite allele
AGE = RNG.normal(size=SAMPLE_COUNT)
Y = RNG.normal(size=(2, GENE_COUNT, SAMPLE_COUNT)) + AGE
Y[:, 0] += 1.2 * X[2] - X[7]
Y[0, 1] += 1.5 * X[5]
Y[:, TARGETS] += X[HOTSPOT]
Y[1, 0, :10] = np.nan


def read_tsv(path):
    return pl.read_csv(path, separator="\t", null_values="NA")


@pytest.fixture(scope="module", name="directory")
def fit_study(tmp_path_factory):
    directory = tmp_path_factory.mktemp("export")
    lines = [
        "##fileformat=VCFv4.2\n##contig=<ID=1>\n##contig=<ID=2>",
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
        "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t" + "\t".join(SAMPLES),
    ]
    for index, row in enumerate(X):
        calls = "\t".join(np.array(["0/0", "0/1", "1/1"])[row])
        lines.append(f"{1 + index // 12}\t{1000 + index}\trs{index}\tA\tG\t.\t.\t.\tGT\t{calls}")
    (directory / "X.vcf").write_text("\n".join(lines) + "\n")
    genes = [f"gene{index}" for index in range(GENE_COUNT)]
    for name, values in zip(("heart", "liver"), Y, strict=True):
        table = pl.DataFrame({"sample": SAMPLES, **dict(zip(genes, values, strict=True))})
        table.fill_nan(None).write_csv(directory / f"{name}.csv", null_value="NA")
    pl.DataFrame({"sample": SAMPLES, "age": AGE}).write_csv(directory / "covariates.csv")
    chromosomes = [1] * 7 + [2] + [1] * 8 + [2]
    positions = {"id": [*genes, "pseudogene"], "chrom": chromosomes, "pos": 900}
    pl.DataFrame(positions).write_csv(directory / "genes.csv")
    (directory / "pairs.txt").write_text("pseudogene\tgene8\t12.5\ngene9\tpseudogene\t0\n")
    data = {
        "predictors": "X.vcf",
        "responses": {"heart": "heart.csv", "liver": "liver.csv"},
        "covariates": "covariates.csv",
        "response_map": "genes.csv",
        "cross_mappability": "pairs.txt",
    }
    prior = {"cis_window": 1000, "hidden_factors": 0, "drop_outliers": False}
    sampler = {"sweeps": 150, "burn_in": 50, "chains": 2}
    spec = {"data": data, "prior": prior, "sampler": sampler, "output": "results"}
    api.run(api.parse_spec(spec, directory), threads=1)
    for format_name in ("eqtl-catalogue", "weights"):
        api.export(directory / "results", format_name)
    return directory


def read_catalogue(directory, name):
    return pl.read_parquet(directory / "results" / "eqtl-catalogue" / f"{name}.parquet")


def fit_least_squares(condition, gene, variant):
    regressors = sm.add_constant(np.column_stack([X[variant], AGE]))
    return sm.OLS(Y[condition, gene], regressors, missing="drop").fit()


@pytest.mark.parametrize("variant", [2, 3])
def test_nominal_statistics_are_those_of_the_alt_allele(directory, variant):
    table = read_catalogue(directory, "liver.all")
    row = table.filter(gene_id="gene0", variant=f"chr1_{1000 + variant}_A_G").row(0, named=True)
    fit, calls = fit_least_squares(1, 0, variant), X[variant, 10:]
    expected = fit.params[1], fit.bse[1], fit.pvalues[1]
    assert (row["beta"], row["se"], row["pvalue"]) == pytest.approx(expected, rel=1e-4, abs=0)
    assert (row["ac"], row["an"], row["ma_samples"]) == (calls.sum(), 280, (X[2, 10:] > 0).sum())
    assert len(table) == GENE_COUNT * 12


def test_each_signal_has_a_column_and_a_credible_set_in_its_conditions(directory):
    sets = read_catalogue(directory, "heart.credible_sets").filter(pl.col("pip") > 0.4)
    members = sets.group_by("cs_id", maintain_order=True).agg("rsid")["rsid"].to_list()
    assert sorted(members) == [["rs2", "rs3"], ["rs5"], ["rs7"]]
    assert "gene1" not in read_catalogue(directory, "liver.lbf_variable")["molecular_trait_id"]
    factors = read_catalogue(directory, "heart.lbf_variable").filter(molecular_trait_id="gene0")
    for cs_id, variant, pip in sets.filter(gene_id="gene0")["cs_id", "variant", "pip"].rows():
        probabilities = softmax(factors[f"lbf_variable{cs_id[-1]}"].to_numpy())
        assert probabilities[factors["variant"].index_of(variant)] == pytest.approx(pip)
    assert not factors["lbf_variable3"].to_numpy().any()


def test_weights_predict_the_genetic_values(directory):
    predictions = read_tsv(directory / "results" / "weights" / "heart.predictions.tsv")
    assert (predictions["gene0"].to_numpy() - (1.2 * X[2] - X[7])).std() < 0.25


@pytest.mark.skipif(not shutil.which("plink2"), reason="plink2 is not installed")
def test_plink_computes_the_same_predictions(directory, tmp_path):
    weights = directory / "results" / "weights"
    expected = read_tsv(weights / "heart.predictions.tsv").drop("sample")
    command = ["plink2", "--vcf", directory / "X.vcf", "--out", tmp_path / "scores", "--score"]
    command += [weights / "heart.weights.tsv", "header-read", "cols=scoresums", "--memory", "640"]
    subprocess.check_output([*command, "--score-col-nums", f"3-{expected.width + 2}"])
    scores = read_tsv(tmp_path / "scores.sscore").select(f"{name}_SUM" for name in expected.columns)
    np.testing.assert_allclose(scores, expected, atol=1e-4)


def test_manova_gives_each_conditions_effect(directory, hess, tmp_path):
    hess("manova", directory / "results", f"--output={tmp_path}")
    row = read_tsv(tmp_path / "manova.tsv").filter(response="gene0", predictor="rs7")
    for condition, (name, first) in enumerate([("heart", 0), ("liver", 10)]):
        fit = fit_least_squares(condition, 0, 7)
        expected = fit.params[1], fit.bse[1], X[7, first:].mean() / 2
        actual = row[f"effect_{name}", f"se_{name}", f"af_{name}"].row(0)
        assert actual == pytest.approx(expected, rel=1e-5)


def list_hotspot_targets(signals):
    return set(signals.filter(called=True, link="trans", lead_predictor=f"rs{HOTSPOT}")["response"])


def test_a_cross_mapped_link_is_counted_and_not_called(directory):
    summary = api.summarize(directory / "results")
    signals = summary.tables["signals"]
    assert list_hotspot_targets(signals) == {f"gene{index}" for index in TARGETS[1:]}
    assert signals.filter(cross_mapped=True, probability=1)["response"].to_list() == ["gene8"]
    assert summary.facts["n_cross_mapped"] == 1
    assert summary.tables["associations"].filter(response="gene8", link="trans").is_empty()


def test_cross_mappability_can_be_given_after_the_fit(directory, hess, tmp_path):
    (tmp_path / "pairs.csv").write_text("Gene1,Gene2\r\nGENE10,gene7\r\n\r\ngene11,gene0\r\n")
    arguments = "summarize", directory / "results", "--no-figures", f"--output={tmp_path}"
    hess(*arguments, f"--cross-mappability={tmp_path / 'pairs.csv'}")
    expected = {f"gene{index}" for index in TARGETS if index != 10}
    assert list_hotspot_targets(read_tsv(tmp_path / "signals.tsv")) == expected
    assert json.loads((tmp_path / "summary.json").read_text())["n_cross_mapped"] == 1
    (tmp_path / "other.txt").write_text("a\tb\t1\n")
    output = hess(*arguments, f"--cross-mappability={tmp_path / 'other.txt'}", status=2)
    assert "lists none of the responses" in output


def test_mediate_says_when_there_is_no_good_candidate(directory, hess, tmp_path):
    output = hess("mediate", directory / "results", f"--output={tmp_path}")
    assert f"rs{HOTSPOT} (7 trans links): No good candidate among 1 gene" in output
    assert read_tsv(tmp_path / "mediation.tsv")["mediator"].to_list() == ["gene7"]
    assert api.mediate(directory / "results", window=0).is_empty()
    assert "--window must be" in hess("mediate", directory / "results", "--window=-1", status=2)
