#!/bin/bash
# One analysis on several nodes, with one MPI rank on each and threads inside it.
#
#     ./mpi.sh NODES config.yaml [options of hess run]
#
# Load mpi4py's MPI library first. SLURM_MPI_TYPE defaults to what its mpiexec needs: pmix for
# Open MPI, pmi2 for MPICH and Intel MPI.
set -eu
nodes=${1:?usage: mpi.sh NODES config.yaml [options of hess run]}
shift

case $(mpiexec --version 2>&1) in
*"Open MPI"* | *OpenRTE*) export SLURM_MPI_TYPE=${SLURM_MPI_TYPE:-pmix} ;;
*) export SLURM_MPI_TYPE=${SLURM_MPI_TYPE:-pmi2} ;;
esac
sbatch --nodes="$nodes" --ntasks="$nodes" "$(dirname "$0")/run.sh" "$@"
