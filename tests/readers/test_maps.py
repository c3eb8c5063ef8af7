import numpy as np
import pytest

from hess.core.errors import InputError
from hess.readers.maps import read_map

GTF = [
    "##format: gtf",
    'chr1\tx\tgene\t101\t200\t.\t+\t.\tgene_id "g.1"; gene_name "Hopx"; havana_gene_id "o";',
    'chr1\tx\ttranscript\t101\t150\t.\t+\t.\tgene_id "g.1"; transcript_id "t"; gene_name "Hopx";',
    'chr1\tx\texon\t101\t120\t.\t+\t.\tgene_id "g.1"; transcript_id "t";',
    'chrX\tx\tgene\t301\t400\t.\t-\t.\tgene_id "h"; gene_name "Cd36";',
    'chrY\tx\tgene\t301\t400\t.\t-\t.\tgene_id "h_PAR_Y"; gene_name "Cd36";',
]
EXONS = [
    f'{chrom}\tx\texon\t{start}\t{start + 9}\t.\t+\t.\tgene_id "{name}"; gene_name "{symbol}";'
    for chrom, name, symbol, starts in (
        ("chr1", "g.1", "Hopx", (191, 101)),
        ("chrX", "h", "Cd36", (301, 391)),
    )
    for start in starts
]
GFF3 = [
    "##gff-version 3",
    "chr1\tx\tgene\t101\t200\t.\t+\t.\tID=gene:g.1;Name=Hopx;description=a%3B b",
    "chr1\tx\texon\t101\t120\t.\t+\t.\tParent=transcript:t;Name=e1",
    "chrX\tx\tncRNA_gene\t301\t400\t.\t-\t.\tID=gene:h;Name=Cd36",
    "##FASTA",
    ">chr1",
]
GENES = np.array(["g.1", "h"])


@pytest.mark.parametrize(
    ("name", "text", "symbols"),
    [
        ("a.gtf", GTF, True),
        ("a.gtf", EXONS, True),
        ("a.gff3", GFF3, True),
        ("a.bed", "chr1\t100\t200\tg.1\t0\t+/chrX\t300\t400\th\t0\t-", False),
        ("a.bed", "track name=genes/chr1 100 200 g.1/chrX 300 400 h", False),
        ("a.txt", "chr1\t100\t200\tg.1\t0\t+/chrX\t300\t400\th\t0\t-", False),
        ("a.txt", "g.1 chr1 101 200/h chrX 301 400", False),
        ("a.tsv", "feature_id chromosome start end/g.1 chr1 101 200/h chrX 301 400", False),
        (
            "a.csv",
            "phenotype_id,gene_id,gene_name,chromosome,gene_start,gene_end"
            "/t1,g.1,Hopx,chr1,101,200/t2,h,Cd36,chrX,301,400",
            True,
        ),
    ],
)
def test_formats_of_one_gene_map(write_source, name, text, symbols):
    genes = read_map(write_source(text, name), GENES)
    assert (genes.names.tolist(), genes.chrom.tolist()) == (["g.1", "h"], ["chr1", "chrX"])
    assert (genes.pos.tolist(), genes.end.tolist()) == ([101, 301], [200, 400])
    assert genes.symbol.tolist() == (["Hopx", "Cd36"] if symbols else ["", ""])


@pytest.mark.parametrize(("names", "ends"), [(["t"], [150]), (["Hopx", "Cd36"], [200, 400])])
def test_the_gtf_attribute_that_matches_names_the_features(write_source, names, ends):
    genes = read_map(write_source(GTF, "a.gtf"), np.array(names))
    assert (genes.names.tolist(), genes.end.tolist()) == (names, ends)


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("snps.txt", "u\t3010274\t1/v\t3492195\t2", {}),
        ("snps.txt", "u, 3010274, 1, 0.5/v, 3492195, 2, 0.7", {}),
        ("a.map", "1 u 3010274/2 v 3492195", {}),
        ("a.bim", "1 u 3010274 G A/2 v 3492195 T C", {}),
        ("a.txt", "3010274 x 1 u/3492195 y 2 v", {"columns": {"id": 4, "chrom": 3, "pos": 1}}),
    ],
)
def test_headerless_marker_maps(write_source, name, text, options):
    markers = read_map(write_source(text, name, **options))
    assert (markers.names.tolist(), markers.chrom.tolist()) == (["u", "v"], ["1", "2"])
    assert markers.pos.tolist() == [3010274, 3492195]


def test_an_unclear_headerless_map_names_the_key(write_source):
    with pytest.raises(InputError, match=r"columns: \{id: 1"):
        read_map(write_source("u 1 5/v 2 7"))
