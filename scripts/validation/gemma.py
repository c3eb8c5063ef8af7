"""A mixed-model scan by the program GEMMA, as a baseline."""

import subprocess
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from hess.core.arrays import BoolArray, FloatArray
from hess.study.study import Study
from scripts.validation.planted import PlantedStudy, standardize_rows
from scripts.validation.scans import flag_cis_pairs

MAX_P_VALUE = 0.05
MAX_LEAD_R2 = 0.1  # between two leads of a response


def compute_p_values(study: Study, program: Path) -> FloatArray:
    """Return (responses, predictors) score-test p-values for the mean over the conditions."""
    p_values = np.ones((len(study.responses), len(study.predictors)))
    with TemporaryDirectory() as name:
        directory = Path(name)

        def run_gemma(arguments: str) -> None:
            command = [program.absolute(), *f"-g X -p Y -outdir . -o out {arguments}".split()]
            subprocess.run(command, cwd=directory, check=True, capture_output=True)

        rows = (f"{j} A B {' '.join(f'{x:g}' for x in row)}\n" for j, row in enumerate(study.X))
        (directory / "X").write_text("".join(rows))
        np.savetxt(directory / "Y", study.Y.mean(axis=1).T, "%.6g")
        run_gemma("-gk 1")
        run_gemma("-k out.cXX.txt -eigen")
        for response, row in enumerate(p_values):
            run_gemma(f"-d out.eigenD.txt -u out.eigenU.txt -lmm 3 -n {response + 1}")
            table = pl.read_csv(directory / "out.assoc.txt", separator="\t")
            row[table["rs"].to_numpy()] = table["p_score"].to_numpy()
    return p_values


@dataclass(frozen=True)
class ScanLeads:
    p_values: FloatArray
    is_cis: BoolArray
    matches: BoolArray  # (leads, planted effects)


def find_leads(planted: PlantedStudy, p_values: FloatArray, window: float) -> ScanLeads:
    """Clump each response's predictors, from the smallest p-value up."""
    X, pairs = standardize_rows(planted.study.X), []
    is_linked = (X @ X.T) ** 2 > MAX_LEAD_R2
    for response, row in enumerate(p_values.copy()):
        while row[lead := row.argmin()] < MAX_P_VALUE:
            pairs.append((response, lead))
            row[is_linked[lead]] = 1
    pair = tuple(np.transpose(pairs))
    is_cis = flag_cis_pairs(planted.study, window)[pair]
    return ScanLeads(p_values[pair], is_cis, planted.match_pairs(*pair))


def count_found_effects(studies: list[ScanLeads], fdrs: dict[bool, float]) -> int:
    """Count the effects found at the p-value thresholds that give these true FDRs, by `is_cis`.

    The thresholds use the truth, so no user of the scan could do better.
    """
    p_values = np.concatenate([leads.p_values for leads in studies])
    is_cis = np.concatenate([leads.is_cis for leads in studies])
    is_false = np.concatenate([~leads.matches.any(axis=1) for leads in studies])
    thresholds = np.zeros(2)
    for link, fdr in fdrs.items():
        order = np.flatnonzero(is_cis == link)[np.argsort(p_values[is_cis == link])]
        is_allowed = is_false[order].cumsum() <= fdr * np.arange(1, len(order) + 1)
        thresholds[int(link)] = p_values[order][is_allowed].max(initial=0)
    return sum(
        leads.matches[leads.p_values <= thresholds[leads.is_cis.astype(int)]].any(axis=0).sum()
        for leads in studies
    )
