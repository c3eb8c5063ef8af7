"""Several genotype files, chromosome codes, and the files that other programs write."""

import logging
import shutil
import subprocess

import numpy as np
import pytest
from bgen import BgenWriter

from hess.core.errors import InputError
from hess.core.features import Features
from hess.readers.input_files import list_member_files
from hess.readers.pedigree import read_pedigree
from hess.spec.data import Data, Source
from hess.spec.hotspot import HotspotSpec
from hess.store.identity import compute_input_checksums
from hess.study.assemble import assemble_study
from hess.study.chromosome_codes import list_sex_chromosome_codes
from tests.study.files import get_logged_names, write_rows, write_table


@pytest.fixture
def chromosome_files(toy):
    return [
        write_table(toy.directory / "chr2.tsv", toy.X.T[:5], toy.snps[:5], toy.samples),
        toy.write_table("chr10.tsv", toy.X[:, 5:], toy.snps[5:], slice(None, None, -1)),
    ]


def test_a_list_or_glob_of_files(toy, chromosome_files):
    for predictors in (chromosome_files, {"path": chromosome_files}, toy.directory / "chr*.tsv"):
        np.testing.assert_array_equal(toy.assemble(predictors=predictors).X, toy.X.T)
    with pytest.raises(InputError, match="No file matches"):
        toy.assemble(predictors=toy.directory / "chr*.vcf")
    with pytest.raises(InputError, match="repeats the variants"):
        toy.assemble(predictors=[toy.write_vcf(), toy.write_bed()])


def test_checksums_cover_every_file(toy, chromosome_files):
    pgen, calls = toy.write_pgen(), toy.directory / "out.012"
    sites = pgen.with_suffix(".pvar").rename(pgen.with_suffix(".pvar.zst"))
    side_file = write_rows(toy.directory / "out.012.indv", [["a"]])
    for predictors, changed in (
        (chromosome_files, chromosome_files[1]),
        (toy.directory / "chr*.tsv", chromosome_files[1]),
        (pgen, sites),
        (calls, side_file),
    ):
        spec = HotspotSpec(data=toy.write_data(predictors=predictors))
        checksums = compute_input_checksums(spec)
        changed.write_bytes(changed.read_bytes() + b"\n")
        assert compute_input_checksums(spec) != checksums


def test_a_glob_names_each_plink_fileset_once(toy):
    bed = toy.write_bed()
    write_rows(bed.with_suffix(".log"), [["PLINK"]])
    assert (
        len(
            toy.assemble(
                predictors=toy.directory / "X.*", responses=toy.write_table("Y", toy.Y, toy.genes)
            ).X
        )
        == 12
    )
    assert [path.suffix for path in list_member_files(toy.directory / "[X]")] == [
        ".bed",
        ".bim",
        ".fam",
    ]


@pytest.mark.parametrize("is_phased", [False, True])
def test_bgen_with_haploid_samples(toy, is_phased, monkeypatch):
    ploidy = np.array([1, 2] * 15, dtype=np.uint8)
    toy.X[::2] = 2 * (toy.X[::2] > 0)
    with BgenWriter(toy.directory / "X.bgen", 30, toy.samples) as writer:
        for name, pos, counts in zip(toy.snps, toy.positions, toy.X.T.astype(int), strict=True):
            table = np.array(
                [[1, 0, 1, 0], [0, 1, 1, 0], [0, 1, 0, 1]] if is_phased else np.eye(3), float
            )
            probabilities = table[counts]
            probabilities[::2, :2], probabilities[::2, 2:] = np.eye(2)[counts[::2] // 2], np.nan
            writer.add_variant(name, name, "X", pos, ["A", "G"], probabilities, ploidy, is_phased)
    monkeypatch.setattr(logging.root, "handlers", [])
    study = toy.assemble(predictors=toy.directory / "X.bgen")
    assert not logging.root.handlers
    np.testing.assert_allclose(study.X, toy.X.T, atol=1e-6)
    assert (study.sex.tolist(), set(study.predictors.counted_allele)) == (ploidy.tolist(), {"G"})


def test_psam_comments_five_column_bim_and_excluded_variants(toy):
    pgen = toy.write_pgen()
    psam = pgen.with_suffix(".psam")
    psam.write_text("# cohort 1\n##source=lab\n" + psam.read_text())
    np.testing.assert_array_equal(toy.assemble(predictors=pgen).X, toy.X.T)
    toy.positions[3] *= -1
    bed = toy.write_bed()
    rows = [[1, *site, "G", "A"] for site in zip(toy.snps, toy.positions, strict=True)]
    write_rows(bed.with_suffix(".bim"), rows)
    assert get_logged_names(toy.assemble(predictors=bed), "excluded") == ["rs04"]


HUMAN = [*map(str, range(1, 23)), "X"]


@pytest.mark.parametrize(
    ("code", "gene_chromosomes", "expected"),
    [
        *((code, HUMAN, "X") for code in ("23", "25", "XY", "PAR1", "23.0")),
        ("24", HUMAN, "Y"),
        ("26", HUMAN, "MT"),
        ("1.0", HUMAN, "1"),
        ("23", [*HUMAN, "23", "29"], "23"),
        ("23", [*HUMAN, "29"], "23"),
        ("23", ["1", "23"], "23"),
        ("20", HUMAN, "20"),
        ("20", [*HUMAN[:19], "X"], "X"),
        ("30", [*map(str, range(1, 30)), "X"], "X"),
    ],
)
def test_chromosome_codes_match_where_the_species_allows(toy, code, gene_chromosomes, expected):
    genes = [f"g{k}" for k in range(len(gene_chromosomes))]
    rows = [[name, chrom, 5] for name, chrom in zip(genes, gene_chromosomes, strict=True)]
    study = toy.assemble(
        responses=toy.write_table("Y", toy.Y[:, [0] * len(genes)], genes),
        predictor_map=toy.write_map(code),
        response_map=write_rows(toy.directory / "genes", [["id", "chrom", "pos"], *rows]),
        regions=expected if code in ("20", "30") else code,
    )
    assert set(study.predictors.chrom) == {expected}


@pytest.mark.parametrize(
    ("lengths", "is_human"),
    [
        ({"22": 51, "23": 156}, True),
        ({"22": 51, "23": 156, "24": 57, "25": 3, "26": 0.016}, True),
        ({"1": 50, "23": 50, "24": 50}, True),
        ({"22": 39, "23": 46, "24": 42, "25": 37}, False),
        ({"23": 52, "29": 51}, False),
        ({"23": 52, "X": 139}, False),
    ],
)
def test_the_family_model_tells_sex_chromosome_codes_from_autosomes(lengths, is_human):
    markers = Features.from_names(list(lengths), chrom=list(lengths), pos=list(lengths.values()))
    assert list_sex_chromosome_codes(markers) == ["23", "24", "25", "26"] * is_human


EXPORTS = {  # the file to read, and the command that writes it
    "p.pgen": "plink2 --vcf source.vcf --update-sex sex.txt --split-par b38 --make-pgen --out p",
    "b.bed": "plink2 --pfile p --make-bed --output-chr 26 --out b",
    "z.pgen": "plink2 --pfile p --make-pgen vzs --out z",
    "bp.pgen": "plink2 --pfile p --make-bpgen --out bp",
    "ds.vcf": "plink2 --pfile p --export vcf vcf-dosage=DS-force --out ds",
    "hds.vcf.gz": "plink2 --pfile p --export vcf bgz vcf-dosage=HDS-force --out hds",
    "g11.bgen": "plink2 --pfile p --export bgen-1.1 --out g11",
    "g13.bgen": "plink2 --pfile p --export bgen-1.3 ref-first --out g13",
    "t.traw": "plink2 --pfile p --export Av --out t",
    "old.bed": "plink1.9 --vcf source.vcf --double-id --make-bed --out old",
    "old.vcf": "plink1.9 --bfile b --recode vcf --out old",
    "old.traw": "plink1.9 --bfile b --recode A-transpose --out old",
    "c.bcf": "bcftools view -Ob -o c.bcf source.vcf",
}


@pytest.mark.skipif(
    not all(map(shutil.which, ("plink2", "plink1.9", "bcftools"))),
    reason="needs PLINK and bcftools",
)
def test_every_export_of_a_study_with_chromosome_x_is_the_same_study(toy):
    chroms, positions = ["1"] * 6 + ["X"] * 6, [10**6 * (j % 6 + 2) for j in range(12)]
    toy.X[::2, 7:] = 2 * (toy.X[::2, 7:] > 0)  # males, outside the pseudoautosomal region
    calls = np.array(["0/0", "0/1", "1/1"])[toy.X.T.astype(int)]
    calls[7:, ::2] = calls[7:, ::2].astype("U1")
    lines = [["##fileformat=VCFv4.2"], ["##contig=<ID=1>"], ["##contig=<ID=X>"]]
    lines += [['##FORMAT=<ID=GT,Number=1,Type=String,Description="">']]
    lines += [
        ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *toy.samples]
    ]
    lines += [[chroms[j], positions[j], toy.snps[j], *"AG...", "GT", *calls[j]] for j in range(12)]
    write_rows(toy.directory / "source.vcf", lines)
    sexes = [[name, 1 + i % 2] for i, name in enumerate(toy.samples)]
    write_rows(toy.directory / "sex.txt", [["#IID", "SEX"], *sexes])
    rows = [["chrX", 10, 20, gene, *toy.Y[:, k]] for k, gene in enumerate(toy.genes)]
    bed = write_rows(toy.directory / "Y.bed", [["#chr", "start", "end", "id", *toy.samples], *rows])
    for name, command in EXPORTS.items():
        limits = ["--memory", "640", "--threads", "1"] * command.startswith("plink")
        subprocess.run(
            [*command.split(), *limits], cwd=toy.directory, check=True, capture_output=True
        )
        study = assemble_study(Data(predictors=toy.directory / name, responses=bed))
        counts = np.where((study.predictors.counted_allele == "G")[:, None], study.X, 2 - study.X)
        np.testing.assert_allclose(counts, toy.X.T, atol=1e-4, err_msg=name)
        assert study.samples.tolist() == toy.samples, name
        assert (study.predictors.chrom.tolist(), study.predictors.pos.tolist()) == (
            chroms,
            positions,
        )


def test_a_region_may_select_nothing_from_some_files(toy):
    first = toy.write_vcf()
    second = toy.directory / "other.vcf"
    second.write_text(first.read_text().replace("\n1\t", "\n2\t").replace("\trs", "\tsnp"))
    study = toy.assemble(predictors=[first, second], regions="chr2")
    np.testing.assert_array_equal(study.X, toy.X.T)
    assert get_logged_names(study, "outside data.regions") == toy.snps


def test_a_pedigree_takes_the_spelling_of_the_samples(toy):
    rows = [["sample", "father", "mother"], [1, 0, 0], [2, 0, 0], [3, 1, 2]]
    source = Source(path=write_rows(toy.directory / "pedigree", rows))
    pedigree = read_pedigree(source, np.array(["X1", "X2", "X3"]))
    assert (pedigree.samples[2], pedigree.father[2], pedigree.mother[2]) == ("X3", "X1", "X2")
