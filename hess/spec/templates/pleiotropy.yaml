# A run spec for the pleiotropy model. Name your files below, then:
#   hess check THIS_FILE    what is matched, dropped and imputed
#   hess run THIS_FILE      the fit
# Paths are relative to this file. Remove the # before a key to use it; docs/spec.md lists all.
model: pleiotropy

data:
  studies:
    breast:
      predictors: X_breast.tsv       # a table, PLINK files, VCF or BCF
      outcome: Y_breast.tsv          # cases and controls
      # covariates: covariates_breast.tsv
    thyroid:
      predictors: X_thyroid.tsv
      outcome: Y_thyroid.tsv
  groups: groups.tsv                 # id, group: each predictor's gene or pathway

penalty:
  alpha: auto                        # cross-validated; or from 0 (groups) to 1 (predictors)
  lambda: auto
  # weights: adaptive

bootstrap:
  resamples: 200                     # 0 for none

output: results
