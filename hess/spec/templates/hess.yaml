# A run spec for the HESS model. Name your files below, then:
#   hess check THIS_FILE    what is matched, dropped and imputed
#   hess run THIS_FILE      the fit
# Paths are relative to this file. Remove the # before a key to use it; docs/spec.md lists all.
model: hess

data:
  predictors: genotypes.tsv          # a table, PLINK files, VCF or BCF
  responses:                         # a table or phenotype BED for each condition; or one path
    heart: heart.tsv
    liver: liver.tsv
  # covariates: {path: covariates.tsv, columns: [sex, batch]}
  # predictor_map: markers.tsv       # id, chrom, pos; PLINK and VCF files need none
  # response_map: genes.tsv          # id, chrom, pos, end; tells cis links from trans
  # exclude_samples: [rat07]         # or a file with a name a line
  # min_maf: 0.05
  # prune: {r2: 0.8}                 # thin dense genotypes by LD
  # most_variable: 2000              # analyse only this many responses

prior:
  preset: adaptive                   # or paper: the priors of Lewin et al. (2016), no guards
  # hidden_factors: auto             # or a number; 0 removes none
  # model_size: {mean: 2, variance: 4}

sampler:
  sweeps: auto                       # until the Monte Carlo error is small; or a number
  chains: 4
  seed: 1

output: results
