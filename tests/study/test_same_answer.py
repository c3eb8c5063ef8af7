"""The format and the order of the samples make no difference to the posterior."""

import numpy as np

from hess import api
from hess.mcmc.samples import Samples
from tests.study.files import write_table


def test_identical_mppis(toy):
    toy.X[4, 1] = toy.Y[7, 2] = np.nan
    rng = np.random.default_rng(0)

    def write_transposed(name, values, features):
        return write_table(toy.directory / name, values.T, features, toy.samples, separator=",")

    inputs_by_format = {
        "tsv": {"predictor_map": toy.write_map()},
        "csv": {
            "predictors": write_transposed("X.csv", toy.X, toy.snps),
            "responses": write_transposed("Y.csv", toy.Y, toy.genes),
            "predictor_map": toy.write_map(),
        },
        "shuffled": {
            "predictors": toy.write_table("Xs.tsv", toy.X, toy.snps, rng.permutation(30)),
            "responses": toy.write_table("Ys.tsv", toy.Y, toy.genes, rng.permutation(30)),
            "predictor_map": toy.write_map(),
        },
        "bed": {"predictors": toy.write_bed()},
        "pgen": {"predictors": toy.write_pgen()},
        "vcf": {"predictors": toy.write_vcf()},
    }
    inclusion = {}
    for name, files in inputs_by_format.items():
        mapping = {
            "data": toy.write_data(**files),
            "sampler": {"sweeps": 200, "chains": 2},
            "output": name,
        }
        api.run(spec := api.parse_spec(mapping, toy.directory), threads=1)
        pairs = api.Run(spec.output).read_results(Samples).inclusion
        inclusion[name] = np.array([pairs.response, pairs.predictor, pairs.mppi])
    assert inclusion["tsv"][2].max() > 0.5
    for name in inputs_by_format:
        np.testing.assert_array_equal(inclusion[name], inclusion["tsv"], name)
