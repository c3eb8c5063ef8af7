"""Permutation analysis of a HESS run."""
