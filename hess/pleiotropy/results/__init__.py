"""Stored estimates, tables and figures of the pleiotropy model."""
