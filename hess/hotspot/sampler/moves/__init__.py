"""The MCMC moves. `Engine.run_sweep` sets their order; docs/sampler.md derives them."""
