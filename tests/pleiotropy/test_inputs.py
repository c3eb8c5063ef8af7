import numpy as np
import polars as pl
import pytest
from bed_reader import to_bed

from hess.core.features import Features
from hess.pleiotropy.alleles import align_alleles
from hess.study.processing_log import ProcessingLog


def is_same_fit(first, second):
    first, second = (table.sort("predictor", "study") for table in (first, second))
    assert (first["coefficient"] != 0).any()
    return first["coefficient"].to_numpy() == pytest.approx(second["coefficient"], abs=1e-4)


def test_the_order_of_samples_predictors_and_groups_does_not_matter(project):
    expected = project.fit_coefficients()
    for name in ("Xa.tsv", "Yb.tsv", "groups.tsv"):
        project.edit_table(name, lambda table: table.sample(fraction=1, shuffle=True, seed=1))
    project.edit_table("Xb.tsv", lambda table: table.select("sample", *table.columns[:0:-1]))
    assert is_same_fit(project.fit_coefficients(), expected)


@pytest.mark.parametrize(
    ("control", "case"), [("1", "2"), ("Control", "CASE"), ("FALSE", "TRUE"), ("0.0", "1e0")]
)
def test_common_codings_of_the_outcome_are_understood(project, control, case):
    expected = project.fit_coefficients()
    recoded = pl.col("case").replace_strict({0: control, 1: case})
    project.edit_table("Ya.tsv", lambda table: table.with_columns(recoded))
    assert is_same_fit(project.fit_coefficients(), expected)


def test_other_codings_must_be_explicit(project):
    expected = project.fit_coefficients()
    recoded = pl.col("case").replace_strict({0: "well", 1: "ill"})
    project.edit_table("Ya.tsv", lambda table: table.with_columns(recoded))
    assert "has the values ill, well" in project.run_model(status=2)
    project.data["studies"]["a"]["coding"] = {"case": "ill", "control": "well"}
    assert is_same_fit(project.fit_coefficients(), expected)


def test_plink_files_that_count_opposite_alleles_give_the_same_fit(project, small_studies):
    expected = project.fit_coefficients()
    for cohort, name in zip(small_studies.cohorts, "ab", strict=True):
        swapped = (np.arange(24) % 4 == 0) & (name == "b")
        properties = {
            "iid": cohort.samples,
            "pheno": (1 + cohort.is_case).astype(str),
            "sid": small_studies.predictors.names,
            "allele_1": np.where(swapped, "G", "A"),
            "allele_2": np.where(swapped, "A", "G"),
        }
        counts = np.where(swapped, 2 - cohort.X.T, cohort.X.T)
        to_bed(project.directory / f"{name}.bed", counts, properties)
        project.data["studies"][name] = {"predictors": f"{name}.bed", "outcome": f"{name}.fam"}
    actual = project.fit_coefficients()
    assert is_same_fit(actual, expected)
    assert set(actual["counted_allele"]) == {"A"}
    project.data["keep_predictors"] = ["snp01", "snp05"]
    assert project.run_model().count("Dropped 22 predictors outside") == 2  # as each file is read


@pytest.mark.parametrize(
    ("reference_alleles", "given", "dosage", "strands_differ", "expected"),
    [
        ("A/G", "a/g", 0.4, False, 0.4),
        ("A/G", "G/A", 0.4, False, 1.6),
        ("A/G", "T/C", 0.4, False, 0.4),
        ("A/G", "C/T", 0.4, False, 1.6),
        ("A/G", "A/C", 0.4, False, None),
        ("A/", "G/", 0.4, False, 1.6),
        ("A/", "A/", 0.4, False, 0.4),
        ("G/A", "0/G", 0.0, False, 2.0),
        ("A/G", "/", 0.4, False, 0.4),
        ("A/T", "A/T", 1.6, False, 1.6),
        ("A/T", "A/T", 1.6, True, 0.4),
        ("A/T", "T/A", 0.4, True, 0.4),
        ("A/T", "A/T", 1.1, True, None),
    ],
)
def test_alleles_are_aligned(reference_alleles, given, dosage, strands_differ, expected):
    def build_features(*pairs):
        counted, other = zip(*(pair.split("/") for pair in pairs), strict=True)
        return Features.from_names(["tested", "beside"], counted_allele=counted, other_allele=other)

    X, observed = np.full((2, 3), dosage), build_features(given, "T/C" if strands_differ else "A/G")
    usable = align_alleles(
        build_features(reference_alleles, "A/G"), np.full(2, 0.4), observed, X, "b", ProcessingLog()
    )
    assert (X[0, 0] if usable[0] else None) == pytest.approx(expected)


def test_missing_data_are_dropped_or_imputed_and_logged(project):
    first_three = pl.int_range(pl.len()) < 3
    project.edit_table("Xb.tsv", lambda table: table.drop("snp24"))
    project.edit_table(
        "Xa.tsv", lambda t: t.with_columns(snp02=pl.when(~first_three).then("snp02"))
    )
    project.edit_table("Yb.tsv", lambda t: t.with_columns(case=pl.when(~first_three).then("case")))
    output = project.run_model()
    assert "Dropped 1 predictor without values in b: snp24" in output
    assert "Dropped 3 samples of b without an outcome" in output
    assert "Imputed 3 missing genotypes" in output


def test_a_covariate_absorbs_the_effect_that_it_explains(project):
    for name in "ab":
        covariate = project.read_table(f"X{name}.tsv").select("sample", ancestry="snp01")
        project.edit_table(
            f"Y{name}.tsv", lambda table, new=covariate: table.join(new, on="sample")
        )
        project.data["studies"][name]["covariates"] = f"Y{name}.tsv"
    assert set(project.fit_coefficients().filter("selected")["predictor"]) >= {"snp05"}
    assert project.read_table("results/coefficients.tsv")["coefficient"][:2].to_list() == [0, 0]
    terms = project.read_table("results/unpenalised.tsv")
    assert terms["term"].to_list() == ["intercept", "ancestry"] * 2
    assert (terms["coefficient"][1::2] > 0.8).all()


def test_a_covariate_that_is_the_outcome_is_rejected(project):
    project.read_table("Ya.tsv").rename({"case": "clinic"}).write_csv(project.directory / "Z.csv")
    project.data["studies"]["a"]["covariates"] = "Z.csv"
    assert "(clinic) separate its cases from its controls" in project.run_model(status=2)


def test_genes_and_pathways_are_both_reported(project):
    pathway = pl.when(pl.col("group") < "gene4").then(pl.lit("repair")).otherwise(pl.lit("clock"))
    project.edit_table(
        "groups.tsv", lambda table: table.select("id", gene="group", pathway=pathway)
    )
    labels = ("group", "gene", "pathway")
    assert project.fit_coefficients().select(labels).row(0) == ("gene1", "gene1", "repair")
    project.data["groups"] = {"path": "groups.tsv", "columns": {"group": "pathway"}}
    assert project.fit_coefficients().select(labels).row(0) == ("repair", "gene1", "repair")


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        (
            "groups.tsv",
            lambda t: pl.concat([t, t[:1].with_columns(group=pl.lit("gene2"))]),
            "lines 2, 26: the groups overlap. snp01 is in gene1 and gene2",
        ),
        ("groups.tsv", lambda t: t[2:], "no group for 2 of the predictors: snp01, snp02"),
        ("groups.tsv", lambda t: t.rename({"group": "x"}), "no column named group"),
        ("Yb.tsv", lambda t: t.with_columns(case=1), "Yb.tsv: the outcome case has only one class"),
        ("Yb.tsv", lambda t: t.with_columns(case=pl.int_range(150) % 3), "values 0, 1, 2"),
        ("Yb.tsv", lambda t: t.select("sample", a="case", b="case"), "which is the outcome"),
        ("Yb.tsv", lambda t: t.with_columns(case=pl.int_range(150) == 0), "at least 2 in each"),
        ("Xb.tsv", lambda t: t.rename(lambda c: c.replace("snp", "rs")), "no predictor in common"),
        ("Xb.tsv", lambda t: t.with_columns(pl.col("snp02") * -1e200), "snp02 has a value of size"),
    ],
)
def test_bad_input_is_named(project, file, change, message):
    project.edit_table(file, change)
    assert message in project.run_model(status=2)


def test_ungrouped_predictors_can_be_left_out(project):
    project.edit_table("groups.tsv", lambda table: table[:20])
    project.data["drop_ungrouped"] = True
    assert project.fit_coefficients()["predictor"].n_unique() == 20


def test_leaking_weights_need_the_bootstrap(project):
    leaking = {"penalty": {"weights": "adaptive"}, "cross_validation": {"refit_weights": False}}
    assert "bootstrap.resamples cannot be 0" in project.run_model(status=2, **leaking)


def test_a_predictor_in_other_units_needs_scaling(project):
    project.edit_table("Xa.tsv", lambda table: table.with_columns(pl.col("snp02") * 1000))
    assert "snp02 has range 2000" in project.run_model(status=2, penalty={"alpha": 1})
    scaled = project.fit_coefficients(penalty={"alpha": 1, "scale": True})
    assert "snp01" in scaled.filter("selected")["predictor"]


def test_only_suspect_data_give_warnings(project):
    assert "Warning" not in project.run_model()
    project.edit_table("Xb.tsv", lambda table: table.with_columns(snp03=(pl.col("snp03") == 2) + 0))
    project.edit_table("Xa.tsv", lambda table: table.with_columns(snp03=2 - (pl.col("snp03") == 2)))
    project.edit_table(
        "Xa.tsv", lambda table: table.with_columns(snp08=project.read_table("Ya.tsv")["case"])
    )
    output = project.run_model()
    assert "its direction is reversed: snp03." in output
    assert "only the penalty keeps the fit finite: snp08." in output
    project.data["studies"]["b"] = project.data["studies"]["a"]
    assert "a and b share 150 samples" in project.run_model()


def test_excluded_samples_are_matched_in_every_study(project):
    project.data["exclude_samples"] = ["study2_001", "nobody"]
    output = project.run_model()
    assert "Dropped 1 sample of b in exclude_samples" in output
    assert "no match for 1 name in data.exclude_samples: nobody" in output
