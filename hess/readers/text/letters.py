"""Turn genotypes that are written as letters into allele counts."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from hess.core.arrays import FloatArray, IntArray, split_blocks
from hess.core.errors import InputError
from hess.readers.matrix import ROWS_PER_BLOCK, Matrix
from hess.readers.text.cells import is_missing, is_number
from hess.readers.text.dialect import TableDialect

Codes = Mapping[str, float | None]  # None marks a missing genotype
MISSING_CALLS = frozenset({"U", "N", "NN", "N/N", "?", "??", "--", "-/-", "./.", ".|.", "NC"})
ALLELE_PAIR_PATTERN = re.compile(r"([A-Z])[/|:]?([A-Z])|([01])[/|]([01])")
NUCLEOTIDES = "ACGT"
IUPAC_CODES = {"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC"}
CROSS_CODES: Codes = {"A": 0, "H": 1, "B": 2, "C": None, "D": None}  # R/qtl's not-A and not-B
MAX_CELLS_SEARCHED = 2000


def has_letter_genotypes(dialect: TableDialect, label_count: int) -> bool:
    """Whether most cells of the first rows are short text rather than numbers."""
    cells = [
        cell
        for row in dialect.split_head(label_count + MAX_CELLS_SEARCHED // len(dialect.head))
        for cell in row[label_count:]
        if not is_missing(cell)
    ]
    letter_count = sum(len(cell) <= 3 and not is_number(cell) for cell in cells)
    return letter_count > 0.75 * len(cells)


def _is_missing_call(token: str) -> bool:
    return is_missing(token) or token.upper() in MISSING_CALLS


def _make_codes_error(matrix: Matrix, cause: str) -> InputError:
    return InputError(
        f"{matrix.path}: {cause}. Give the allele count of each code, and null for a missing one:"
        " {path: ..., codes: {A: 0, H: 1, B: 2, X: null}}."
    )


def _look_up_tokens(matrix: Matrix, table: FloatArray) -> None:
    """Replace token indices by their entries of `table`, in place."""
    for block in split_blocks(len(matrix.values), ROWS_PER_BLOCK):
        matrix.values[block] = table[matrix.values[block].astype(np.intp)]


def apply_codes(
    matrix: Matrix, tokens: list[str], codes: Codes, *, unknown_is_missing: bool = False
) -> Matrix:
    """Decode a matrix of indices into `tokens`. Letter case counts only if `codes` needs it."""
    folded = {code.upper(): value for code, value in codes.items()}
    known = {**folded, **codes}
    unknown = [
        token
        for token in tokens
        if token not in known and token.upper() not in known and not _is_missing_call(token)
    ]
    if unknown and not unknown_is_missing:
        raise _make_codes_error(matrix, f"the genotype {unknown[0][:40]!r} has no code")
    table = np.array([known.get(token, known.get(token.upper())) for token in tokens], np.float32)
    _look_up_tokens(matrix, table)
    defined = np.argsort(table)[: np.count_nonzero(~np.isnan(table))]
    if not len(defined):
        raise _make_codes_error(matrix, f"no genotype, such as {tokens[0][:40]!r}, has a count")
    description = ", ".join(f"{tokens[j][:20]} = {table[j]:g}" for j in defined)
    notes = (
        (f"Read the genotypes as {description} in", [matrix.path.name]),
        (f"Read {{n}} undefined genotype code{{s}} in {matrix.path.name} as missing", unknown),
    )
    return replace(matrix, notes=(*matrix.notes, *notes))


def _split_alleles(calls: set[str]) -> dict[str, str] | None:
    """Map each call to its two alleles, if all are allele pairs or all are nucleotide codes."""
    matches = {call: ALLELE_PAIR_PATTERN.fullmatch(call) for call in calls}
    pairs = {call: "".join(match.groups("")) for call, match in matches.items() if match}
    if len(pairs) == len(calls):
        return pairs
    if calls <= {*NUCLEOTIDES, *IUPAC_CODES} and len(calls & set(NUCLEOTIDES)) > 1:
        return {call: IUPAC_CODES.get(call, 2 * call) for call in calls}
    return None


def _infer_cross_codes(calls: set[str]) -> Codes | None:
    """One letter for each parent, in alphabetical order, and H for heterozygotes."""
    parents = sorted(calls - {"H"})
    if {"A", "H", "B"} <= calls <= CROSS_CODES.keys():
        return CROSS_CODES
    if len(parents) > 2 or not all(parent[0].isalpha() for parent in parents):
        return None
    return {"H": 1, **dict(zip(parents, (0, 2), strict=False))}


def decode_letters(matrix: Matrix, tokens: list[str], codes: Codes | None) -> Matrix:
    """Decode a matrix of indices into `tokens`, by `codes` or else where that is unambiguous."""
    if codes is not None:
        return apply_codes(matrix, tokens, codes)
    calls = {token.upper() for token in tokens if not _is_missing_call(token)}
    if "N" in tokens and len(calls - {"H"}) == 1:  # a parent, not a missing call
        calls.add("N")
    pairs = _split_alleles(calls)
    alleles = sorted(set("".join(pairs.values()))) if pairs else []
    if pairs and len(alleles) > 2 and set(alleles) <= set(NUCLEOTIDES):
        return _decode_nucleotides(matrix, [pairs.get(token.upper(), "") for token in tokens])
    if pairs and len(alleles) <= 2:
        codes = {call: pair.count(alleles[-1]) for call, pair in pairs.items()}
    else:
        codes = _infer_cross_codes(calls)
    if codes is None:
        shown = ", ".join(call[:20] for call in sorted(calls)[:12])
        raise _make_codes_error(matrix, f"the genotype codes {shown} are ambiguous")
    return apply_codes(matrix, tokens, codes)


def _collect_alleles(matrix: Matrix, token_masks: IntArray) -> IntArray:
    """Return a bit mask of the nucleotides that each feature has."""
    return np.concatenate(
        [
            np.bitwise_or.reduce(token_masks[matrix.values[block].astype(np.intp)], axis=1)
            for block in split_blocks(len(matrix.values), ROWS_PER_BLOCK)
        ]
    )


def _decode_nucleotides(matrix: Matrix, pairs: list[str]) -> Matrix:
    """Count each marker's stated allele, or else its later one in the alphabet."""
    counts = np.array([[pair.count(base) for pair in pairs] for base in NUCLEOTIDES], np.float32)
    token_masks = ((counts > 0).T @ 2 ** np.arange(4)).astype(np.uint8)
    counts[:, token_masks == 0] = np.nan
    # Markers have two alleles each and samples more, which determines the orientation.
    candidates = [
        (option, _collect_alleles(option, token_masks)) for option in matrix.list_orientations()
    ]
    matrix, masks = min(candidates, key=lambda pair: np.mean(np.bitwise_count(pair[1]) > 2))
    is_multiallelic = np.bitwise_count(masks) > 2
    if is_multiallelic.mean() > 0.5:
        raise _make_codes_error(matrix, "most markers have more than two alleles")
    counted, other = matrix.features.counted_allele.tolist(), matrix.features.other_allele.tolist()
    for row, mask in enumerate(masks.tolist()):
        alleles = [base for bit, base in enumerate(NUCLEOTIDES) if mask >> bit & 1] or ["A"]
        if counted[row] not in alleles:
            counted[row], other[row] = alleles[-1], alleles[0]
        matrix.values[row] = counts[NUCLEOTIDES.index(counted[row])][
            matrix.values[row].astype(np.intp)
        ]
    matrix.values[is_multiallelic] = np.nan
    features = replace(
        matrix.features, counted_allele=np.array(counted), other_allele=np.array(other)
    )
    note = (
        "Read {n} marker{s} with more than two alleles as missing",
        features.names[is_multiallelic].tolist(),
    )
    return replace(matrix, features=features, oriented=True, notes=(*matrix.notes, note))
