"""All the tables of a HESS run, each computed when it is first asked for."""

from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from hess.core.arrays import BoolArray, IntArray
from hess.core.errors import InputError
from hess.hotspot.drivers.intervals import (
    PositionInterval,
    build_interval_columns,
    estimate_intervals,
)
from hess.hotspot.drivers.mediation import build_mediation_table
from hess.hotspot.drivers.scores import HotspotScorer
from hess.hotspot.results.best_models import BestModels
from hess.hotspot.results.calling import call_loci
from hess.hotspot.results.correlation import (
    STAGES,
    ResidualCorrelation,
    compute_residual_correlations,
)
from hess.hotspot.results.effects import Effects, estimate_effects
from hess.hotspot.results.posterior import Posterior
from hess.hotspot.results.regression import Regressions
from hess.hotspot.results.visited_models import select_best_models
from hess.summaries.factors import build_factor_table, mark_mediated_links
from hess.summaries.formatting import format_count
from hess.summaries.options import SummaryOptions
from hess.summaries.warnings import (
    find_size_limited_responses,
    get_convergence_warnings,
    get_size_limit_warnings,
)

MAX_EXAMINED_HOTSPOTS = 10  # for residual correlation


class Analysis:
    def __init__(self, posterior: Posterior, options: SummaryOptions) -> None:
        self.posterior = posterior
        self.study = posterior.problem.study
        self.loci = call_loci(posterior.problem, posterior.samples, options)
        self.associations = self.loci.associations
        # Set before the first use of effects, this limits them to these responses.
        self.effect_responses: IntArray | None = None

    @cached_property
    def effects(self) -> Effects:
        """Of the called pairs, and of the top pair of each called locus."""
        pairs = np.concatenate([self.associations.called, self.loci.top_pair[self.loci.called]])
        if self.effect_responses is not None:
            pairs = pairs[np.isin(self.associations.response[pairs], self.effect_responses)]
        return self.estimate_effects(pairs)

    def estimate_effects(self, pairs: IntArray) -> Effects:
        return estimate_effects(self.posterior, pairs)

    def flag_active_conditions(self, links: IntArray) -> BoolArray:
        """Return (links, conditions) for called links of `loci`."""
        return self.effects.is_credible(self.loci.top_pair[links])

    @cached_property
    def best_models(self) -> BestModels:
        return select_best_models(
            self.posterior, min_probability=self.associations.options.min_mppi
        )

    @cached_property
    def top_loci(self) -> IntArray:
        """The locus of the chosen predictor, then the largest hotspots."""
        loci = self.loci
        selected_locus = loci.locus_of[self.associations.selected_predictors]
        if len(selected_locus) and not len(loci.get_called_links(selected_locus[0])):
            name = self.associations.options.predictor
            raise InputError(f"--predictor {name}: its locus has no called response to draw.")
        hotspot_loci = loci.ranked_hotspots
        return np.append(selected_locus, hotspot_loci[~np.isin(hotspot_loci, selected_locus)])[
            :MAX_EXAMINED_HOTSPOTS
        ]

    @cached_property
    def correlations(self) -> list[ResidualCorrelation]:
        loci, regressions = self.loci, Regressions(self.posterior.problem)
        best = self.best_models.best
        return [
            correlation
            for locus in self.top_loci
            for correlation in compute_residual_correlations(
                regressions, best, loci.leads[locus], loci.response[loci.get_called_links(locus)]
            )
        ]

    @cached_property
    def scorer(self) -> HotspotScorer:
        return HotspotScorer(self.study, self.posterior.problem.design)

    @cached_property
    def intervals(self) -> dict[int, PositionInterval]:
        """Of each hotspot's position, by its index among the loci."""
        return estimate_intervals(self.scorer, self.loci)

    @cached_property
    def mediation(self) -> pl.DataFrame:
        """The table of `hess mediate`."""
        return build_mediation_table(self.scorer, self.loci, self.intervals)

    @cached_property
    def size_limited(self) -> list[str]:
        limit = self.posterior.problem.priors.max_model_size
        names = self.study.responses.names
        return find_size_limited_responses(
            self.posterior.draws.sizes, names, limit, len(self.study.predictors)
        )

    def _count_by_condition(
        self, pairs: IntArray, group: IntArray, n_groups: int
    ) -> dict[str, IntArray]:
        credible = self.effects.is_credible(pairs)
        return {
            f"n_in_{condition}": np.bincount(group[credible[:, index]], minlength=n_groups)
            for index, condition in enumerate(self.study.conditions)
        }

    @cached_property
    def hotspots(self) -> pl.DataFrame:
        associations, loci, means = self.associations, self.loci, self.posterior.samples.means
        called, n_predictors = associations.called, len(self.study.predictors)
        leads = (
            associations.labels.predictors["predictor"].gather(loci.leads).extend_constant(None, 1)
        )
        common = associations.hotspots
        return pl.DataFrame(
            {
                **common[:, :7].to_dict(),
                **self._count_by_condition(called, associations.predictor[called], n_predictors),
                **common[:, 7:-1].to_dict(),
                "rho": means["rho"],
                "rho_above_one": means["rho_above_one"],
                "locus": leads.gather(loci.locus_of),
                "locus_responses": np.append(loci.n_responses, 0)[loci.locus_of],
                "aliases": common["aliases"],
            }
        )

    def _build_correlation_table(self) -> pl.DataFrame:
        rows = [
            (
                str(self.study.predictors.names[correlation.predictor]),
                str(self.study.conditions[correlation.condition]),
                len(correlation.responses),
                *correlation.mean_absolute.tolist(),
                self.associations.labels.predictors["aliases"][int(correlation.predictor)],
            )
            for correlation in self.correlations
        ]
        schema = {"locus": str, "condition": str, "n_responses": int}
        schema |= dict.fromkeys(STAGES, float) | {"aliases": str}
        return pl.DataFrame(rows, schema, orient="row")

    def _build_locus_columns(self) -> dict[str, Any]:
        loci, links = self.loci, self.loci.called
        counts = self._count_by_condition(loci.top_pair[links], loci.locus[links], len(loci.leads))
        return counts | build_interval_columns(self.intervals, len(loci.leads))

    def build_tables(self) -> dict[str, pl.DataFrame]:
        associations, loci = self.associations, self.loci
        links = loci.called[np.argsort(-loci.probability[loci.called], kind="stable")]
        top_pairs = loci.top_pair[links]
        tables = associations.build_tables() | {
            "hotspots": self.hotspots,
            "effects": self.effects.build_table(associations, associations.called),
            "loci": loci.build_link_table(),
            "locus_hotspots": loci.build_hotspot_table(**self._build_locus_columns()),
            "locus_effects": self.effects.build_table(associations, top_pairs),
            "best_models": self.best_models.build_table(associations.labels),
            "residual_correlation": self._build_correlation_table(),
            "hidden_factors": build_factor_table(self.posterior.problem.design.hidden_factors),
        }
        return self._mark_mediated_links(tables)

    def _mark_mediated_links(self, tables: dict[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
        design = self.posterior.problem.design
        return mark_mediated_links(tables, self.study, design.hidden_factors, design.mediated)

    def collect_facts(self) -> dict[str, Any]:
        return self.associations.collect_facts() | {
            "g_mean": float(np.mean(self.posterior.samples.means["g"])),
            "n_locus_associations": len(self.loci.called),
            "n_hotspot_loci": int(self.loci.is_hotspot.sum()),
            "n_cross_mapped": self.loci.count_cross_mapped(),
            "locus_r2": self.associations.options.locus_r2,
            "n_hidden_factors": len(self.posterior.problem.design.hidden_factors),
            "responses_at_size_limit": self.size_limited,
        }

    def collect_warnings(self) -> list[str]:
        limit = self.posterior.problem.priors.max_model_size
        warnings = get_convergence_warnings(self.posterior.samples)
        if count := self.loci.count_cross_mapped():
            links = format_count(count, "probable trans link")
            warnings.append(f"Cross-mapping could explain {links}; no such link is called.")
        return warnings + get_size_limit_warnings(self.size_limited, limit)
