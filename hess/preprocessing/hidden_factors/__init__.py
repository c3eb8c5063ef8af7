"""Estimation of hidden factors that many responses share."""
