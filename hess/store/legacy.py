"""Recognise the output of release 0.1, which recorded no checksums, by its names and headers.

That release is final, so these tables never grow.
"""

import glob
import json
import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import yaml

from hess.store.checksum import compute_file_checksum, read_trailer
from hess.store.manifest import (
    ANALYSES,
    CLASSIC_PREFIX,
    PERMUTATION,
    SIMULATION,
    SUMMARY,
    SUMMARY_FILE,
    Entry,
    Manifest,
)
from hess.store.signatures import is_run_file, read_head

ANALYSES_FILE = ".analyses.json"
MAX_SIMULATION_SECONDS = 600  # config.yaml was written last; a copy may reorder the files

# The header of each table, as a shell pattern with spaces for tabs.
SUMMARY_HEADERS = {
    "associations": "response predictor mppi bfdr * aliases",
    "best_models": "response rank predictors * aliases",
    "coefficients": "predictor group study coefficient * other_allele",
    "cross_validation": "alpha lambda deviance se chosen",
    "effects": "response predictor condition effect * aliases",
    "group_selection": "group selection_rate * n_selected",
    "hidden_factors": "factor condition variance_share * kept_predictors",
    "hotspots": "predictor chrom pos n_responses expected_responses * aliases*",
    "hyperparameters": "parameter mean sd low high rhat",
    "linkage": "response linked_probability * variance_share",
    "loci": "response locus probability * aliases",
    "locus_effects": "response predictor condition effect * aliases",
    "locus_hotspots": "locus chrom start end n_responses * predictors",
    "mendelian_errors": "family predictor",
    "mppi": "response predictor mppi mcse * aliases",
    "pairs": "response predictor mppi prior_probability * aliases",
    "path": "lambda predictor study coefficient kkt_residual",
    "predictor_selection": "predictor group selection_rate * other_allele",
    "residual_correlation": "locus condition n_responses * aliases",
    "responses": "response r2 p_r2_positive *",
    "unpenalised": "study term coefficient",
}
ANALYSIS_HEADERS = {
    "adequacy": "response condition n_samples adequacy * aliases",
    "adequacy_held_out": "response condition n_samples adequacy * aliases",
    "adequacy_comparison": "other condition n_responses * other_predicted_r2",
    "adequacy_held_out_comparison": "other condition n_responses * other_predicted_r2",
    "compare_hotspots": "predictor chrom pos n_responses_* aliases",
    "compare_pairs": "response predictor mppi_* aliases",
    "compare_runs": "run conditions converged * rms_difference",
    "diagnose_chains": "chain other_chain n_pairs rms_difference largest",
    "diagnose_moves": "move proposed accepted rate",
    "diagnose_pairs": "response predictor mppi lowest highest * aliases",
    "diagnose_parameters": "parameter element mean sd rhat ess_bulk ess_tail",
    "enrichment": "predictor gene_set p_value * aliases",
    "manova": "response predictor p_value adjusted_p * aliases",
}
TABLE_BY_FIGURE = {
    "compare_manhattan": "compare_runs",
    "diagnose_agreement": "diagnose_chains",
    "diagnose_traces": "diagnose_parameters",
    "enrichment": "enrichment",
}
PERMUTATION_HEADERS = {
    "permutation_fdr": "threshold n_called bfdr null_called empirical_fdr is_run_threshold",
    "permutation_hotspots": "predictor chrom pos n_responses is_hotspot expected_trans p_value",
}
SIMULATED_FILE_START = re.compile(
    rb"(sample|id|response|predictor)\t"  # a table
    rb"|\x6c\x1b\x01|(\S+\t){5}\S+\n|0 \S+ 0 0 0 0\n"  # .bed, .bim and .fam
)
CLASSIC_FILE_START = re.compile(rb"[-+.e0-9\t]*\n|Predictor\tMarg_Prob_Incl\n|Rank\t#Visits\t")
CLASSIC_NAME = re.compile(
    r"(Counts_Gamma_kj|Av_(Matrix_Omega_kj|Omega_k|Rho_j)|Tail_Prob_Rho_j|History_(g|Omega_k|Rho_j)"
    r"|Matrix_Marg_Prob_Incl|Best_Models_(List|Post_Prob)|List_Models_Post_Prob"
    r"|\d+_sweeps_output_(marg_prob_incl|best_visited_models))\.txt"
)
# The run specs that `hess init` wrote.
TEMPLATE_CHECKSUMS = ("a6a734c7a53cd8d3", "42ec7407f0a1b6ae", "6a451663f76971b7")


def find_legacy_files(directory: Path, owner: str) -> Manifest:
    """Return the manifest that `owner` would have left in `directory`."""
    names: list[str] = []
    if owner == SUMMARY:
        names = _list_summary_files(directory)
    elif owner == PERMUTATION:
        names = _list_tables(directory, PERMUTATION_HEADERS)
    elif owner == ANALYSES:
        names = _list_analysis_files(directory)
    elif owner == SIMULATION:
        names = _list_simulated_files(directory)
    elif owner.startswith(CLASSIC_PREFIX):
        names = _list_classic_files(directory, owner.removeprefix(CLASSIC_PREFIX))
    derived_names = names if owner in (SUMMARY, PERMUTATION) else []
    if owner == ANALYSES:
        derived_names = [ANALYSES_FILE, *_read_file_list(directory / ANALYSES_FILE)]
    return {
        name: Entry([compute_file_checksum(directory / name)], name in derived_names)
        for name in names
    }


def _read_file_list(path: Path, *required_keys: str) -> list[Any]:
    try:
        document = json.loads(path.read_bytes()) if path.is_file() else {}
        return list(document["files"]) if all(key in document for key in required_keys) else []
    except (ValueError, KeyError, TypeError):
        return []


def _list_tables(directory: Path, headers: dict[str, str]) -> list[str]:
    def read_header(name: str) -> str:
        header = read_head(directory / f"{name}.tsv").partition(b"\n")[0]
        return header.decode(errors="replace").replace("\t", " ")

    return [f"{name}.tsv" for name in headers if fnmatchcase(read_header(name), headers[name])]


def _is_rendered_file(path: Path) -> bool:
    signature = {
        ".png": b"Matplotlib version",
        ".pdf": b"/Producer (Matplotlib",
        ".html": b"<style>:root { --ink: #1c2530;",
    }.get(path.suffix)
    return signature is not None and path.is_file() and signature in path.read_bytes()


def _list_summary_files(directory: Path) -> list[str]:
    if not (listed := _read_file_list(directory / SUMMARY_FILE, "model", "finished", "warnings")):
        return []
    tables = _list_tables(directory, SUMMARY_HEADERS)
    return [SUMMARY_FILE] + [
        path.name
        for path in directory.iterdir()
        if path.name in listed and (path.name in tables or _is_rendered_file(path))
    ]


def _list_analysis_files(directory: Path) -> list[str]:
    tables = _list_tables(directory, ANALYSIS_HEADERS)
    figures = [
        f"{figure}.{suffix}"
        for figure, table in TABLE_BY_FIGURE.items()
        for suffix in ("png", "pdf")
        if f"{table}.tsv" in tables and _is_rendered_file(directory / f"{figure}.{suffix}")
    ]
    listed = _read_file_list(directory / ANALYSES_FILE)
    has_list = any(name in listed for name in tables)
    return tables + figures + [ANALYSES_FILE] * has_list


def _list_simulated_files(directory: Path) -> list[str]:
    config = directory / "config.yaml"
    comment, _, body = read_head(config).partition(b"\n")
    try:
        spec = yaml.safe_load(body) if comment.startswith(b"# Simulated with seed ") else None
    except yaml.YAMLError:
        return []
    if not isinstance(spec, dict) or list(spec) != ["model", "data", "output"]:
        return []
    if yaml.safe_dump(spec, sort_keys=False).encode() != body:  # edited since
        return []
    patterns = ("genotypes.*", "study*/genotypes.*", "study*/markers.tsv", "study*/outcome.tsv")
    tables = ("tissue*", "markers", "genes", "groups", "pedigree", "expression", "truth*")
    latest_time = config.stat().st_mtime + MAX_SIMULATION_SECONDS
    return [config.name] + [
        str(path.relative_to(directory))
        for pattern in (*patterns, *(f"{table}.tsv" for table in tables))
        for path in directory.glob(pattern)
        if (path.stem in ("truth", "truth_linkage", "markers") or path.stem.encode() in body)
        and path.suffix in (".tsv", ".bed", ".bim", ".fam")
        and SIMULATED_FILE_START.match(read_head(path))
        and path.stat().st_mtime <= latest_time
    ]


def _list_classic_files(directory: Path, prefix: str) -> list[str]:
    if not is_run_file(run_path := directory / f"{prefix}_run" / "run.h5"):
        return []
    with run_path.open("rb") as stream:
        if read_trailer(stream):
            return []
    config = f"{prefix}_run/config.yaml"
    return [config] * (b"keep_redundant: true" in read_head(directory / config)) + [
        path.name
        for path in directory.glob(f"{glob.escape(prefix)}_*.txt")
        if CLASSIC_NAME.fullmatch(path.name.removeprefix(f"{prefix}_"))
        and (head := read_head(path))
        and CLASSIC_FILE_START.match(head + b"\n")
    ]
