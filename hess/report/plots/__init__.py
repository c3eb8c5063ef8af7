"""Model-independent figures."""
