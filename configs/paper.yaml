# The priors of Lewin et al. (2016), with no guard against hidden factors or outliers, and chains of
# a fixed length.
# To try it, copy this file into the folder that `hess simulate DIR` writes.
data:
  predictors: genotypes.tsv
  responses: {heart: tissue1.tsv, liver: tissue2.tsv, kidney: tissue3.tsv}
  predictor_map: markers.tsv
  response_map: genes.tsv
prior:
  preset: paper
  model_size: {mean: 2, variance: 4}
  rho: {shape: 1.2, rate: 1.2}
sampler:
  sweeps: 15000                # the burn-in included
  burn_in: 5000
output: results-paper
