"""GeneNetwork's .geno: lines such as `@mat:B` that define the codes, then a table of markers."""

import re
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from hess.core.errors import InputError
from hess.readers.crosses.founders import make_multi_parent_error
from hess.readers.matrix import Matrix
from hess.readers.text.annotated import detect_annotated_table, read_annotated
from hess.readers.text.dialect import detect_dialect
from hess.readers.text.files import read_numbered_lines
from hess.readers.text.letters import Codes, apply_codes

DEFINITION_PATTERN = re.compile(r'"?@\s*(\w+)\s*:\s*([^\t,;"]*)')
MAX_PREAMBLE_LINES = 200


def read_definitions(path: Path) -> dict[str, str]:
    """Return the `@key:value` lines above the table. A file without them is not a .geno file."""
    definitions, other_line_count = {}, 0
    for _, line in islice(read_numbered_lines(path), MAX_PREAMBLE_LINES):
        if match := DEFINITION_PATTERN.match(line):
            definitions[match[1].lower()] = match[2].strip()
        elif (
            not line.lstrip('"').startswith("#") and (other_line_count := other_line_count + 1) > 3
        ):
            break
    return definitions if definitions.keys() & {"type", "mat", "pat"} else {}


def read_genenetwork(path: Path, definitions: dict[str, str], codes: Codes | None) -> Matrix:
    """Count the paternal allele."""
    if "way" in definitions.get("type", ""):
        raise make_multi_parent_error(path, f"its type is {definitions['type'][:40]}")
    lines = (line for line in read_numbered_lines(path) if not DEFINITION_PATTERN.match(line[1]))
    dialect = detect_dialect(path, lines, has_header=True)
    table = detect_annotated_table(dialect)
    if table is None or not (codes or {"mat", "pat"} <= definitions.keys()):
        raise InputError(
            f"{path}: a .geno file has the lines @mat and @pat, and the columns Chr, Locus and cM"
            " or Mb."
        )
    maternal, paternal = definitions.get("mat", "")[:40], definitions.get("pat", "")[:40]
    defined = {definitions.get("het", "H"): 1, maternal: 0, paternal: 2}
    matrix, tokens = read_annotated(table, is_genotype=True, has_codes=True)
    matrix = apply_codes(matrix, tokens, codes or {definitions.get("unk", "U"): None, **defined})
    features = replace(
        matrix.features,
        counted_allele=np.full(len(matrix.features), paternal),
        other_allele=np.full(len(matrix.features), maternal),
    )
    return replace(matrix, features=features)
