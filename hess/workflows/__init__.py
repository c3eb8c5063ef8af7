"""The model-independent workflows behind the commands."""
