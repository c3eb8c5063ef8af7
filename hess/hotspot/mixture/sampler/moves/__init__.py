"""The moves of the mixture sampler. Each leaves the posterior invariant."""
