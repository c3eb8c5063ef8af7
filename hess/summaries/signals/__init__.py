"""Signals: the independent effects on each response, their calls, loci and tables."""
