"""Choose and compute what `hess plot` draws for a response or a locus."""

from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np
import polars as pl

from hess.core.arrays import FloatArray, IntArray
from hess.core.errors import InputError
from hess.core.features import Features
from hess.hotspot.drivers.intervals import IntervalEstimator
from hess.hotspot.drivers.mediation import GOOD_PROBABILITY, MediatorRanker
from hess.hotspot.mixture.projections import project_responses
from hess.hotspot.results.analysis import Analysis
from hess.hotspot.results.association_scan import compute_neg_log10_p
from hess.hotspot.results.locus_effects import collect_locus_effects
from hess.hotspot.results.signal_analysis import SignalAnalysis
from hess.report.plots.region import Region
from hess.report.plots.style import truncate_label
from hess.study.naming import require_indices
from hess.study.study import Study
from hess.summaries.clumps import standardize_rows
from hess.summaries.formatting import format_count, format_list, format_span
from hess.summaries.genome import has_position
from hess.summaries.labels import build_feature_table, find_predictors, get_display_names

MAX_AVERAGED_RESPONSES = 100
UNPOSITIONED_HALF_WIDTH = 50  # predictors on either side of a lead that has no position
MIN_DRAWN_PREDICTORS = 20  # so that a sparse map shows more than its lead
MAX_DRAWN_SETS = 5
MIN_MARKED_PROBABILITY = 0.1  # of a candidate gene


@dataclass(frozen=True)
class _Finding:
    """A signal of the response or, under the g-prior, its link to a locus."""

    number: int
    pair: int  # in `samples.inclusion`
    lead: int
    probability: float
    members: IntArray  # of its credible set


def find_response(responses: Features, name: str) -> int:
    """Match an ID, or else a gene symbol, whose letter case counts only if it is exact."""
    for labels, key in (
        (responses.names, name),
        (responses.symbol, name),
        (np.char.lower(responses.symbol), name.lower()),
    ):
        if len(matches := np.flatnonzero((labels == key) & bool(key))) == 1:
            return int(matches[0])
        if len(matches):
            raise InputError(
                f"--response {name}: {len(matches)} responses have this symbol. Give one of "
                f"{', '.join(responses.names[matches[:10]])}."
            )
    close = get_close_matches(name, [*responses.names.tolist(), *responses.symbol.tolist()], 1)
    suggestion = f" Did you mean {close[0]}?" if close else ""
    raise InputError(f"The run did not analyse a response named {name!r}.{suggestion}")


def _list_findings(analysis: Analysis, response: int) -> list[_Finding]:
    """Return them by descending probability."""
    loci, predictor = analysis.loci, analysis.associations.predictor
    if isinstance(analysis, SignalAnalysis):
        signals = analysis.loci.signals
        responses, pairs, probability = signals.response, signals.lead_pair, signals.probability
        sets = signals.credible_sets
    else:
        responses, pairs, probability = loci.response, loci.top_pair, loci.probability
        sets = loci.credible_sets
    rows = np.flatnonzero(responses == response)
    return [
        _Finding(number, pairs[row], predictor[pairs[row]], probability[row], sets[row])
        for number, row in enumerate(rows[np.argsort(-probability[rows], kind="stable")], 1)
    ]


def _find_nearest_predictor(study: Study, response: int) -> int:
    genes, predictors = study.responses, study.predictors
    distance = abs(predictors.pos - genes.pos[response])
    distance[(predictors.chrom != genes.chrom[response]) | np.isnan(distance)] = np.inf
    return int(distance.argmin()) if np.isfinite(distance.min()) else -1


class RegionBuilder:
    def __init__(self, analysis: Analysis, condition: str | None, window: float | None) -> None:
        """`condition` None is that of the strongest effect; `window` is in bp from the lead."""
        self.analysis, self.study, self.window = analysis, analysis.study, window
        self.projected = project_responses(self.study, analysis.posterior.problem.design)
        self.conditions = (
            require_indices([condition], self.study.conditions, "--condition: the run", "condition")
            if condition
            else np.arange(len(self.study.conditions))
        )

    def build_for_response(self, name: str, locus_name: str | None) -> Region:
        """Draw the response at `locus_name`, or else at its most probable signal."""
        study, analysis = self.study, self.analysis
        response = find_response(study.responses, name)
        analysis.effect_responses = responses = np.array([response])
        findings, locus_of = _list_findings(analysis, response), analysis.loci.locus_of
        if locus_name:
            [lead] = find_predictors(study, [locus_name])
            chosen = [each for each in findings if locus_of[each.lead] == locus_of[lead] >= 0]
        else:
            lead = _find_nearest_predictor(study, response)
            chosen = [each for each in findings if each.probability >= 0.5 or lead < 0]
        mean, sd = np.full((2, 1, len(study.conditions)), np.nan)
        if chosen:
            lead, effects = chosen[0].lead, analysis.estimate_effects(np.array([chosen[0].pair]))
            mean, sd = effects.mean, effects.sd
        if lead < 0:
            raise InputError(f"{name} has no signal and no predictor nearby. Give --locus too.")
        covered = study.predictors.pos[chosen[0].members] if chosen else np.empty(0)
        if analysis.associations.labels.is_cis(responses, np.array([lead]))[0]:
            covered = np.append(
                covered, [study.responses.pos[response], study.responses.end[response]]
            )
        symbol = get_display_names(study.responses)[response]
        title = truncate_label(symbol, 30)
        if symbol != study.responses.names[response]:
            title += f" ({truncate_label(study.responses.names[response], 30)})"
        return self._build_region(
            title,
            lead,
            responses,
            self._choose_condition(responses, lead),
            covered,
            findings,
            highlighted={response: ""},
            interval=None,
            effects=mean,
            effect_sd=sd,
            is_active=np.ones(mean.shape, bool),
        )

    def build_for_locus(self, name: str) -> Region:
        study, analysis, loci = self.study, self.analysis, self.analysis.loci
        locus = int(loci.locus_of[find_predictors(study, [name])[0]])
        if locus < 0 or not loci.n_responses[locus]:
            raise InputError(f"--locus {name} has no called response. Name one with --response.")
        analysis.effect_responses = loci.response[loci.get_called_links(locus)]
        effects, lead = collect_locus_effects(analysis, locus), loci.leads[locus]
        responses, lead_name = loci.response[effects.links], study.predictors.names[lead]
        condition = self._choose_condition(responses[:MAX_AVERAGED_RESPONSES], lead)
        title = (
            f"{truncate_label(lead_name, 30)}: {format_count(loci.n_responses[locus], 'response')}"
        )
        interval, candidates = self._find_driver(locus)
        if interval:
            title += f", {format_span(study.predictors.chrom[lead], *interval)}"
        for gene, probability in candidates.items():
            if probability >= GOOD_PROBABILITY:
                title += f", candidate {truncate_label(get_display_names(study.responses)[gene])}"
        return self._build_region(
            title,
            lead,
            responses[np.argsort(-effects.z_scores[:, condition], kind="stable")],
            condition,
            np.append(interval or [], study.responses.pos[list(candidates)]),
            _list_findings(analysis, responses[0]) if len(responses) == 1 else [],
            highlighted={gene: f" ({value:.2f})" for gene, value in candidates.items()},
            interval=interval,
            effects=effects.mean,
            effect_sd=effects.sd,
            is_active=effects.is_active,
        )

    def _find_driver(self, locus: int) -> tuple[tuple[float, float] | None, dict[int, float]]:
        """Return a hotspot's interval, and the probabilities of its leading candidate genes."""
        scorer, loci = self.analysis.scorer, self.analysis.loci
        if not loci.is_hotspot[locus]:
            return None, {}
        targets = scorer.select_targets(loci, locus)
        position = IntervalEstimator(scorer).estimate_interval(loci.leads[locus], targets)
        if np.isnan(position.low):
            return None, {}
        ranker = MediatorRanker(scorer, loci.associations.labels.cis_window)
        candidates = ranker.rank_candidates(position, targets)
        return (position.low, position.high), {
            find_response(self.study.responses, name): probability
            for name, probability in candidates["mediator", "probability"].rows()
            if probability >= MIN_MARKED_PROBABILITY
        }

    def _choose_condition(self, responses: IntArray, lead: int) -> int:
        conditions = self.conditions
        conditions = conditions[
            (self.projected.residual_df[responses][:, conditions] > 0).any(axis=0)
        ]
        if not len(conditions):
            measured = self.study.conditions[self.projected.residual_df[responses[0]] > 0]
            raise InputError(
                f"--condition: this has values in {format_list(measured.tolist())} only."
            )
        X = self.study.X[[lead]]
        return max(
            conditions, key=lambda c: compute_neg_log10_p(self.projected, responses, c, X).sum()
        )

    def _select_points(
        self, lead: int, covered: FloatArray
    ) -> tuple[IntArray, Features, FloatArray]:
        """Return the rows of X, labels and coordinates of the predictors and aliases nearby."""
        study, predictors = self.study, self.study.predictors
        if not has_position(predictors.select_features(np.array([lead])))[0]:
            start, stop = lead - UNPOSITIONED_HALF_WIDTH, lead + UNPOSITIONED_HALF_WIDTH + 1
            rows = np.arange(max(start, 0), min(stop, len(predictors)))
            return rows, predictors.select_features(rows), rows + 1.0
        center, window = predictors.pos[lead], self.window
        if window is None:
            reach = np.fmax.reduce(abs(covered - center), initial=0)
            distances = np.sort(
                abs(predictors.pos[predictors.chrom == predictors.chrom[lead]] - center)
            )
            window = max(
                1.2 * reach,
                self.analysis.associations.labels.cis_window,
                np.nanmax(distances[:MIN_DRAWN_PREDICTORS]),
            )
        own, aliases = (
            np.flatnonzero(
                (abs(part.pos - center) <= window) & (part.chrom == predictors.chrom[lead])
            )
            for part in (predictors, study.aliases)
        )
        features = Features.concatenate(
            [predictors.select_features(own), study.aliases.select_features(aliases)]
        )
        order = np.argsort(features.pos, kind="stable")
        rows = np.append(own, study.alias_of[aliases]).astype(int)
        return rows[order], features.select_features(order), features.pos[order]

    def _build_region(
        self,
        title: str,
        lead: int,
        responses: IntArray,
        condition: int,
        covered: FloatArray,
        findings: list[_Finding],
        *,
        highlighted: dict[int, str],
        **fields: Any,
    ) -> Region:
        """`responses` are strongest first, and the window includes the `covered` positions."""
        study, associations = self.study, self.analysis.associations
        rows, features, x = self._select_points(lead, covered)
        responses = responses[self.projected.residual_df[responses, condition] > 0]
        responses, X = responses[:MAX_AVERAGED_RESPONSES], study.X[rows]
        pairs = np.isin(associations.response, responses)
        mppi = np.bincount(
            associations.predictor[pairs], associations.mppi[pairs], len(study.predictors)
        )
        drawn = [each for each in findings if np.isin(each.members, rows).any()][:MAX_DRAWN_SETS]
        signal = np.zeros(len(rows), int)
        for finding in reversed(drawn):
            signal[np.isin(rows, finding.members)] = finding.number
        points = (
            build_feature_table(features, "predictor")
            .select("predictor", "chrom", "pos")
            .with_columns(
                r2=(standardize_rows(X) @ standardize_rows(study.X[[lead]])[0]).clip(-1, 1) ** 2,
                neg_log10_p=compute_neg_log10_p(self.projected, responses, condition, X).mean(
                    axis=0
                ),
                mppi=mppi[rows] / len(responses),
                signal=pl.Series(signal).replace(0, None),
            )
        )
        genes = study.responses
        extent = np.append(
            x, covered if self.window is None and np.isfinite(features.pos).all() else []
        )
        low, high = float(np.nanmin(extent)), float(np.nanmax(extent))
        is_drawn = (np.fmax(genes.pos, genes.end) >= low) & (np.fmin(genes.pos, genes.end) <= high)
        is_drawn &= has_position(genes) & (genes.chrom == study.predictors.chrom[lead])
        expression = self.analysis.posterior.problem.design.Y[responses[0], condition]
        is_observed = ~np.isnan(expression)
        return Region(
            title=title,
            points=points,
            x=x,
            limits=(low, high),
            lead=study.predictors.select_features(np.array([lead])),
            condition=str(study.conditions[condition]) * (len(study.conditions) > 1),
            set_labels={
                each.number: f"Credible set {each.number} (probability {each.probability:.2f})"
                for each in drawn
            },
            genes=genes.select_features(is_drawn),
            highlighted_genes={
                int(is_drawn[:gene].sum()): note
                for gene, note in highlighted.items()
                if is_drawn[gene]
            },
            expression_name=str(get_display_names(genes)[responses[0]]),
            genotypes=np.asarray(study.X[lead], float)[is_observed],
            expression=expression[is_observed],
            conditions=study.conditions,
            **fields,
        )
