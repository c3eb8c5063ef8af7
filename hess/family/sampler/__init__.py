"""The MCMC sampler of the family model."""
