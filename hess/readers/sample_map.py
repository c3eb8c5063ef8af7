"""The file of `data.sample_map`, which gives samples other names."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hess.core.arrays import StringArray
from hess.readers.names import count_matches, match_samples
from hess.readers.text.cells import normalize_label
from hess.readers.text.dialect import open_table
from hess.readers.text.table import read_table
from hess.spec.data import Source

SAMPLE_ALIASES = ("sample_id", "old", "old_id", "old_name", "from", "specimen", "specimen_id")
DONOR_ALIASES = (
    *("best_match", "genotype_id", "genotype", "new", "new_id", "new_name", "to", "donor_id"),
    *("subject", "subject_id", "individual", "individual_id", "iid"),
)


@dataclass(frozen=True)
class SampleMap:
    path: Path
    samples: StringArray  # as the expression files have them
    donors: StringArray  # as the genotypes have them; empty to leave the sample out
    conditions: StringArray  # empty for all


def read_sample_map(source: Source, genotyped_samples: StringArray) -> SampleMap:
    """Of two columns without known names, the one with more genotyped samples has the donors."""
    dialect = open_table(source.path, source.sheet)
    labels = set(map(normalize_label, dialect.header or []))
    has_sample, has_donor = (
        not labels.isdisjoint(map(normalize_label, aliases))
        for aliases in (("sample", *SAMPLE_ALIASES), ("donor", *DONOR_ALIASES))
    )
    is_positional = dialect.width == 2 and not (source.columns or (has_sample and has_donor))
    if is_positional:
        # An unknown header becomes a row that matches no sample.
        dialect = open_table(source.path, source.sheet, has_header=False)
        source = source.model_copy(update={"columns": {"sample": "1", "donor": "2"}})
    table = read_table(
        source,
        {"sample": SAMPLE_ALIASES, "donor": DONOR_ALIASES},
        {"condition": ("tissue",)},
        dialect=dialect,
    )
    first, second = "sample", "donor"
    if is_positional:
        counts = [
            count_matches(match_samples(table.get_raw_cells(role), genotyped_samples))
            for role in (first, second)
        ]
        # Corrections of mix-ups have genotyped samples in both columns.
        has_repeats = [len(set(table.columns[role])) < len(table.lines) for role in (first, second)]
        is_reversed = not counts[1] or has_repeats == [True, False]
        if counts[0] and is_reversed and (table.get_text(second) != "").any():
            first, second = second, first
    conditions = (
        table.get_text("condition") if "condition" in table else np.full(len(table.lines), "")
    )
    return SampleMap(source.path, table.get_raw_cells(first), table.get_text(second), conditions)
