# Hotspots in three tissues, with every default. docs/spec.md lists all keys.
# To try it, copy this file into the folder that `hess simulate DIR` writes.
data:
  predictors: genotypes.tsv
  responses:
    heart: tissue1.tsv
    liver: tissue2.tsv
    kidney: tissue3.tsv
  predictor_map: markers.tsv   # optional: orders the Manhattan plot
  response_map: genes.tsv      # optional: tells cis links from trans
