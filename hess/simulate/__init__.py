"""Simulated studies with a known answer, in memory or as the files that `hess run` reads."""
