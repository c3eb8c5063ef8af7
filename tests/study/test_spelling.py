"""Names, ID columns and sample maps across the files of a study."""

import numpy as np
import pytest

from hess.core.errors import InputError
from tests.study.files import get_logged_names, write_rows, write_table


def list_warnings(study):
    return [str(entry) for entry in study.processing_log.entries if entry.warning]


@pytest.mark.parametrize(
    ("genotyped", "expressed"),
    [("{:03}", "{}"), ("{}", "X{}"), ("D{0}_D{0}", "D{}"), ("D{}", "fam{0}_D{0}")],
)
def test_respelt_samples_all_match(toy, genotyped, expressed):
    numbers = range(90, 120)
    toy.samples = [genotyped.format(number) for number in numbers]
    names = [expressed.format(number) for number in numbers]
    path = write_table(toy.directory / "R.tsv", toy.Y.T[:, ::-1], toy.genes, names[::-1])
    study = toy.assemble(predictors=toy.write_vcf(), responses=path, exclude_samples=[names[0]])
    pairs = sorted(zip(study.Y[0, 0], study.X[0], strict=True))
    assert pairs == sorted(zip(toy.Y[1:, 0], toy.X[1:, 0], strict=True))


def test_a_gene_with_two_versions_is_one_response(toy):
    def list_genes(suffix):
        return [f"ENSG0{k}{suffix}" for k in range(4)]

    files = {
        name: toy.write_table(name, toy.Y, list_genes(f".{len(name)}"))
        for name in ("lung", "liver")
    }
    rows = [["id", "chrom", "pos"], *([name, 1, 5] for name in list_genes(""))]
    study = toy.assemble(
        responses=files,
        response_map=write_rows(toy.directory / "genes.tsv", rows),
        keep_responses=list_genes(".9")[1:],
    )
    assert study.responses.names.tolist() == list_genes(".4")[1:]
    assert study.responses.pos.tolist() == [5] * 3
    np.testing.assert_array_equal(study.Y[:, 1], toy.Y.T[1:])


def test_respelt_predictors_are_selected_from_a_binary_file(toy):
    study = toy.assemble(predictors=toy.write_bed(), keep_predictors=["RS02", "rs05"])
    assert study.predictors.names.tolist() == ["rs02", "rs05"]


def test_losing_many_samples_or_genes_is_a_warning_with_examples(toy):
    names = [*toy.samples[:10], *(f"rat{i}" for i in range(20))]
    liver = write_table(toy.directory / "liver", toy.Y, names, ["g01", "a", "b", "c"])
    study = toy.assemble(
        responses={"heart": toy.write_table("heart", toy.Y, toy.genes), "liver": liver}
    )
    genes, samples = list_warnings(study)
    assert all(part in genes for part in ("Only 1 of the 4", "g02", "a, b, c"))
    assert all(part in samples for part in ("20 of the 30", "s11", "rat0"))


@pytest.mark.parametrize("header", [[], [["FID", "IID"]], [["#FID", "IID"]]])
@pytest.mark.parametrize("family", ["0", "{}", "fam"])
def test_a_two_column_sample_list(toy, header, family):
    rows = [[family.format(name), name] for name in toy.samples[:3]]
    study = toy.assemble(exclude_samples=write_rows(toy.directory / "remove", header + rows, " "))
    assert study.samples.tolist() == toy.samples[3:]
    assert not list_warnings(study)


@pytest.mark.parametrize("name", ["pca.eigenvec", "covariates.txt"])
@pytest.mark.parametrize("family", ["{name}", "0", "{group}", "fam{group}", "f{name}"])
@pytest.mark.parametrize("prefix", ["s", ""])
def test_headerless_fid_and_iid(toy, name, family, prefix):
    toy.samples = [f"{prefix}{100 + i}" for i in range(30)]
    values = np.random.default_rng(1).normal(size=(30, 2)).round(3)
    rows = [
        [family.format(name=sample, group=i // 3 + 1), sample, *values[i]]
        for i, sample in enumerate(toy.samples)
    ]
    study = toy.assemble(covariates=write_rows(toy.directory / name, rows[::-1], " "))
    np.testing.assert_array_equal(study.covariates.values, values.T)


@pytest.mark.parametrize("cells", [["male", "female"], [1, 54]])
def test_the_first_row_of_headerless_covariates_is_data(toy, cells):
    toy.samples[0] = "Ann"
    rows = [[name, cells[i % 2]] for i, name in enumerate(toy.samples)]
    study = toy.assemble(covariates=write_rows(toy.directory / "covariates", rows))
    assert study.covariates.values.shape == (1, 30)


@pytest.mark.parametrize(
    ("label", "columns"),
    [
        ("genotype_id", ["age"]),
        ("genotype_id", ["genotype_id", "age"]),
        ("rat", ["age"]),
        ("rat", {"id": "rat", "use": "age"}),
        ("rat", {"id": 2, "use": ["age"]}),
    ],
)
def test_of_several_id_columns_the_one_that_matches_is_used(toy, label, columns):
    rows = [[f"R{i}", name, i] for i, name in enumerate(toy.samples)]
    path = write_rows(toy.directory / "samples", [["sample_id", label, "age"], *rows[::-1]])
    study = toy.assemble(covariates={"path": path, "columns": columns})
    assert study.covariates.values.tolist() == [list(range(30))]


@pytest.mark.parametrize("label", ["rat", "sample"])
def test_ids_and_sample_annotations_are_not_responses(toy, label):
    rows = [[i + 1, 900 + i, name, i % 2, 20 + i, *toy.Y[i]] for i, name in enumerate(toy.samples)]
    header = ["no", "array_id", label, "Sex", "age", *toy.genes]
    study = toy.assemble(responses=write_rows(toy.directory / "Y", [header, *rows]))
    np.testing.assert_array_equal(study.Y[:, 0], toy.Y.T)
    assert get_logged_names(study, "annotation of the samples") == ["Sex", "age"]


def test_row_numbers_from_0_do_not_shift_the_samples(toy):
    toy.samples = [str(i + 1) for i in range(30)]
    path = write_table(toy.directory / "indexed", toy.Y, range(30), toy.genes, corner="")
    with pytest.raises(InputError, match="looks like row numbers"):
        toy.assemble(responses=path)


def test_unnamed_genotypes_and_a_square_table_need_the_key(toy):
    rows = [[name, "A", "G", *counts] for name, counts in zip(toy.snps, toy.X.T, strict=True)]
    square = toy.write_table("Y", np.eye(30), [f"g{k}" for k in range(30)])
    with pytest.raises(InputError, match="samples_in"):
        toy.assemble(predictors=write_rows(toy.directory / "mean", rows), responses=square)


@pytest.mark.parametrize("header", [["sample_id", "genotype_id"], ["rna", "dna"], None])
@pytest.mark.parametrize("step", [1, -1])
def test_a_sample_map_turns_specimens_into_donors(toy, header, step):
    specimens = [f"ERR{i}" for i in range(30)]
    rows = [*([header] if header else []), *zip(specimens, toy.samples, strict=True)]
    keys = {
        "responses": write_table(toy.directory / "Y", toy.Y.T, toy.genes, specimens),
        "covariates": write_table(toy.directory / "C", np.c_[0:30], specimens, ["age"]),
    }
    with pytest.raises(InputError, match=r"data\.sample_map"):
        toy.assemble(**keys)
    sample_map = write_rows(toy.directory / "map", [row[::step] for row in rows])
    study = toy.assemble(sample_map=sample_map, **keys)
    np.testing.assert_array_equal(study.Y[:, 0], toy.Y.T)
    assert study.covariates.values.tolist() == [list(range(30))]


def test_a_sample_map_corrects_mixups_in_one_condition(toy):
    rows = [["sample", "condition", "best_match"], ["s01", "islet", "s02"], ["s02", "islet", "s01"]]
    rows += [["s03", "islet", "s04"], ["s05", "islet", "NA"]]
    study = toy.assemble(
        responses={name: toy.write_table(name, toy.Y, toy.genes) for name in ("islet", "liver")},
        covariates=toy.write_table("C", np.c_[0:30], ["age"]),
        sample_map=write_rows(toy.directory / "mixups.tsv", rows),
    )
    expected = toy.Y[[1, 0, *range(2, 30)]]
    expected[[2, 4]] = np.nan
    np.testing.assert_array_equal(study.Y[:, 0], expected.T)
    np.testing.assert_array_equal(study.Y[:, 1], toy.Y.T)
    assert study.covariates.values.tolist() == [list(range(30))]
    assert get_logged_names(study, "repeating a donor") == ["s03"]
