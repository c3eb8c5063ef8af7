import json
import zipfile

import numpy as np
import pytest

from hess.core.errors import InputError
from hess.readers.formats import read_matrix, read_response_matrix, read_text_matrix
from hess.readers.input_files import list_member_files
from hess.spec.data import Source
from tests.study.files import write_table

EXPECTED = [[0, 1, 2, np.nan], [2, 2, 0, 1], [2, 0, 1, 0]]  # the last marker is on X
CONTROL = {
    "crosstype": "f2",
    "geno": ["geno1.csv", "geno2.csv"],
    "geno_transposed": True,
    "pheno": "pheno.csv",
    "covar": "covar.csv",
    "gmap": "gmap.csv",
    "pmap": "pmap.csv",
    "alleles": ["S", "B"],
    "genotypes": {"SS": 1, "SB": 2, "BB": 3, "notS": 5},
    "sex": {"covar": "sex", "w": "female", "h": "male"},
    "x_chr": 20,
}
FILES = {
    "geno1.csv": "# nrow 2/marker,1,2,3,4/u,SS,SB,BB,notS/v,BB,BB,SS,SB",
    "geno2.csv": "marker,4,3,2,1/w,SS,SB,SS,BB",
    "pheno.csv": "ind,liver/1,0.5/2,1.5/3,-/4,2",
    "covar.csv": "ind,sex/1,h/2,h/3,w/4,w",
    "gmap.csv": "marker,chr,pos/w,20,3/u,1,1.5/v,1,9",
    "pmap.csv": "marker,chr,pos/u,1,2.5/v,1,18/w,20,6",
}


@pytest.fixture
def write_control(write_source):
    def write_files(name="cross.json", **changes):
        for file_name, text in FILES.items():
            write_source(text, file_name)
        return write_source([json.dumps(CONTROL | changes)], name).path

    return write_files


@pytest.mark.parametrize("name", ["cross.json", "cross.yaml", "cross.zip"])
def test_qtl2(write_control, tmp_path, name):
    control = write_control(name.replace("zip", "yaml"))
    if name == "cross.zip":
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            for member in (control.name, *FILES):
                archive.write(tmp_path / member, f"cross/{member}")
    source = Source(path=tmp_path / name)
    matrix = read_matrix(source)
    np.testing.assert_array_equal(matrix.values, EXPECTED)
    assert (matrix.samples.tolist(), matrix.sex.tolist()) == (list("1234"), [1, 1, 2, 2])
    assert matrix.features.chrom.tolist() == ["1", "1", "X"]
    assert matrix.features.pos.tolist() == [2.5e6, 18e6, 6e6]
    assert matrix.features.cm.tolist() == [1.5, 9, 3]
    assert set(matrix.features.counted_allele) == {"B"}
    np.testing.assert_array_equal(read_response_matrix(source).values, [[0.5, 1.5, np.nan, 2]])
    assert read_text_matrix(source).values.tolist() == [list("hhww")]
    expected_files = {name} if name == "cross.zip" else {name, *FILES}
    assert {path.name for path in list_member_files(source.path)} == expected_files


def test_inbred_lines_are_homozygous(write_control):
    path = write_control(crosstype="riself", genotypes={"SS": 1, "BB": 2})
    np.testing.assert_array_equal(read_matrix(Source(path=path)).values[0], [0, np.nan, 2, np.nan])


def test_multi_parent_populations_are_refused(write_control, tmp_path):
    probabilities = np.random.default_rng(1).dirichlet(np.ones(8), (6, 3)).reshape(6, 24).round(3)
    columns = [f"m{j}.{founder}" for j in range(3) for founder in "ABCDEFGH"]
    table = write_table(tmp_path / "probs.tsv", probabilities, list("abcdef"), columns)
    for path in (write_control(crosstype="do"), table, tmp_path / "probs.rds"):
        with pytest.raises(InputError, match="Multi-parent founder probabilities"):
            read_matrix(Source(path=path))


RQTL_ROWS = [
    ["liver", "sex", "id", "u", "v", "w"],
    ["", "", "", "1", "1", "X"],
    ["", "", "", "1.5", "9", "3"],
    ["0.5", "m", "1", "A", "B", "H"],
    ["1.5", "m", "2", "H", "B", "A"],
    ["-", "f", "3", "B", "A", "H"],
    ["2", "f", "4", "C", "H", "A"],
]


@pytest.mark.parametrize("ending", ["", ","])
@pytest.mark.parametrize("has_positions", [True, False])
@pytest.mark.parametrize("is_rotated", [True, False])
def test_rqtl_csv(write_source, is_rotated, has_positions, ending):
    rows = RQTL_ROWS if has_positions else RQTL_ROWS[:2] + RQTL_ROWS[3:]
    source = write_source(
        [",".join(row) + ending for row in (zip(*rows, strict=True) if is_rotated else rows)]
    )
    matrix = read_matrix(source)
    np.testing.assert_array_equal(matrix.values, EXPECTED)
    np.testing.assert_array_equal(matrix.features.cm, [1.5, 9, 3] if has_positions else np.nan)
    assert (matrix.samples.tolist(), matrix.sex.tolist()) == (list("1234"), [1, 1, 2, 2])
    np.testing.assert_array_equal(read_response_matrix(source).values, [[0.5, 1.5, np.nan, 2]])


def test_genenetwork(write_source):
    text = (
        "# a panel/@type:riset/@mat:D/@pat:B6/@het:H/@unk:U/Chr\tLocus\tcM\tMb\tp\tq\tr\ts"
        "/1\tu\t1.5\t2.5\tD\tH\tB6\tU/1\tv\t9\t18\tB6\tB6\tD\tH/X\tw\t3\t6\tB6\tD\tH\tD"
    )
    matrix = read_matrix(write_source(text, "panel.geno"))
    np.testing.assert_array_equal(matrix.values, EXPECTED)
    assert (matrix.samples.tolist(), matrix.features.names.tolist()) == (list("pqrs"), list("uvw"))
    assert matrix.features.pos.tolist() == [2.5e6, 18e6, 6e6]
