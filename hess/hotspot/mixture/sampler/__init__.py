"""The compiled sampler of the mixture model. `../reference.py` is its NumPy twin."""
