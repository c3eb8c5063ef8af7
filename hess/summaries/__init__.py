"""From a stored run to labelled tables: calls, hotspots, loci, effects and checks."""
