"""The probability of each link that a locus could make through a factor.

The sampler takes the loci of the factors as given. If a locus is only a chance correlation with a
factor, a link there is real only if the response also has a direct effect.
"""

import numpy as np

from hess.core.arrays import FloatArray, IntArray
from hess.preprocessing.hidden_factors.locus_effects import estimate_effect_probabilities
from hess.preprocessing.hidden_factors.mapping import LINKED_R2
from hess.preprocessing.hidden_factors.model import FactorModel
from hess.preprocessing.hidden_factors.records import MediatedEffects
from hess.stats.linear import compute_sum_of_squares, normalize_rows, project_out
from hess.study.study import Study

MIN_MEDIATED_Z = 0.5  # a smaller shift of a z-score cannot make a link
SUFFICIENT_Z = 3.0  # a part of this size would make a link at a hotspot by itself
NEIGHBOR_COUNT, PROXY_COUNT = 96, 8


def compute_relevance(z: FloatArray, axis: int) -> FloatArray:
    """Return how far each part `z` of an effect, if it were real, would make the link real."""
    return (z / z.max(axis=axis, keepdims=True).clip(1e-6, SUFFICIENT_Z)).clip(max=1) ** 2


def _find_proxies(model: FactorModel) -> list[IntArray]:
    """Return, for each locus, its lead and a few predictors that span its LD."""
    leads, proxies = model.scanner.get_normalized(model.loci.predictors), []
    neighbors = np.sort(model.scanner.find_best(leads, NEIGHBOR_COUNT))
    for predictor, lead, indices in zip(model.loci.predictors, leads, neighbors, strict=True):
        linked = indices[(model.scanner.get_normalized(indices) @ lead) ** 2 >= LINKED_R2]
        proxies.append(np.append(predictor, linked[:: -(-len(linked) // PROXY_COUNT)]))
    return proxies


def _compute_direct_squares(models: list[FactorModel], proxies: IntArray) -> FloatArray:
    """Return each response's squared z-score given the whole factors, averaged over the proxies
    and conditions on the scale of the likelihood ratio.
    """
    parts = []
    for model in models:
        columns = project_out(model.scanner.get_normalized(proxies), model.factors)
        flat = model.residuals.reshape(-1, columns.shape[1])
        r2 = (flat @ normalize_rows(columns).T.astype(flat.dtype)) ** 2
        parts.append(-model.df * np.log1p(-r2.clip(max=0.999)).reshape(len(model.residuals), -1))
    squares = np.hstack(parts)
    largest = squares.max(axis=1)
    return largest + 2 * np.log(np.exp((squares - largest[:, None]) / 2).mean(axis=1))


def collect_mediated_effects(models: list[FactorModel], study: Study) -> MediatedEffects | None:
    """`models` cover all the conditions, jointly or one each. Returns None without a locus."""
    loci, first_factor = [], 0
    for model in models:
        for index, proxies in enumerate(_find_proxies(model) if len(model.loci.predictors) else []):
            z = np.sqrt(compute_sum_of_squares(model.z_loadings @ model.effects[index]))
            z *= model.retained[index]
            parts = np.linalg.norm(model.z_loadings, axis=1) * abs(model.effects[index])
            is_real = compute_relevance(parts, axis=1) * model.loci.factor_probabilities[index]
            is_moved, probability = z >= MIN_MEDIATED_Z, model.loci.probabilities[index]
            mediated = probability * np.where(is_moved, 1 - (1 - is_real).prod(axis=1), 1)
            # A response that the factors do not move still gains from the hotspot that they make,
            # unless it has the prior of a cis link.
            chromosome = study.predictors.chrom[proxies[0]]
            mediated[~is_moved & (study.responses.chrom == chromosome) & (chromosome != "")] = 1
            squares = _compute_direct_squares(models, proxies)
            probabilities = 1 - (1 - mediated) * (1 - estimate_effect_probabilities(squares))
            factors = np.where(is_moved & (z**2 > squares), first_factor + parts.argmax(axis=1), -1)
            loci.append((proxies[0], z, probabilities, factors))
        first_factor += len(model.factors)
    if not loci:
        return None
    dtypes = (int, np.float32, np.float32, np.int16)
    return MediatedEffects(*map(np.array, zip(*loci, strict=True), dtypes))
