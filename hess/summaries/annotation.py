"""Give a finished run other maps or gene symbols, without a refit."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from hess.core.errors import InputError
from hess.core.features import Features
from hess.readers.names import match_names
from hess.readers.text import roles
from hess.readers.text.table import read_table
from hess.spec.data import Source
from hess.study.chromosome_codes import translate_chromosome_codes
from hess.study.cross_mapping import attach_cross_mapping
from hess.study.genome import assign_positions, check_chromosomes
from hess.study.study import Study
from hess.summaries.options import SummaryOptions


def _assign_symbols(responses: Features, path: Path) -> Features:
    table = read_table(
        Source(path=path),
        {"id": roles.ID_ALIASES, "symbol": roles.SYMBOL_ALIASES},
        known_names=responses.names,
    )
    index = match_names(responses.names, ids := table.get_raw_cells("id"))
    if index.max() < 0:
        raise InputError(
            f"{path} lists none of the responses. It starts with {', '.join(ids[:3])}; the "
            f"responses with {', '.join(responses.names[:3])}."
        )
    symbols = np.append(table.get_text("symbol"), "")[index]
    return replace(responses, symbol=np.where(symbols != "", symbols, responses.symbol))


def annotate_study(study: Study, options: SummaryOptions) -> Study:
    """Apply the maps and symbols of `options`. They change labels, and no posterior probability."""
    log, predictor_count = study.processing_log, len(study.predictors)
    if options.predictor_map:
        source = Source(path=Path(options.predictor_map).absolute())
        features = Features.concatenate([study.predictors, study.aliases])
        features = assign_positions(features, source, "predictor", log)
        study = replace(
            study,
            predictors=features.select_features(slice(predictor_count)),
            aliases=features.select_features(slice(predictor_count, None)),
        )
    if options.response_map:
        source = Source(path=Path(options.response_map).absolute())
        study = replace(study, responses=assign_positions(study.responses, source, "response", log))
    if paths := [path for path in (options.predictor_map, options.response_map) if path]:
        study = translate_chromosome_codes(study)
        check_chromosomes(study.predictors, study.responses, log)
        log.add_entry(
            "Took positions after the fit, whose cis prior did not use them, from",
            [Path(path).name for path in paths],
        )
    if options.gene_names:
        path = Path(options.gene_names).absolute()
        study = replace(study, responses=_assign_symbols(study.responses, path))
    if options.cross_mappability:
        source = Source(path=Path(options.cross_mappability).absolute())
        positions = options.response_map and Source(path=Path(options.response_map).absolute())
        study = attach_cross_mapping(study, source, positions or None)
    return study
