# Variants that act on two diseases, from a case-control study of each. See docs/pleiotropy.md.
# To try it, copy this file into the folder that `hess simulate DIR --model pleiotropy` writes.
model: pleiotropy
data:
  studies:
    first:
      predictors: study1/genotypes.tsv   # or PLINK files, or a VCF
      outcome: study1/outcome.tsv        # 0/1, 1/2 or case/control; or a PLINK .fam
      # covariates: {path: study1/covariates.tsv, columns: [age, pc1, pc2]}
    second:
      predictors: study2/genotypes.tsv
      outcome: study2/outcome.tsv
  groups: groups.tsv                     # columns id and group
penalty:
  alpha: [0.25, 0.75, 0.95]              # 1 selects SNPs (SMT), 0 whole groups (GMT)
  lambda: auto
  weights: adaptive
cross_validation: {folds: 5, repeats: 2}
bootstrap: {resamples: 200, rule: strict}
output: results
