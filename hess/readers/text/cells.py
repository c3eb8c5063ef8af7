"""Classify a single cell: missing value, number or ID header."""

import re

MISSING_TOKENS = frozenset({"", "na", "nan", ".", "-", "n/a", "#n/a", "<na>", "null"})
NUMBER_PATTERN = re.compile(r"[-+\u2212]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][-+]?[0-9]+)?")
SAMPLE_WORDS = "sample|specimen|iid|individual|indiv|subject|donor|patient|strain|animal|mouse|line"
FEATURE_WORDS = "snp|rs|marker|variant|predictor|gene|probe|probeset|phenotype|trait|response"
SAMPLE_HEADER_PATTERN = re.compile(rf"({SAMPLE_WORDS})s?(id|name)?")
ID_HEADER_PATTERN = re.compile(rf"(({SAMPLE_WORDS}|{FEATURE_WORDS}|fid|row)s?)?(id|names?|idref)?")


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING_TOKENS


def is_number(cell: str) -> bool:
    return NUMBER_PATTERN.fullmatch(cell) is not None


def normalize_label(label: str) -> str:
    """A column's label without case or punctuation."""
    return re.sub(r"[\W_]", "", label).lower()


def is_id_header(label: str) -> bool:
    """Whether a header cell, such as `id`, `Sample name` or an empty one, marks an ID column."""
    return ID_HEADER_PATTERN.fullmatch(normalize_label(label)) is not None


def is_sample_header(label: str) -> bool:
    return SAMPLE_HEADER_PATTERN.fullmatch(normalize_label(label)) is not None
