"""The HESS model: priors, guards, a readable NumPy twin and the compiled sampler."""
