"""The user's names, positions and aliases, as columns for tables."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from hess.core.arrays import BoolArray, IntArray, StringArray, split_blocks
from hess.core.errors import InputError
from hess.core.features import Features
from hess.study.cis_window import is_within_cis_window
from hess.study.study import Study
from hess.summaries.draws import Models
from hess.summaries.genome import compute_default_cis_window, has_position

SEPARATOR = ","  # between the names of a list in one cell
NAMES_PER_BLOCK = 4096


def build_feature_table(features: Features, name: str) -> pl.DataFrame:
    """Columns `name`, chrom, pos, counted_allele and other_allele; null where unknown."""
    return pl.DataFrame(
        {
            name: pl.Series(features.names.tolist(), dtype=pl.String),
            "chrom": pl.Series(features.chrom.tolist(), dtype=pl.String).replace("", None),
            "pos": pl.Series(features.pos.round(), nan_to_null=True).cast(pl.Int64),
        }
        | {
            key: pl.Series(getattr(features, key).tolist(), dtype=pl.String).replace("", None)
            for key in ("counted_allele", "other_allele")
        }
    )


def get_display_names(features: Features) -> StringArray:
    """Return each feature's gene symbol, or its name where it has none."""
    return np.where(features.symbol != "", features.symbol, features.names)


def add_gene_symbols(
    tables: dict[str, pl.DataFrame], responses: Features
) -> dict[str, pl.DataFrame]:
    """Append `name`, the gene symbol or null, to each table that has a `response` column."""
    has_symbol = responses.symbol != ""
    symbols = dict(
        zip(
            responses.names[has_symbol].tolist(), responses.symbol[has_symbol].tolist(), strict=True
        )
    )
    name = (
        pl.col("response")
        .cast(pl.String)
        .replace_strict(symbols, default=None, return_dtype=pl.String)
    )
    return {
        key: table.with_columns(name=name) if "response" in table and "name" not in table else table
        for key, table in tables.items()
    }


def join_by_group(
    names: pl.Series, group: IntArray, n_groups: int, separator: str = SEPARATOR
) -> pl.Series:
    """For each group, its names in the order given; null for an empty group."""
    lists = (
        pl.DataFrame({"group": group.astype(np.int64), "names": names})
        .group_by("group")
        .agg("names")
        .with_columns(pl.col("names").list.join(separator))  # faster than joining within agg
    )
    empty = pl.repeat(None, n_groups, dtype=pl.String, eager=True)
    return empty.scatter(lists["group"], lists["names"]) if len(lists) else empty


def build_predictor_index(study: Study, names: Iterable[str]) -> dict[str, int]:
    """Map those of `names` that are predictors or aliases to the analysed predictor's index."""
    requested, index = set(names), dict[str, int]()
    for features, targets in (
        (study.aliases, study.alias_of),
        (study.predictors, range(len(study.predictors))),
    ):
        for block in split_blocks(len(features) * bool(requested), NAMES_PER_BLOCK):
            labels = features.names[block].tolist()
            if not requested.isdisjoint(labels):
                index |= {
                    name: int(target)
                    for name, target in zip(labels, targets[block], strict=True)
                    if name in requested
                }
    return index


def find_predictors(study: Study, names: Sequence[str]) -> list[int]:
    index = build_predictor_index(study, names)
    if unknown := [name for name in names if name not in index]:
        raise InputError(f"The run did not analyse a predictor named {unknown[0]!r}.")
    return list(dict.fromkeys(index[name] for name in names))


class Labels:
    """Turns indices into a study's responses and predictors into named columns."""

    def __init__(self, study: Study, cis_window: float | None = None) -> None:
        self.study = study
        self.cis_window = (
            compute_default_cis_window(study.predictors) if cis_window is None else cis_window
        )
        self.responses = build_feature_table(study.responses, "response")
        self.display_names = pl.Series(get_display_names(study.responses).tolist(), dtype=pl.String)
        aliases = build_feature_table(study.aliases, "alias")["alias"]
        self.predictors = build_feature_table(study.predictors, "predictor").with_columns(
            aliases=join_by_group(aliases, study.alias_of, len(study.predictors))
        )
        self.n_aliases = np.bincount(study.alias_of.astype(int), minlength=len(study.predictors))
        self.with_aliases = self.predictors.select(
            pl.concat_str("predictor", "aliases", separator=SEPARATOR, ignore_nulls=True)
        ).to_series()
        self.has_positions = bool(
            has_position(study.predictors).any() and has_position(study.responses).any()
        )

    def build_pair_table(
        self, response: IntArray, predictor: IntArray, **columns: object
    ) -> pl.DataFrame:
        """The two names, then `columns`, then the predictor's position, link and aliases."""
        predictor_table = self.predictors[predictor]
        return pl.DataFrame(
            {
                "response": self.responses["response"].gather(response),
                "predictor": predictor_table["predictor"],
                **columns,
                "chrom": predictor_table["chrom"],
                "pos": predictor_table["pos"],
                "link": self.classify_links(response, predictor),
                "aliases": predictor_table["aliases"],
            }
        )

    def format_model_names(self, models: Models) -> pl.Series:
        names = self.predictors["predictor"].gather(models.members)
        return join_by_group(names, models.model_index, len(models))

    def format_sets(self, sets: Models) -> tuple[pl.Series, pl.Series]:
        """Return each set's names and their number, aliases included; null for an empty set."""
        names = join_by_group(self.with_aliases.gather(sets.members), sets.model_index, len(sets))
        sizes = np.bincount(sets.model_index, 1 + self.n_aliases[sets.members], len(sets))
        return names, pl.Series(sizes.astype(int)).replace(0, None)

    def format_model_aliases(self, models: Models) -> pl.Series:
        """Per model, `a=b=c` for each member `a` that has aliases."""
        aliased = self.n_aliases[models.members] > 0
        groups = self.with_aliases.gather(models.members[aliased]).str.replace_all(SEPARATOR, "=")
        return join_by_group(groups, models.model_index[aliased], len(models))

    def is_cis(self, response: IntArray, predictor: IntArray) -> BoolArray:
        """Return whether the predictor or any alias, which has identical data, is in the window."""
        study = self.study
        cis = is_within_cis_window(
            study.responses, response, study.predictors, predictor, self.cis_window
        )
        if self.has_positions and len(study.aliases):
            pairs = pl.DataFrame({"predictor": predictor.astype(np.int64)}).with_row_index("pair")
            aliases = pl.DataFrame({"predictor": study.alias_of.astype(np.int64)})
            alias_pairs = pairs.join(aliases.with_row_index("alias"), on="predictor")
            pair, alias = alias_pairs["pair"].to_numpy(), alias_pairs["alias"].to_numpy()
            alias_is_cis = is_within_cis_window(
                study.responses, response[pair], study.aliases, alias, self.cis_window
            )
            cis[pair[alias_is_cis]] = True
        return cis

    def classify_links(
        self, response: IntArray, predictor: IntArray, cis: BoolArray | None = None
    ) -> pl.Series:
        """`cis`, `trans`, or null where either position is unknown."""
        is_known = (
            has_position(self.study.responses)[response]
            & has_position(self.study.predictors)[predictor]
        )
        cis = self.is_cis(response, predictor) if cis is None else cis
        return pl.Series(["cis", "trans", None]).gather(np.where(cis, 0, np.where(is_known, 1, 2)))
