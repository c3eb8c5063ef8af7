"""Gene and transcript positions from a GTF or GFF3 file."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from hess.core.arrays import StringArray
from hess.core.errors import InputError
from hess.core.features import Features
from hess.readers.limits import build_name_array
from hess.readers.text.files import read_numbered_lines
from hess.readers.text.roles import build_features
from hess.readers.text.table import get_configured_columns, select_matching_names
from hess.spec.data import Source

if TYPE_CHECKING:
    import polars as pl

GTF_SUFFIXES = (".gtf", ".gff", ".gff3", ".gff2")
FIELD_COUNT = 9
ID_ATTRIBUTES = ("gene_id", "ID", "transcript_id", "gene_name", "Name", "locus_tag")
SYMBOL_ATTRIBUTES = ("gene_name", "gene", "Name")
SUBFEATURE_TYPES = frozenset(
    {"exon", "CDS", "UTR", "five_prime_utr", "three_prime_utr", "five_prime_UTR"}
    | {"three_prime_UTR", "start_codon", "stop_codon", "intron", "biological_region"}
)
RECORDS_PER_BATCH = 50_000


def _iterate_records(path: Path) -> Iterator[tuple[str, int, int, str]]:
    """Yield the chromosome, start, end and attributes of genes and transcripts.

    Exons stand in for them only until the file has shown a record of a transcript or of a gene.
    """
    has_parent_records = False
    for line_number, line in read_numbered_lines(path):
        if line.startswith("##FASTA"):
            return
        if line.startswith(("#", "track ", "browser ")):
            continue
        fields = line.split("\t", FIELD_COUNT - 1)
        if len(fields) < FIELD_COUNT:
            fields = line.split(maxsplit=FIELD_COUNT - 1)
        if len(fields) == FIELD_COUNT and fields[2] in SUBFEATURE_TYPES:
            if has_parent_records:
                continue
        else:
            has_parent_records = True
        if len(fields) < FIELD_COUNT or not all(
            cell.isdecimal() and len(cell) < 16 for cell in fields[3:5]
        ):
            raise InputError(
                f"{path}, line {line_number}: a GTF or GFF3 record has {FIELD_COUNT} tab-separated"
                " fields, of which the fourth and fifth are positions."
            )
        yield fields[0], int(fields[3]), int(fields[4]), fields[8]


def _read_attributes(path: Path, keys: list[str]) -> "pl.DataFrame":
    import polars as pl

    def extract_attribute(key: str) -> pl.Expr:
        pattern = rf'(?:^"?|;)\s*{pl.escape_regex(key)}(?:=|\s+"*)([^";]+)'
        return pl.col("attributes").str.extract(pattern).str.strip_chars().alias(f"attribute {key}")

    records, frames = _iterate_records(path), []
    while batch := list(islice(records, RECORDS_PER_BATCH)):
        frame = pl.DataFrame(batch, schema=["chrom", "pos", "end", "attributes"], orient="row")
        # GENCODE repeats the pseudoautosomal genes on Y.
        frame = frame.filter(~pl.col("attributes").str.contains("_PAR_Y", literal=True))
        frames.append(frame.select("chrom", "pos", "end", *map(extract_attribute, keys)))
    if not frames:
        raise InputError(f"{path} holds no data.")
    return pl.concat(frames)


def read_gtf(source: Source, known_names: StringArray | None) -> Features:
    """Name features by the attribute that matches `known_names`, or that `columns.id` names."""
    import polars as pl

    configured = get_configured_columns(source, ["id", "symbol"])
    id_keys = [configured["id"]] if "id" in configured else list(ID_ATTRIBUTES)
    symbol_keys = [configured["symbol"]] if "symbol" in configured else list(SYMBOL_ATTRIBUTES)
    frame = _read_attributes(source.path, list(dict.fromkeys(id_keys + symbol_keys)))
    symbol = pl.coalesce(f"attribute {key}" for key in symbol_keys).drop_nulls().first()
    candidates = []
    for key in id_keys:
        # Ensembl's GFF3 writes ID=gene:ENSG..., and RefSeq's ID=gene-NAME.
        prefix = r"^(gene|transcript|rna)[:-]" if key == "ID" else "^$"
        name = pl.col(f"attribute {key}").str.replace(prefix, "").alias("name")
        spans = (
            frame.drop_nulls(f"attribute {key}")
            .group_by(name, "chrom", maintain_order=True)
            .agg(pl.col("pos").min(), pl.col("end").max(), symbol.fill_null("").alias("symbol"))
        )
        if len(spans):
            candidates.append(spans)
    if not candidates:
        raise InputError(
            f"{source.path} has no attribute named {' or '.join(id_keys)}. Name the attribute in"
            " the run spec: {path: ..., columns: {id: NAME}}."
        )

    def get_cells(spans: pl.DataFrame, column: str) -> list[str]:
        return list(map(unquote, spans[column].to_list()))  # GFF3 escapes as URLs do

    if known_names is not None:
        names = [build_name_array(get_cells(spans, "name"), source.path) for spans in candidates]
        del candidates[: select_matching_names(names, known_names)]
    spans = candidates[0]
    return build_features(
        source.path,
        get_cells(spans, "name"),
        get_cells(spans, "chrom"),
        get_cells(spans, "symbol"),
        {role: spans[role].to_numpy().astype(float) for role in ("pos", "end")},
    )
