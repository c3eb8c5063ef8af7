"""Files as other programs wrote them, against what is known of their contents."""

import numpy as np
import pytest

from hess.readers.formats import read_matrix
from hess.readers.maps import read_map
from hess.readers.text.table import read_table
from hess.spec.data import Data, Source
from hess.study.matching import match_study


@pytest.fixture
def read_shared(shared_data):
    return lambda name, **options: read_matrix(Source(path=shared_data / name, **options))


def find_strongest_association(study):
    r = np.corrcoef(study.X[varies := study.X.std(axis=1) > 0], study.Y[:, 0])
    r = r[: varies.sum(), varies.sum() :]
    j, k = np.unravel_index(np.nanargmax(np.abs(r)), r.shape)
    return study.predictors.names[varies][j], study.responses.names[k], round(r[j, k], 3)


@pytest.mark.parametrize(
    ("directory", "expression", "covariates", "sizes", "expected"),
    [
        (
            "formats_fastqtl",
            "phenotypes.bed.gz",
            "covariates.txt.gz",
            (373, 1294, 364, 4),
            ("snp_22_17542810", "ENSG00000237438.1", -0.362),
        ),
        (
            "formats_qtltools",
            "genes.50percent.chr22.bed.gz",
            "genes.covariates.pc50.txt.gz",
            (358, 642, 608, 53),
            ("22_24334948", "ENSG00000184674.8", -0.809),
        ),
    ],
)
def test_vcf_with_phenotype_bed(shared_data, directory, expression, covariates, sizes, expected):
    directory = shared_data / directory
    study = match_study(
        Data(
            predictors=directory / "genotypes.excerpt.vcf.gz",
            responses=directory / expression,
            covariates=directory / covariates,
        )
    )
    assert (len(study.samples), len(study.X), len(study.Y), len(study.covariates.names)) == sizes
    assert find_strongest_association(study) == expected
    assert set(study.predictors.chrom) == set(study.responses.chrom) == {"22"}


def test_matrix_eqtl(shared_data):
    files = {"predictors": "SNP", "responses": "GE", "covariates": "Covariates"}
    files |= {"predictor_map": "snpsloc", "response_map": "geneloc"}
    directory = shared_data / "formats_matrixeqtl"
    study = match_study(Data(**{key: directory / f"{name}.txt" for key, name in files.items()}))
    for values, name in ((study.X, "SNP"), (study.Y[:, 0], "GE")):
        expected = np.genfromtxt(directory / f"{name}.txt", skip_header=1)[:, 1:]
        np.testing.assert_array_equal(values, expected)
    assert study.covariates.names.tolist() == ["gender", "age"]
    assert (study.predictors.pos[1], study.responses.end[1]) == (752565, 762565)


@pytest.mark.parametrize("text", ["raw", "traw"])
@pytest.mark.parametrize(("stem", "shape"), [("sample", (20, 120)), ("geuvadis", (642, 358))])
def test_bed_agrees_with_plinks_own_decoding(read_shared, stem, shape, text):
    bed, decoded = (
        read_shared(f"formats_plink/{stem}.bed"),
        read_shared(f"formats_plink/{stem}.{text}"),
    )
    assert bed.values.shape == shape
    assert decoded.samples.tolist() == bed.samples.tolist()
    assert decoded.features.names.tolist() == bed.features.names.tolist()
    counts_first_allele = (
        stem == "sample"
    )  # PLINK 1 counts column 5 of the .bim, and PLINK 2 column 6
    np.testing.assert_array_equal(
        decoded.values, bed.values if counts_first_allele else 2 - bed.values
    )
    allele = bed.features.counted_allele if counts_first_allele else bed.features.other_allele
    assert decoded.features.counted_allele.tolist() == allele.tolist()


def test_bed_agrees_with_the_vcf_that_it_was_made_from(read_shared):
    bed, vcf = (
        read_shared("formats_plink/geuvadis"),
        read_shared("formats_qtltools/genotypes.excerpt.vcf.gz"),
    )
    np.testing.assert_array_equal(bed.values, vcf.values)
    np.testing.assert_array_equal(bed.features.pos, vcf.features.pos)


@pytest.mark.parametrize("name", ["sample.map", "sample.bim"])
def test_plink_maps(shared_data, name):
    sites = read_map(Source(path=shared_data / "formats_plink" / name))
    assert (len(sites), sites.names[1], sites.pos[1]) == (20, "IGR1119a_1", 274541)


@pytest.mark.parametrize(("name", "n"), [("set1a.vcf", 60), ("set1b.vcf", 40)])
def test_dosages_come_before_calls(shared_data, read_shared, name, n):
    lines = (shared_data / "formats_vcf" / name).read_text().splitlines()
    cells = np.array([[c.split(":")[:2] for c in line.split()[9:]] for line in lines[-10:]])
    assert cells.shape[:2] == (10, n)
    np.testing.assert_array_equal(
        read_shared(f"formats_vcf/{name}").values, cells[..., 1].astype(np.float32)
    )
    calls = read_shared(f"formats_vcf/{name}", field="GT")
    np.testing.assert_array_equal(calls.values, np.char.count(cells[..., 0], "1"))


def test_vcf_without_ids_under_another_suffix(read_shared):
    matrix = read_shared("formats_vcf/vcf_sample.vfc.gz")
    assert matrix.values.shape == (65, 2535)
    assert matrix.features.names[0] == "20:60343:G:A"


@pytest.mark.parametrize("name", ["default.txt", "tab_noquote.txt", "csv", "csv2.csv"])
def test_r_tables_hold_the_same_numbers_as_the_guess_files(shared_data, read_shared, name):
    directory = shared_data / "formats_r_write_table"
    responses = {"path": directory / f"rat_Hopx.{name}", "columns_are": "conditions"}
    study = match_study(Data(predictors=directory / "rat_X.default.txt", responses=responses))
    order = np.argsort(study.samples.astype(int))
    assert (study.X.shape, study.Y.shape) == ((770, 29), (1, 4, 29))
    X, Y = (read_shared(f"formats_guess_hess/data-{part}-C-CODE.txt") for part in ("X", "Y-ALL"))
    np.testing.assert_array_equal(study.X[:, order], X.values)
    np.testing.assert_allclose(study.Y[0][:, order], Y.values, atol=1e-4)


def test_quoted_annotation_with_a_short_header(shared_data):
    path = shared_data / "formats_r_write_table" / "GeneExpression_Yeast_Annotation.txt"
    table = read_table(Source(path=path), {"orf": (), "description": ()})
    assert table.get_raw_cells("orf")[0] == "YLR094C"
    assert table.get_raw_cells("description")[1].startswith(
        "BioProcess=biological_process unknown|"
    )


@pytest.mark.parametrize(("name", "counts"), [("Y_example", [2, 2, 2]), ("Y_multi_3", [3, 3])])
def test_the_original_programs_files(read_shared, name, counts):
    Y = read_shared(f"formats_original/{name}.txt")
    assert Y.condition_counts.tolist() == counts
    assert Y.values[:2, 0].tolist() == [4.4862, 9.096]
    assert read_shared("formats_original/X_example.txt").values.shape == (770, 29)


def test_covariates_under_an_empty_first_cell(read_shared):
    matrix = read_shared(
        "formats_tensorqtl/GEUVADIS.445_samples.covariates.txt", samples_in="columns"
    )
    assert matrix.values.shape == (26, 445)
    assert (matrix.features.names[0], matrix.samples[0]) == ("PC1", "HG00096")
