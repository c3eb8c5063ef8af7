"""Check the files of `hess export` with coloc, PLINK 2 and tensorQTL, on real genotypes.

python -m scripts.validation.exports GEUVADIS_DIRECTORY --rscript PATH --tensorqtl-python PATH
"""

import re
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import polars as pl

from hess import api
from hess.readers.formats import read_matrix
from hess.spec.data import Source
from hess.study.study import Study
from hess.summaries.clumps import standardize_rows
from scripts.validation.reporting import report_check

DOCS = Path(__file__).parents[2] / "docs" / "analyses.md"
FIRST_BP, LAST_BP, GENE_COUNT = 24_000_000, 32_000_000, 120
MIN_Z, MAX_DISTINCT_R2, MAX_VARIANT_DISTANCE = 6, 0.5, 100_000
GWAS_CASES = ("shared", "distinct")
TENSORQTL_PROGRAM = """
import sys, types
sys.modules["pandas_plink"] = types.SimpleNamespace(read_plink=None)  # its readers are not used
import importlib.util, pandas as pd
sys.path.insert(0, importlib.util.find_spec("tensorqtl").submodule_search_locations[0])
import cis
genotypes = pd.read_parquet("genotypes.parquet").set_index("id")
genes = pd.read_csv("expression.tsv", sep="\\t", index_col=0).T.iloc[:20]
positions = pd.read_csv("genes.tsv", sep="\\t", index_col=0, dtype={"chrom": str})
covariates = pd.read_csv(sys.argv[1], sep="\\t", index_col=0).T
cis.map_nominal(
    genotypes[covariates.index], genotypes[["chrom", "pos"]], genes[covariates.index],
    positions.rename(columns={"chrom": "chr"}).loc[genes.index], "tensorqtl",
    covariates_df=covariates, verbose=False,
)
"""


def fit_simulated_genes(
    data_directory: Path, directory: Path, rng: np.random.Generator
) -> list[str]:
    """Fit genes with one cis variant each, or two for a third of them. Return each one's first."""
    (genotypes,), (covariates,) = map(data_directory.glob, ("*.pgen", "*.covariates.txt"))
    matrix = read_matrix(Source(path=genotypes))
    pos, samples = matrix.features.pos, matrix.samples
    matrix = matrix.take_features(np.flatnonzero((pos > FIRST_BP) & (pos < LAST_BP)))
    X, pos = matrix.get_sample_values(samples), matrix.features.pos
    common = np.flatnonzero(abs(X.mean(axis=1) - 1) < 0.85)
    causal = np.sort(rng.choice(common, GENE_COUNT, replace=False))
    Y = rng.normal(size=(GENE_COUNT, len(samples)))
    for gene, variant in enumerate(causal):
        near = common[abs(pos[common] - pos[variant]) < MAX_VARIANT_DISTANCE]
        for index in [variant, rng.choice(near)][: 1 + (gene % 3 == 0)]:
            Y[gene] += rng.uniform(7, 12) * rng.choice([-1, 1]) * standardize_rows(X[[index]])[0]
    names = [f"gene{gene:03}" for gene in range(GENE_COUNT)]
    expression = pl.DataFrame({"sample": samples, **dict(zip(names, Y, strict=True))})
    expression.write_csv(directory / "expression.tsv", separator="\t")
    starts = np.sort(pos[causal] + rng.integers(-20_000, 20_000, GENE_COUNT)).astype(int)
    genes = pl.DataFrame({"id": names, "chrom": "18", "pos": starts})
    genes.write_csv(directory / "genes.tsv", separator="\t")
    data = {
        "predictors": str(genotypes),
        "responses": {"lcl": "expression.tsv"},
        "response_map": "genes.tsv",
        "covariates": str(covariates),
        "regions": [f"18:{FIRST_BP}-{LAST_BP}"],
        "min_maf": 0.05,
        "pairs": "cis",
    }
    sampler = {"sweeps": 200, "burn_in": 50, "chains": 2}
    api.run(
        api.parse_spec({"data": data, "sampler": sampler, "output": "results"}, directory),
        threads=1,
    )
    return matrix.features.names[causal].tolist()


def simulate_gwas(
    study: Study, nominal: pl.DataFrame, causal: list[str], rng: np.random.Generator
) -> pl.DataFrame:
    """Draw z-scores with the study's LD, for each gene whose variant has |z| >= MIN_Z."""
    names = np.append(study.predictors.names, study.aliases.names).tolist()
    rows = dict(zip(names, [*range(len(study.X)), *study.alias_of], strict=True))
    tables = []
    for (gene,), table in nominal.group_by("gene_id", maintain_order=True):
        own = table["rsid"].to_list().index(causal[int(gene[-3:])])
        if abs(table["beta"][own] / table["se"][own]) < MIN_Z:
            continue
        X = standardize_rows(study.X[[rows[name] for name in table["rsid"]]])
        is_near = (table["position"] - table["position"][own]).abs() < MAX_VARIANT_DISTANCE
        distinct = np.flatnonzero(is_near.to_numpy() & ((X @ X[own]) ** 2 < MAX_DISTINCT_R2))
        for case, variant in zip(GWAS_CASES, (own, rng.choice(distinct)), strict=True):
            z = np.zeros(len(X))
            while abs(z[variant]) < MIN_Z:
                z = X @ (rng.uniform(6, 10) * X[variant] + rng.normal(size=X.shape[1]))
            se = 1 / np.sqrt(2 * 50_000 * table["maf"] * (1 - table["maf"])).to_numpy()
            tables.append(table.select("gene_id", "variant", case=pl.lit(case), beta=z * se, se=se))
    return pl.concat(tables)


def check_coloc(rscript: Path, directory: Path, gwas: pl.DataFrame) -> list[bool]:
    """Run the documented R code. A gene that is missing from the export has a PP.H4 of 0."""
    gwas.write_parquet(directory / "gwas.parquet")
    (documented,) = re.findall(r"```r\n(.*?)```", DOCS.read_text(), re.DOTALL)
    program = f"""{documented.split("# Usage")[0]}
        lbf <- nanoparquet::read_parquet("results/eqtl-catalogue/lcl.lbf_variable.parquet")
        all <- as.data.frame(nanoparquet::read_parquet("gwas.parquet"))
        for (gwas in split(all, all[c("gene_id", "case")])) {{
          rows <- lbf[lbf$molecular_trait_id == gwas$gene_id[1], ]
          h4 <- if (nrow(rows)) max(colocalise(rows, gwas)$PP.H4.abf, 0, na.rm = TRUE) else 0
          cat("RESULT", gwas$case[1], h4, "\\n")
        }}"""
    (directory / "coloc.R").write_text(program)
    output = subprocess.check_output([rscript, "coloc.R"], cwd=directory, text=True)
    shared, distinct = (
        np.array(re.findall(rf"RESULT {case} (\S+)", output), float) > 0.8 for case in GWAS_CASES
    )
    return [
        report_check(passed, f"PP.H4 > 0.8 for {calls.sum()} of {len(calls)} {case} variants")
        for case, calls, passed in zip(
            GWAS_CASES,
            (shared, distinct),
            (shared.mean() >= 0.8, distinct.mean() <= 0.05),
            strict=True,
        )
    ]


def check_plink(data_directory: Path, directory: Path) -> bool:
    (genotypes,), weights = data_directory.glob("*.pgen"), directory / "results" / "weights"
    expected = pl.read_csv(weights / "lcl.predictions.tsv", separator="\t")
    command = ["plink2", "--pfile", genotypes.with_suffix(""), "--out", directory / "scores"]
    command += ["--score", weights / "lcl.weights.tsv", "header-read", "cols=scoresums"]
    command += ["--score-col-nums", f"3-{expected.width + 1}", "--threads", "1", "--memory", "1000"]
    subprocess.check_output(command)
    scores = pl.read_csv(directory / "scores.sscore", separator="\t")
    scores = expected.select("sample").join(
        scores, left_on="sample", right_on="#IID", maintain_order="left"
    )
    error = abs(scores[:, 1:].to_numpy() - expected[:, 1:].to_numpy()).max()
    return report_check(error < 1e-4, f"plink2's scores differ from ours by at most {error:.1e}")


def check_tensorqtl(
    python: Path, data_directory: Path, directory: Path, ours: pl.DataFrame
) -> bool:
    matrix = read_matrix(Source(path=next(data_directory.glob("*.pgen"))))
    matrix = matrix.take_features(
        np.flatnonzero(np.isin(matrix.features.names, ours["rsid"].unique().to_list()))
    )
    columns = {"id": matrix.features.names, "chrom": "18", "pos": matrix.features.pos.astype(int)}
    columns |= zip(matrix.samples, matrix.get_sample_values(matrix.samples).T, strict=True)
    pl.DataFrame(columns).write_parquet(directory / "genotypes.parquet")
    covariates = "results/eqtl-catalogue/lcl.covariates.tsv"
    subprocess.check_output([python, "-c", TENSORQTL_PROGRAM, covariates], cwd=directory)
    theirs = pl.read_parquet(directory / "tensorqtl.cis_qtl_pairs.18.parquet")
    both = theirs.join(ours, left_on=["phenotype_id", "variant_id"], right_on=["gene_id", "rsid"])
    errors = both.select(
        beta=(pl.col("slope") - pl.col("beta")) / pl.col("se"),
        se=pl.col("slope_se") / pl.col("se") - 1,
        log10_p=(pl.col("pval_nominal") / pl.col("pvalue")).log10(),
        ma_samples=pl.col("ma_samples") - pl.col("ma_samples_right"),
    )
    largest = errors.select(pl.all().abs().max()).row(0, named=True)
    return report_check(
        len(both) == len(theirs) and max(list(largest.values())[:3]) < 1e-2,
        f"{len(both):,} of tensorQTL's {len(theirs):,} pairs, with largest differences {largest}",
    )


@click.command(help=__doc__)
@click.argument("data_directory", type=click.Path(path_type=Path, exists=True, resolve_path=True))
@click.option("--rscript", type=Path, help="Of an R with coloc and nanoparquet.")
@click.option("--tensorqtl-python", type=Path, help="Of an environment with tensorQTL.")
@click.option("--seed", default=1)
def main(
    data_directory: Path, rscript: Path | None, tensorqtl_python: Path | None, seed: int
) -> None:
    rng = np.random.default_rng(seed)
    with TemporaryDirectory() as name:
        directory = Path(name)
        causal = fit_simulated_genes(data_directory, directory, rng)
        run = api.Run(directory / "results")
        for format_name in ("eqtl-catalogue", "weights"):
            api.export(run, format_name)
        nominal = pl.read_parquet(run.directory / "eqtl-catalogue" / "lcl.all.parquet")
        checks = [check_plink(data_directory, directory)]
        if rscript:
            gwas = simulate_gwas(run.read("data/study", Study), nominal, causal, rng)
            checks += check_coloc(rscript, directory, gwas)
        if tensorqtl_python:
            checks.append(check_tensorqtl(tensorqtl_python, data_directory, directory, nominal))
    raise SystemExit(not all(checks))


if __name__ == "__main__":
    main()
