"""Cores, memory, signals, progress and MPI."""
