"""Gene sets in the GMT format: a line per set, with its name, a description, then its genes."""

from dataclasses import dataclass
from pathlib import Path

from hess.core.errors import InputError
from hess.readers.text.files import read_numbered_lines
from hess.readers.text.table import read_table
from hess.spec.data import Source

RESPONSE_ALIASES = ("id", "probe", "probe_id", "gene_id", "phenotype_id")
GENE_ALIASES = ("symbol", "gene_symbol", "gene_name", "name")


@dataclass(frozen=True)
class GeneSet:
    name: str
    description: str
    genes: list[str]


def read_gmt(path: Path) -> list[GeneSet]:
    gene_sets: dict[str, GeneSet] = {}
    for line_number, line in read_numbered_lines(path):
        if line.startswith("#"):
            continue
        # Not read as CSV: an unmatched quote in a description would merge the later fields.
        cells = [cell.strip().strip('"').strip() for cell in line.split("\t")]
        if len(cells) < 2:
            raise InputError(
                f"{path}, line {line_number}: a GMT line has a name, a description and genes,"
                " separated by tabs. This one has no tab."
            )
        gene_set = GeneSet(cells[0], cells[1], [gene for gene in cells[2:] if gene])
        if gene_sets.setdefault(gene_set.name, gene_set) != gene_set:
            raise InputError(
                f"{path}, line {line_number}: another set is also named {gene_set.name!r}."
            )
    if not any(gene_set.genes for gene_set in gene_sets.values()):
        raise InputError(f"{path} lists no genes. In a GMT file they start in the third column.")
    return list(gene_sets.values())


def read_gene_names(path: Path) -> dict[str, str]:
    """The gene of each response, from columns `response` and `gene`; missing ones are left out."""
    table = read_table(Source(path=path), {"response": RESPONSE_ALIASES, "gene": GENE_ALIASES})
    genes: dict[str, str] = {}
    for line, response, gene in zip(
        table.lines,
        table.get_raw_cells("response").tolist(),
        table.get_text("gene").tolist(),
        strict=True,
    ):
        if gene and genes.setdefault(response, gene) != gene:
            raise InputError(
                f"{path}, line {line}: {response} has two genes, {genes[response]} and {gene}."
            )
    return genes
