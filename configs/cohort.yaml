# Unrelated donors in the style of GTEx: PLINK genotypes, tissues that share only some donors, and
# covariates for each tissue.
# To try it, copy this file into the folder that `hess simulate DIR --design cohort` writes.
data:
  predictors: genotypes.bed    # or .pgen, or a VCF; positions and alleles come from the file
  responses:                   # tables or phenotype BED
    blood: tissue1.tsv
    muscle: tissue2.tsv
    skin: tissue3.tsv
  covariates:
    blood: tissue1.cov.tsv
    muscle: tissue2.cov.tsv
    skin: tissue3.cov.tsv
  response_map: genes.tsv
  min_maf: 0.05
  max_missing: 0.05
  prune: {r2: 0.8}
  most_variable: 100           # a real study would keep some thousands
