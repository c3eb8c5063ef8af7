"""The report's section on hotspot loci: one table, and a panel for each."""

import polars as pl

from hess.hotspot.drivers.mediation import GOOD_PROBABILITY
from hess.hotspot.results.analysis import Analysis
from hess.hotspot.results.locus_effects import collect_locus_effects
from hess.report.page import Bars, Block, Facts, Panel, Section, Table
from hess.summaries.formatting import format_count, format_span
from hess.summaries.hotspot_rule import describe_hotspot_rule

MAX_PANELS, OPEN_PANEL_COUNT = 300, 5
CANDIDATE_COUNT, TARGET_COUNT = 5, 8


def build_hotspot_section(analysis: Analysis, locus_table: pl.DataFrame) -> Section:
    """`locus_table` is locus_hotspots.tsv, which starts with the ranked hotspots."""
    hotspots = analysis.loci.ranked_hotspots
    rule = describe_hotspot_rule(analysis.associations.labels.has_positions)
    if not len(hotspots):
        return Section("Hotspots", [f"No locus is a hotspot. {rule}"])
    gene = pl.coalesce("name", "mediator")
    candidates = analysis.mediation.with_columns(gene=gene)
    best = candidates.filter(pl.col("probability") >= GOOD_PROBABILITY).select(
        "locus", candidate_gene="gene"
    )
    table = locus_table[: len(hotspots)].join(best, "locus", "left", maintain_order="left")
    panels = [
        _build_panel(analysis, rank, row, candidates.filter(pl.col("locus") == row["locus"]))
        for rank, row in enumerate(table[:MAX_PANELS].iter_rows(named=True))
    ]
    columns = ["locus", "chrom", "pos_low", "pos_high", "candidate_gene", "n_responses", "n_trans"]
    caption = f"Hotspot loci, largest first. The first {MAX_PANELS} have a panel."
    return Section(
        "Hotspots",
        [
            f"A locus is a group of linked predictors, named after its lead. {rule}",
            Table(
                table.select(columns),
                caption if len(table) > MAX_PANELS else "Hotspot loci, largest first.",
                "locus_hotspots.tsv",
            ),
            *panels,
        ],
    )


def _build_panel(analysis: Analysis, rank: int, row: dict, candidates: pl.DataFrame) -> Panel:
    loci, study, labels = analysis.loci, analysis.study, analysis.associations.labels
    effects = collect_locus_effects(analysis, loci.ranked_hotspots[rank])
    title = f"{rank + 1}. {row['locus']}: {format_count(row['n_responses'], 'response')}"
    facts = {}
    if row["pos_low"] is not None:
        facts["95% interval"] = format_span(row["chrom"], row["pos_low"], row["pos_high"])
        title += f", {facts['95% interval']}"
    if row["n_trans"] is not None:
        facts |= {"Trans": row["n_trans"], "Cis": row["n_responses"] - row["n_trans"]}
    if row["candidate_gene"]:
        title += f", candidate {row['candidate_gene']}"
    kind = "Trans links" if labels.has_positions else "Links"
    overview: list[Block] = [Facts(facts)]
    if len(study.conditions) > 1:
        counts = dict(
            zip(study.conditions.tolist(), effects.is_active.sum(axis=0).tolist(), strict=True)
        )
        overview.append(Bars(counts, len(effects.links), f"{kind} active in each condition."))

    links, strongest = effects.links[:TARGET_COUNT], effects.z_scores[:TARGET_COUNT].argmax(axis=1)
    responses = labels.responses[loci.response[links]]
    targets = pl.DataFrame(
        {
            "name": pl.Series(study.responses.symbol[loci.response[links]].tolist()).replace(
                "", None
            ),
            **responses.select("response", "chrom").to_dict(),
            "probability": loci.probability[links],
            "strongest_in": study.conditions[strongest].tolist()
            if len(study.conditions) > 1
            else None,
            "effect": effects.mean[range(len(links)), strongest],
        }
    )
    tables: list[Block] = [
        _build_candidate_block(
            candidates, row["candidate_gene"], labels.has_positions, len(study.conditions)
        ),
        Table(targets, "Top targets; the effect is signed by the lead.", "loci.tsv"),
    ]
    return Panel(title, overview, tables, is_open=rank < OPEN_PANEL_COUNT)


def _build_candidate_block(
    candidates: pl.DataFrame, best: str | None, has_positions: bool, condition_count: int
) -> Block:
    if not len(candidates):
        return (
            "No analysed gene near this hotspot could be tested as its mediator."
            if has_positions
            else "Candidate genes need the positions of predictors and responses."
        )
    verdict = (
        f"The expression of {best} accounts for the trans effects."
        if best
        else f"No gene is a good candidate: none reaches probability {GOOD_PROBABILITY}."
    )
    columns = ["name", "mediator", "condition", "probability", "mediated_fraction"]
    if condition_count == 1:
        columns.remove("condition")
    caption = f"Candidate genes, from hess mediate. {verdict}"
    return Table(candidates[:CANDIDATE_COUNT].select(columns), caption)
