# A run spec for the family model. Name your files below, then:
#   hess check THIS_FILE    what is matched, dropped and imputed
#   hess run THIS_FILE      the fit
# Paths are relative to this file. Remove the # before a key to use it; docs/spec.md lists all.
model: family

data:
  predictors: genotypes.tsv          # a table, PLINK files, VCF or BCF; parents help with IBD
  responses: expression.tsv
  pedigree: pedigree.tsv             # sample, family, and optionally father, mother; or a .fam
  predictor_map: markers.tsv         # id, chrom, pos, cM
  # response_map: genes.tsv          # id, chrom, pos, end; tells cis links from trans
  # covariates: {path: covariates.tsv, columns: [sex, age]}

prior:
  # cis_window: 10000000             # bp
  # hidden_factors: auto             # or a number; 0 removes none

sampler:
  sweeps: auto                       # until the Monte Carlo error is small; or a number
  chains: 4
  seed: 1

output: results
