"""The report's gene search, which covers every response and not only the rows of its tables."""

import numpy as np
import polars as pl

from hess.core.arrays import BoolArray
from hess.report.page import Search, Section
from hess.study.study import Study
from hess.summaries.labels import add_gene_symbols, join_by_group

MAX_LISTED_CONDITIONS = 6
LINK_COLUMNS = ("response", "link", "probability", "lead_predictor", "chrom", "pos", "locus")


def _describe_conditions(study: Study, is_active: BoolArray) -> pl.Series:
    link, condition = np.nonzero(is_active)
    names = pl.Series(study.conditions.tolist()).gather(condition)
    counts = pl.Series(is_active.sum(axis=1))
    totals = counts.cast(pl.String) + f" of {len(study.conditions)}"
    listed = join_by_group(names, link, len(is_active), ", ")
    return listed.zip_with(counts.is_between(1, MAX_LISTED_CONDITIONS), totals)


def build_search_section(
    study: Study, links: pl.DataFrame, is_active: BoolArray, has_cis_effect: BoolArray
) -> Section:
    """`links` has `LINK_COLUMNS` for each call, and `is_active` is (those rows, conditions).

    `has_cis_effect` flags the responses that are called as a whole, with or without a link.
    """
    links = links.select(LINK_COLUMNS)
    if len(study.conditions) > 1:
        links = links.with_columns(active_in=_describe_conditions(study, is_active))
    status = np.where(has_cis_effect, "cis, as a gene", "none called")
    responses = pl.DataFrame({"response": study.responses.names, "link": status})
    unlinked = responses.join(links, "response", "anti", maintain_order="left")
    rows = pl.concat(
        [
            links.sort("probability", descending=True, maintain_order=True),
            unlinked,
        ],
        how="diagonal",
    )
    caption = (
        "Every analysed response with its calls. Search by gene symbol, ID, predictor or locus."
    )
    [rows] = add_gene_symbols({"search": rows}, study.responses).values()
    return Section("Gene search", [Search(rows, caption)])
