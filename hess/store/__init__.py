"""The HDF5 run file and its checkpoints."""
