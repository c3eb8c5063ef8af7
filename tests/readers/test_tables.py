import numpy as np
import pytest

from hess.core.errors import InputError
from hess.readers.formats import read_matrix
from hess.readers.maps import read_map

VALUES = [[1.5, 2.0, 4.25], [-3.0, 0.5, 7.0]]


@pytest.mark.parametrize(
    "text",
    [
        "g,h,sample/1.5,-3,a/2,0.5,b/4.25,7,c",
        "id,symbol,g,h,remark/a,Hopx,1.5,-3,/b,Cd36,2,0.5,odd/c,Actb,4.25,7,",
        "id,g,h/a,1.5,-3/b,2,0.5/c,4.25,7/Total,7.75,4.5",
        "Heart data (2024)/by lab three/id g h/a 1,5 -3/b 2 0,5/c 4,25 7",
        "FID IID g h/f a 1.5 -3/f b 2 0.5/f c 4.25 7",
        '"","sample","g","h"/"1","a",1.5,-3/"2","b",2,0.5/"3","c",4.25,7',
        "sep=;/id;g;h;;/a;1,5;-3;;/;;;;/b;2;0,5;;/c;4,25;7;;",
        "Heart data,,/,,/id,g,h/a,1.5,\u22123/b,2,.5/c,4.25,7.",
        'id,g,h/a,"1,5",-3/b,2,"0,5"/c,"4,25",7',
        "#1.2/3\t2/Name\tDescription\tg\th/a\tx\t1.5\t-3/b\ty\t2\t0.5/c\tz\t4.25\t7",
    ],
)
def test_dialects_of_one_table(write_source, text):
    matrix = read_matrix(write_source(text))
    assert (matrix.samples.tolist(), matrix.features.names.tolist()) == (list("abc"), list("gh"))
    assert matrix.values.tolist() == VALUES


def test_a_comma_in_an_id_does_not_hide_decimal_commas(write_source):
    matrix = read_matrix(write_source("id g h/a 1,5 -3/b 2,5 1,5/c 1,5 2,5/d 1,5 2/x,y 4,25 7,5"))
    assert matrix.samples[-1] == "x,y"
    assert matrix.values[:, -1].tolist() == [4.25, 7.5]


def test_a_trait_named_total_is_kept(write_source):
    assert read_matrix(write_source("id,g,h/a,1,2/b,2,5/Total,9,1")).samples[-1] == "Total"


def test_a_title_above_a_phenotype_bed(write_source):
    rows = "".join(f"/1\t{k}9\t{k + 1}0\tg{k}\t1\t2" for k in range(1, 5))
    matrix = read_matrix(write_source("Heart expression//#chr\tstart\tend\tid\ta\tb" + rows))
    assert (matrix.samples.tolist(), matrix.features.pos[0]) == (["a", "b"], 20)


@pytest.mark.parametrize(
    ("cells", "is_code"),
    [
        *((f"0,2,{code}", True) for code in (-9, -1, 9, -999)),
        ("5.5,-0.3,-999", True),
        ("0,1,-1", False),
        ("-7.5,2,-9", False),
        ("0,4,9", False),
    ],
)
def test_codes_for_missing_values(write_source, cells, is_code):
    matrix = read_matrix(write_source(f"id,g,h,k/a,1,1,1/b,{cells}"))
    assert np.isnan(matrix.values).sum() == is_code


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id;g;h/a;1,5;2.5/b;1;2", "does not use the decimal mark"),
        ("id\tg\th/a\t1,500\t2/b\t12,000\t2", "thousands or decimals"),
        ("id,g,h/a,1,2/b,low,3", "line 3, column g: 'low' is not a number"),
        ('id,g,h/"a/b",1,2/c,1,2/d,1,2', "quote is not closed"),
    ],
)
def test_ambiguous_or_invalid_cells_are_rejected(write_source, text, cause):
    with pytest.raises(InputError, match=cause):
        read_matrix(write_source(text))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("SNP,CHR,BP/a,1,1500000/b,2,25000", {}),
        ("Position\tMarker\tChromosome/1,500,000\ta\t1/25,000\tb\t2", {}),
        ("marker,chr,Mb/a,1,1.5/b,2,0.025", {}),
        ("id,chrom,pos/a,1,1.5/b,2,0.025", {"position_unit": "Mb"}),
        ("tag,chrom,at/a,1,1500000/b,2,25000", {"columns": {"id": "tag", "pos": "at"}}),
    ],
)
def test_dialects_of_one_map(write_source, text, options):
    sites = read_map(write_source(text, **options))
    assert (sites.names.tolist(), sites.chrom.tolist()) == (["a", "b"], ["1", "2"])
    assert sites.pos.tolist() == [1_500_000, 25_000]


def test_positions_with_fractions_need_a_unit(write_source):
    with pytest.raises(InputError, match="position_unit"):
        read_map(write_source("id,chrom,pos/a,1,1.5/b,2,7"))
