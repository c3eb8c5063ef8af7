"""Genes whose reads or probes cross-map, so that a cis effect on one looks trans on the other."""

from dataclasses import replace

import numpy as np

from hess.core.arrays import BoolArray, IntArray, StringArray
from hess.core.errors import InputError
from hess.core.features import Features
from hess.readers.gene_pairs import read_gene_pairs
from hess.readers.matrix import find_indices
from hess.readers.names import match_names
from hess.spec.data import Source
from hess.study.genome import assign_positions
from hess.study.processing_log import SilentProcessingLog
from hess.study.study import CrossMapping, Study


def _match_responses(responses: Features, names: StringArray) -> IntArray:
    """Return each response's index in `names`, by its ID or else by its symbol; -1 if absent."""
    by_id = match_names(responses.names, names)
    by_symbol = np.where(responses.symbol != "", match_names(responses.symbol, names), -1)
    return np.where(by_id >= 0, by_id, by_symbol)


def attach_cross_mapping(study: Study, source: Source, response_map: Source | None) -> Study:
    """Read the pairs. A gene takes its position from a response, or else from `response_map`."""
    names, pairs = read_gene_pairs(source)
    responses, genes = study.responses, Features.from_names(names)
    if not len(names) or (index := _match_responses(responses, names)).max() < 0:
        raise InputError(
            f"{source.path} lists none of the responses. It starts with {', '.join(names[:3])}; "
            f"the responses with {', '.join(responses.names[:3])}."
        )
    if response_map is not None:
        # With the responses appended, the map matches some name even if `names` are symbols.
        listed = Features.from_names(np.append(names, np.setdiff1d(responses.names, names)))
        listed = assign_positions(listed, response_map, "response", SilentProcessingLog())
        genes = listed.select_features(slice(len(names)))
    is_source = (index >= 0) & ~np.isnan(responses.pos)
    rows = np.arange(len(names))
    rows[index[is_source]] = len(names) + np.flatnonzero(is_source)
    genes = replace(Features.concatenate([genes, responses]).select_features(rows), names=names)
    pairs = pairs[np.isin(pairs, index).any(axis=1)]
    unplaced = np.intersect1d(pairs, np.flatnonzero(np.isnan(genes.pos)))
    study.processing_log.add_counted_entry(
        "Could not use {n} cross-mapping gene{s} without a position", names[unplaced]
    )
    return replace(study, cross_mapping=CrossMapping(genes, pairs))


def flag_cross_mapped_pairs(
    study: Study, response: IntArray, predictor: IntArray, window: float
) -> BoolArray:
    """Return whether each predictor is within `window` of a gene that its response cross-maps with.

    `response` must be sorted.
    """
    is_flagged = np.zeros(len(response), bool)
    if (mapping := study.cross_mapping) is None:
        return is_flagged
    genes, predictors = mapping.genes, study.predictors
    # One axis for all chromosomes, with gaps that no window spans.
    names = np.unique(predictors.chrom[predictors.chrom != ""])
    spacing = 2 * (np.nanmax(np.concatenate([[1], predictors.pos, genes.pos, genes.end])) + window)
    gene_offset, offset = (
        np.where((index := find_indices(chrom, names)) >= 0, index * spacing, np.nan)
        for chrom in (genes.chrom, predictors.chrom)
    )
    starts = gene_offset + np.fmin(genes.pos, genes.end) - window
    ends = gene_offset + np.fmax(genes.pos, genes.end) + window
    own, partner = np.vstack([mapping.pairs, mapping.pairs[:, ::-1]]).T
    order = np.lexsort((starts[partner], own))
    order = order[~np.isnan(starts[partner[order]])]
    own, partner = own[order], partner[order]
    gene_edges = np.searchsorted(own, np.arange(len(genes) + 1))
    pair_edges = np.searchsorted(response, np.arange(len(study.responses) + 1))
    for row, gene in enumerate(_match_responses(study.responses, genes.names).tolist()):
        if gene >= 0:
            partners = partner[gene_edges[gene] : gene_edges[gene + 1]]
            pairs = slice(pair_edges[row], pair_edges[row + 1])
            positions = offset[predictor[pairs]] + predictors.pos[predictor[pairs]]
            reach = np.maximum.accumulate(np.append(-np.inf, ends[partners]))
            previous = np.searchsorted(starts[partners], positions, "right")
            is_flagged[pairs] = positions <= reach[previous]
    return is_flagged
