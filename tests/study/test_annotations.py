import numpy as np

from hess.study.subset import take_samples
from tests.study.files import write_rows


def test_sex_comes_from_the_psam_and_follows_its_samples(toy):
    path = toy.write_pgen()
    codes = ["1", "F", "NA"] * 10
    rows = zip(toy.samples[::-1], codes, strict=True)
    write_rows(path.with_suffix(".psam"), [["#IID", "SEX"], *rows])
    study = toy.assemble(predictors=path)
    assert study.sex.tolist() == [0, 2, 1] * 10
    assert take_samples(study, np.array([2, 1])).sex.tolist() == [1, 2]


def test_sex_is_none_where_the_genotype_files_give_none(toy):
    assert toy.assemble(predictors=toy.write_bed()).sex is None


def test_gene_symbols_come_from_the_response_map(toy):
    rows = [["id", "chrom", "pos", "name"], ["g02", 1, 5, "Hopx"], ["g03", 1, 9, "NA"]]
    study = toy.assemble(response_map=write_rows(toy.directory / "genes.tsv", rows))
    assert study.responses.symbol.tolist() == ["", "Hopx", "", ""]
