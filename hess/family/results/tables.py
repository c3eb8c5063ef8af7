"""The family model's own tables; docs/family.md defines their columns."""

from functools import cached_property

import numpy as np
import polars as pl
from scipy.special import expit

from hess.core.arrays import FloatArray
from hess.family.model import HYPERPARAMETERS
from hess.family.problem import Problem
from hess.family.results.linkage_table import build_linkage_table
from hess.preprocessing.hidden_factors.links import compute_link_weights
from hess.store.run import Run
from hess.summaries.associations import AssociationResults
from hess.summaries.factors import build_factor_table, mark_mediated_links

TOP_PREDICTORS, TOP_MPPI = 4, 0.1
MAX_PAIRS = 1_000_000  # beyond this, pairs.tsv keeps only those above --min-mppi
RATE_DRAWS = 128
INTERVAL = (0.025, 0.975)


class FamilyTables:
    def __init__(self, run: Run, problem: Problem, associations: AssociationResults) -> None:
        self.run, self.problem, self.associations = run, problem, associations
        self.means = associations.samples.means

    def read_draws(self, name: str) -> FloatArray:
        """(draws of all chains, ...)"""
        values = self.run.read(f"posterior/{name}", FloatArray)
        return values.reshape(-1, *values.shape[2:]).astype(float)

    @cached_property
    def mppi(self) -> FloatArray:
        dense = np.zeros(self.problem.design.cis.shape)
        dense[self.associations.response, self.associations.predictor] = self.associations.mppi
        return dense

    @cached_property
    def mean_effect(self) -> FloatArray:
        """In residual standard deviations per copy of the input's counted allele."""
        design, associations = self.problem.design, self.associations
        effects = self.means["effect"] * np.where(design.is_flipped, -1, 1)
        if design.mediated is not None:  # the MPPIs have these weights already
            pairs = associations.response, associations.predictor
            effects[pairs] *= compute_link_weights(design.mediated, self.problem.study.X, *pairs)
        return effects

    def build_pair_table(self) -> pl.DataFrame:
        design = self.problem.design
        min_mppi = 0 if self.mppi.size <= MAX_PAIRS else self.associations.options.min_mppi
        response, predictor = np.nonzero(self.mppi >= min_mppi)
        mppi, mean = self.mppi[response, predictor], self.mean_effect[response, predictor]
        terms = [self.read_draws(name) for name in ("rate_intercept", "rate_cis")]
        terms += [self.read_draws(name) for name in ("response_rate", "predictor_rate")]
        thinned = [term[:: -(-len(term) // RATE_DRAWS)] for term in terms]
        cis = design.cis[response, predictor]
        rate = sum(
            expit(
                intercept + cis_term * cis + response_effect[response] + predictor_effect[predictor]
            )
            for intercept, cis_term, response_effect, predictor_effect in zip(*thinned, strict=True)
        )
        effect = np.where(mppi >= TOP_MPPI, mean / mppi.clip(TOP_MPPI), np.nan)
        return self.associations.labels.build_pair_table(
            response,
            predictor,
            mppi=mppi,
            prior_probability=rate / len(thinned[0]),
            mean_effect=mean * design.scale[response],
            effect=effect * design.scale[response],
            standardised_effect=effect,
            counted_allele=self.associations.labels.predictors["counted_allele"].gather(predictor),
        )

    def build_response_table(self) -> pl.DataFrame:
        """The paper's Table 1."""
        r2, labels = self.read_draws("r2"), self.associations.labels
        columns = {
            "response": labels.responses["response"],
            "r2": r2.mean(axis=0),
            "p_r2_positive": (r2 > 0).mean(axis=0),
        }
        response_index = np.arange(len(self.mppi))
        best = np.argsort(-self.mppi, axis=1, kind="stable")[:, :TOP_PREDICTORS]
        for rank, predictor in enumerate(best.T, 1):
            pairs = labels.build_pair_table(
                response_index, predictor, mppi=self.mppi[response_index, predictor]
            )
            shown = pairs.select(pl.when(pl.col("mppi") >= TOP_MPPI).then(pl.all()))
            columns |= {f"{name}{rank}": shown[name] for name in ("predictor", "mppi", "link")}
        return pl.DataFrame(columns).sort(
            "p_r2_positive", "r2", descending=True, maintain_order=True
        )

    def build_hotspot_table(self) -> pl.DataFrame:
        rate = self.read_draws("predictor_rate")
        low, high = np.quantile(rate, INTERVAL, axis=0)
        return self.associations.hotspots.with_columns(
            n_above_half=(self.mppi > 0.5).sum(axis=0),
            n_above_90=(self.mppi > 0.9).sum(axis=0),
            log_odds_effect=rate.mean(axis=0),
            log_odds_low=low,
            log_odds_high=high,
        )

    def build_hyperparameter_table(self) -> pl.DataFrame:
        draws = np.array([self.read_draws(name) for name in HYPERPARAMETERS])
        low, high = np.quantile(draws, INTERVAL, axis=1)
        rhat = self.associations.samples.convergence.rhat
        return pl.DataFrame(
            {
                "parameter": HYPERPARAMETERS,
                "mean": draws.mean(axis=1),
                "sd": draws.std(axis=1),
                "low": low,
                "high": high,
                "rhat": [rhat.get(name, np.nan) for name in HYPERPARAMETERS],
            }
        )

    def build_all(self) -> dict[str, pl.DataFrame]:
        tables = self.associations.build_tables() | {
            "hotspots": self.build_hotspot_table(),
            "linkage": build_linkage_table(self.problem, self.associations, self.read_draws),
            "responses": self.build_response_table(),
            "pairs": self.build_pair_table(),
            "hyperparameters": self.build_hyperparameter_table(),
            "hidden_factors": build_factor_table(self.problem.design.hidden_factors),
        }
        if errors := self.problem.sibships.errors:
            tables["mendelian_errors"] = pl.DataFrame(
                {"family": errors.family.tolist(), "predictor": errors.marker.tolist()},
                dict.fromkeys(("family", "predictor"), pl.String),
            )
        design = self.problem.design
        return mark_mediated_links(
            tables, self.problem.study, design.hidden_factors, design.mediated
        )
