"""The methods text of a HESS analysis, from the settings that were used."""

from hess import __version__
from hess.hotspot.priors import Priors
from hess.hotspot.results.analysis import Analysis
from hess.hotspot.results.signal_analysis import SignalAnalysis
from hess.preprocessing.distributions import has_log_transform
from hess.report.sections import describe_calling_rule
from hess.store.run import Run
from hess.summaries.formatting import format_count, format_list
from hess.summaries.hotspot_rule import describe_hotspot_rule
from hess.summaries.signals.tables import MAX_ACTIVE_LFSR


def _describe_priors(priors: Priors, fixed: dict[str, object]) -> str:
    omega = f"ω ~ Beta({priors.omega_a:.3g}, {priors.omega_b:.4g})"
    if priors.omega_b_log_sd:
        omega = (
            f"ω ~ Beta({priors.omega_a:.3g}, b) with log b ~ "
            f"N(log {priors.omega_b:,.0f}, {priors.omega_b_log_sd:g}²)"
        )
    rho = f"ρ ~ Gamma({priors.rho_shape:g}, rate {priors.rho_rate:g})"  # noqa: RUF001
    if priors.rho_shape_log_sd:
        rho = (
            "ρ ~ Gamma(e, rate e) with log e ~ "  # noqa: RUF001
            f"N(log {priors.rho_shape:g}, {priors.rho_shape_log_sd:g}²)"
        )
    g = f"g ~ InvGamma({priors.g_shape:g}, {priors.g_scale:g})"
    g += " for each response" * priors.g_per_response
    terms = [
        omega if fixed.get("omega") is None else "ω held at given values",
        rho if fixed.get("rho") is None else "ρ held at given values",  # noqa: RUF001
        g if priors.g_shape else f"g held at {priors.g_scale:g}",
        f"at most {format_count(priors.max_model_size, 'predictor')} per response",
    ]
    return "; ".join(terms)


def _describe_preprocessing(analysis: Analysis) -> str:
    study, design = analysis.study, analysis.posterior.problem.design
    n_condition_covariates = sum(len(covariates.names) for covariates in study.condition_covariates)
    n_condition_covariates -= sum(bool(factor.condition) for factor in design.hidden_factors)
    terms = [
        format_count(number, noun)
        for number, noun in (
            (len(study.covariates.names), "shared covariate"),
            (n_condition_covariates, "condition-specific covariate"),
            (len(design.hidden_factors), "hidden factor"),
        )
        if number > 0
    ]
    steps = [f"adjusted for {format_list(terms)}"] if terms else []
    if design.is_rank_normalized.any():
        steps.insert(0, "rank-normalised, except where that would hide a strong effect,")
    text = f" Responses were {' and '.join(steps).rstrip(',')}." if steps else ""
    if has_log_transform(study):
        text = f" Counts and unlogged values x were replaced by log2(x + 1).{text}"
    if design.polygenic is not None:
        text += (
            f" A polygenic term with a kinship of rank {len(design.polygenic.loadings)} accounted "
            "for relatedness and ancestry."
        )
    return text


def _describe_g_prior_model(run: Run, analysis: Analysis) -> tuple[str, str]:
    """Return the sentences on the prior, and those on the calls."""
    associations, prior = analysis.associations, run.spec["prior"]
    return (
        "A predictor enters a response's model with prior probability ω × ρ, the "  # noqa: RUF001
        "product of the response's rate and the predictor's propensity. We used the "
        f"{prior['preset']} preset, with "
        f"{_describe_priors(analysis.posterior.problem.priors, prior['fixed'])}.",
        "Associations were called on their marginal posterior probability of inclusion (MPPI) at "
        f"{describe_calling_rule(associations)}. Predictors were clumped into loci at r² ≥ "
        f"{associations.options.locus_r2:g} with a lead predictor, and links between responses and "
        "loci were called in the same way.",
    )


def _describe_mixture_model(analysis: SignalAnalysis) -> tuple[str, str]:
    """Return the sentences on the prior, and those on the calls."""
    associations, setup = analysis.associations, analysis.posterior.problem.mixture
    assert setup is not None
    has_positions = associations.labels.has_positions
    rates = []
    if has_positions:
        rates.append(
            f"A pair within {setup.priors.cis_window:,.0f} bp has a prior rate that is learned as "
            "a function of distance."
        )
    rates.append(
        f"The prior rate of {'any other' if has_positions else 'a'} pair is "
        "ω × ρ, the product of the response's rate and the predictor's propensity."  # noqa: RUF001
        if setup.priors.has_trans_pairs
        else "No other pairs were fitted."
    )
    patterns = " and of patterns across conditions" * (len(analysis.study.conditions) > 1)
    rule = describe_calling_rule(associations, analysis.loci.signal_calls, "probability")
    if associations.options.threshold is None:
        rule += ", cis and trans apart" * has_positions + ", and none below probability 0.5"
    return (
        f"{' '.join(rates)} Effects follow a learned mixture of sizes{patterns}, with at most "
        f"{format_count(setup.max_size, 'predictor')} per response.",
        "The posterior of each response was divided into independent signals, each with a lead "
        "predictor, a 95% credible set and the probability of a causal predictor at r² ≥ 0.5 with "
        f"the lead. Signals were called at {rule}. A signal is active in a condition if its local "
        f"false sign rate there is at most {MAX_ACTIVE_LFSR}. Predictors were clumped into loci at "
        f"r² ≥ {associations.options.locus_r2:g}, and linked loci that affect the same responses "
        "in the same direction were merged.",
    )


def build_methods_text(run: Run, analysis: Analysis) -> list[str]:
    study, samples, labels = (
        analysis.study,
        analysis.posterior.samples,
        analysis.associations.labels,
    )
    model = "MT-HESS" if len(study.conditions) > 1 else "ST-HESS"
    if isinstance(analysis, SignalAnalysis):
        model, (prior, calls) = f"an extension of {model}", _describe_mixture_model(analysis)
    else:
        prior, calls = _describe_g_prior_model(run, analysis)
    cis = (
        f" A link is cis if the predictor, or an alias of it, lies within "
        f"{labels.cis_window:,.0f} bp of the response."
    )
    return [
        f"We regressed {format_count(len(study.responses), 'response')} in "
        f"{format_count(len(study.conditions), 'condition')} on "
        f"{format_count(len(study.predictors), 'distinct predictor')} in "
        f"{format_count(len(study.samples), 'sample')} with {model} (Lewin et al. 2016, "
        f"Bioinformatics 32:523), as implemented in hess {__version__}."
        f"{_describe_preprocessing(analysis)} {prior} "
        f"We ran {format_count(len(samples.chains), 'chain')} of "
        f"{format_count(samples.sweeps, 'sweep')} from seed {run.attrs['seed']}, and discarded the "
        f"first {samples.burn_in:,} of each.",
        f"{calls}{cis * labels.has_positions} {describe_hotspot_rule(labels.has_positions)} "
        "Effects are posterior means given that the predictor is selected, in the units of the "
        f"input{' after the log transform' * has_log_transform(study)}.",
    ]
