"""The matched, filtered data of one analysis."""
