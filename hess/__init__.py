"""Find eQTL hotspots in one tissue or several."""

__version__ = "0.1.0"
