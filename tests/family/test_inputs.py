"""Pedigrees, maps and IBD files within a whole study."""

import numpy as np
import polars as pl
import pytest

from hess.family.problem import list_sib_pairs

IBD_FILE_SETTING = "data.ibd=ibd.tsv"


def format_log(problem):
    return "\n".join(map(str, problem.study.processing_log.entries))


def build_ibd_table(problem):
    sibships, (first, second) = problem.sibships, list_sib_pairs(problem.sibships.sibship_index)
    locus, pair = np.indices(sibships.sharing.shape).reshape(2, -1)
    return pl.DataFrame(
        {
            "sample1": problem.study.samples[second[pair]],
            "sample2": problem.study.samples[first[pair]],
            "predictor": sibships.loci.names[locus],
            "ibd": sibships.sharing.ravel(),
        }
    )


def test_a_fam_file_and_the_order_of_rows_change_nothing(project):
    expected = project.prepare_problem().sibships.sharing
    pedigree_rows = project.read_table("pedigree").reverse()["family", "sample", "father", "mother"]
    (project.directory / "p.fam").write_text(
        "".join(f"{' '.join(p)} 0 -9\n" for p in pedigree_rows.rows())
    )
    for name in ("genotypes", "expression", "markers"):
        project.edit_table(name, pl.DataFrame.reverse)
    np.testing.assert_array_equal(
        project.prepare_problem("data.pedigree=p.fam").sibships.sharing, expected
    )


def test_parents_sharpen_ibd_and_imputation(make_project):
    truth = make_project().prepare_problem().study.X
    errors, variances = [], []
    for untyped in (0, 15, 30):
        problem = make_project(missing_genotypes=0.1, untyped_families=untyped).prepare_problem()
        errors.append(np.mean((problem.study.X - truth) ** 2))
        variances.append(problem.sibships.sharing.var())
    assert errors[0] < errors[2] < 0.6 * 0.1 * truth.var(axis=1).mean()
    assert variances == sorted(variances, reverse=True)


def test_half_sibs_and_unlisted_samples_are_dropped(project):
    mother = pl.when(sample="sib001").then(pl.lit("other")).otherwise("mother").alias("mother")
    project.edit_table(
        "pedigree", lambda t: t.with_columns(mother).filter(pl.col("sample") != "sib005")
    )
    problem = project.prepare_problem()
    assert len(problem.study.samples) == 118
    assert "Left out 1 half-sib" in format_log(problem)
    assert "absent from pedigree.tsv: sib005" in format_log(problem)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("pedigree", {"sample": "x" + pl.col("sample")}, "lists none of the samples"),
        ("pedigree", {"father": "f" + pl.col("sample"), "mother": 0}, "no two analysed samples"),
        ("markers", {"cM": pl.col("cM") / 100}, "not Morgans"),
        ("markers", {"cM": pl.col("pos")}, "cM long"),
        ("markers", {"cM": pl.col("cM").shuffle(1)}, "different orders"),
        ("markers", {"cM": 0, "pos": pl.col("pos") // 10**6}, "markers lie in the first"),
        ("genotypes", {"snp03": pl.col("snp03") * 2}, "allele counts from 0 to 2"),
    ],
)
def test_implausible_input_is_rejected(project, name, change, message):
    project.edit_table(name, lambda table: table.with_columns(**change))
    assert message in project.run_check(status=2)


def test_map_units(project):
    expected = project.prepare_problem().sibships.sharing
    project.edit_table("markers", lambda table: table.select("id", "chrom", position="cM"))
    for unit in ("cM", "Mb"):
        source = f"{{path: markers.tsv, position_unit: {unit}, columns: {{pos: position}}}}"
        problem = project.prepare_problem(f"data.predictor_map={source}")
        np.testing.assert_allclose(problem.sibships.sharing, expected, atol=1e-4)
        assert ("assumes 1 cM per Mb" in format_log(problem)) == (unit == "Mb")


def test_given_allele_frequencies_are_used(make_project):
    project = make_project(untyped_families=30)
    project.write_table("rare", project.read_table("markers").select("id", frequency=0.01))
    rare = project.prepare_problem("data.allele_frequencies=rare.tsv").sibships.sharing
    assert rare.mean() > project.prepare_problem().sibships.sharing.mean() + 0.02


@pytest.mark.parametrize("as_merlin", [False, True])
def test_given_ibd_is_read_back(project, as_merlin):
    computed = project.prepare_problem()
    table = build_ibd_table(computed).reverse()
    if as_merlin:
        two = (pl.col("ibd") - 1).clip(0)
        names = {"ID1": "sample1", "ID2": "sample2", "MARKER": "predictor"}
        table = table.select(FAMILY=1, **names, P1=pl.col("ibd") - 2 * two, P2=two)
    project.write_table("ibd", table)
    given = project.prepare_problem(IBD_FILE_SETTING).sibships
    assert given.loci.names.tolist() == computed.sibships.loci.names.tolist()
    np.testing.assert_allclose(given.sharing, computed.sibships.sharing, atol=1e-5)


def test_impossible_or_incomplete_ibd_still_gives_a_covariance(project):
    table = build_ibd_table(project.prepare_problem())[1:]
    project.write_table(
        "ibd", table.with_columns(ibd=np.random.default_rng(0).choice([0, 2], len(table)))
    )
    assert "lacks a pair, in 1 sibship" in project.run_model(f"--set={IBD_FILE_SETTING}", sweeps=60)
    first, second = np.triu_indices(4, 1)
    sharing = project.prepare_problem(IBD_FILE_SETTING).sibships.sharing.reshape(-1, 6)
    matrices = np.full((len(sharing), 4, 4), 2.0)
    matrices[:, first, second] = matrices[:, second, first] = sharing
    assert np.linalg.eigvalsh(matrices).min() > -1e-6


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.with_columns(ibd=pl.col("ibd") / 2), "double them"),
        (lambda t: t.with_columns(ibd=pl.col("ibd") + 1), "must be from 0 to 2"),
        (lambda t: t.with_columns(sample1=pl.lit("nobody")), "no pair of analysed sibs"),
        (lambda t: t.with_columns(ibd=pl.lit("high")), "line 2"),
        (lambda t: t.drop("ibd"), "needs a column ibd"),
        (lambda t: t.vstack(t.with_columns(ibd=2 - pl.col("ibd"))), "gives two values"),
    ],
)
def test_bad_ibd_files_are_rejected(project, change, message):
    project.write_table("ibd", change(build_ibd_table(project.prepare_problem())))
    assert message in project.run_check(IBD_FILE_SETTING, status=2)
