"""Errors, array types, protocols and the model registry."""
