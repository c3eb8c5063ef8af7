# Association, hotspots and residual linkage in sibships. See docs/family.md.
# To try it, copy this file into the folder that `hess simulate DIR --model family` writes.
model: family
data:
  predictors: genotypes.tsv       # or PLINK files, or a VCF; sibs, and any typed parents
  responses: expression.tsv
  pedigree: pedigree.tsv          # sample, family, father, mother; or a PLINK .fam
  predictor_map: markers.tsv      # id, chrom, pos, cM
  response_map: genes.tsv         # id, chrom, pos; needed for the cis term
  # covariates: {path: covariates.tsv, columns: [sex, age]}
  # ibd: merlin.ibd               # your own IBD, in place of ours
ibd:
  error_rate: 0.001               # the chance of a wrong genotype
  max_exact: 8                    # larger sibships are analysed in overlapping subsets
prior:
  cis_window: 10000000            # bp, as in the paper
  hidden_factors: auto
sampler:
  sweeps: auto
  chains: 4                       # the paper ran 10
  seed: 1
output: results
