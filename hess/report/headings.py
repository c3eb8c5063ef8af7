"""Readable headings for the columns of the report's tables."""

HEADINGS = {
    "name": "Gene",
    "gene_names": "Genes",
    "chrom": "Chr",
    "pos": "Position (bp)",
    "start": "Start (bp)",
    "end": "End (bp)",
    "pos_low": "Interval from (bp)",
    "pos_high": "Interval to (bp)",
    "mppi": "MPPI",
    "lead_mppi": "MPPI of lead",
    "top_mppi": "Top MPPI",
    "mcse": "MC error",
    "bfdr": "Bayesian FDR",
    "sd": "SD",
    "lfsr": "False sign rate",
    "lod": "LOD",
    "r2": "R²",
    "best_r2": "r² with it",
    "is_hotspot": "Hotspot",
    "is_swap": "Swapped",
    "n_responses": "Responses",
    "n_trans": "Trans",
    "n_signals": "Signals",
    "n_samples": "Samples",
    "n_predictors": "Predictors in locus",
    "responses_low": "Responses, 2.5%",
    "responses_high": "Responses, 97.5%",
    "locus_responses": "Responses of locus",
    "rho": "Propensity",
    "rho_above_one": "P(propensity > 1)",
    "variance_share": "Fraction of variance",
}
PREFIXES = {"n_trans_in_": "Trans in ", "n_in_": "In "}  # a condition's name follows


def format_heading(column: str) -> str:
    for prefix, heading in PREFIXES.items():
        if column.startswith(prefix):
            return heading + column.removeprefix(prefix)
    return HEADINGS.get(column) or column[:1].upper() + column[1:].replace("_", " ")
