"""The group of each predictor, with its gene and pathway as labels."""

from collections import defaultdict
from dataclasses import dataclass
from unicodedata import normalize

import numpy as np

from hess.core.arrays import StringArray
from hess.core.errors import InputError
from hess.readers.names import respell_names
from hess.readers.text.roles import ID_ALIASES
from hess.readers.text.table import read_table
from hess.spec.data import Source

LABEL_ALIASES = {
    "gene": ("gene_name", "gene_symbol", "gene_id", "symbol"),
    "pathway": ("pathway_name", "pathway_id", "gene_set"),
}
PREDICTOR_ID_ALIASES = tuple(
    name for name in ID_ALIASES if name not in LABEL_ALIASES["gene"] and name != "gene"
)
GROUP_ALIASES = ("groups", "group_id", "group_name", "set")


@dataclass(frozen=True)
class Grouping:
    """One entry per predictor, empty where the file gives none."""

    groups: StringArray
    labels: dict[str, StringArray]  # several labels of one predictor are joined by commas


def read_groups(source: Source, predictors: StringArray) -> Grouping:
    """The groups are the `group` column, or else the genes, or else the pathways."""
    table = read_table(
        source,
        {"id": PREDICTOR_ID_ALIASES},
        {"group": GROUP_ALIASES, **LABEL_ALIASES},
    )
    roles = [role for role in ("group", *LABEL_ALIASES) if role in table]
    if not roles:
        raise InputError(
            f"{source.path} has no column named group, gene or pathway. Name the column in the"
            " file, or in the run spec: {path: ..., columns: {group: NAME}}."
        )
    ids = respell_names(table.get_raw_cells("id"), predictors).tolist()
    if set(ids).isdisjoint(predictors.tolist()):
        raise InputError(
            f"{source.path} lists none of the predictors. It starts with {', '.join(ids[:3])};"
            f" the predictors with {', '.join(predictors[:3])}."
        )

    def collect_labels(role: str) -> list[list[str]]:
        labels_by_id = defaultdict(set)
        for name, cell in zip(ids, table.get_text(role).tolist(), strict=True):
            labels_by_id[name].add(
                normalize("NFKC", cell)
            )  # or a no-break space would split a group
        return [sorted(labels_by_id[name] - {""}) for name in predictors.tolist()]

    groups = collect_labels(roles[0])
    if overlapping := [j for j, predictor_labels in enumerate(groups) if len(predictor_labels) > 1]:
        name = predictors[overlapping[0]]
        lines = [str(line) for line, id_ in zip(table.lines, ids, strict=True) if id_ == name]
        count_suffix = f", and {len(overlapping) - 1:,} more likewise" * (len(overlapping) > 1)
        raise InputError(
            f"{source.path}, lines {', '.join(lines[:5])}: the groups overlap. {name} is in"
            f" {' and '.join(groups[overlapping[0]][:5])}{count_suffix}. Give each predictor one"
            " group."
        )
    labels = {
        role: [",".join(predictor_labels) for predictor_labels in collect_labels(role)]
        for role in LABEL_ALIASES
        if role in table
    }
    return Grouping(
        np.array(["".join(predictor_labels) for predictor_labels in groups]),
        {role: np.array(cells) for role, cells in labels.items()},
    )
