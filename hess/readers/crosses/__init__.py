"""The formats of experimental crosses."""
