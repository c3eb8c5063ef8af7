#!/bin/bash
# mpirun for hess, with Open MPI or MPICH, inside a job or without a scheduler.
#
#     ./mpirun.sh -n RANKS hess run config.yaml --resume
#
# MPIEXEC names another launcher.

# Open MPI would bind each rank to one core or socket, and its threads with it.
export PRTE_MCA_hwloc_default_binding_policy=${PRTE_MCA_hwloc_default_binding_policy:-none} # 5
export OMPI_MCA_hwloc_base_binding_policy=${OMPI_MCA_hwloc_base_binding_policy:-none}       # 4

# On SIGTERM or SIGINT Open MPI kills the ranks before they can save. Both families forward SIGUSR1.
# The launcher gets a process group of its own, so that Ctrl-C reaches only this script.
set -m
"${MPIEXEC:-mpiexec}" "$@" </dev/null &
launcher=$!
set +m
trap 'is_interrupted=1; kill -USR1 $launcher' TERM INT USR1 USR2
is_interrupted=1
while [ -n "$is_interrupted" ]; do # a trap ends `wait` early
    is_interrupted=
    wait $launcher
    status=$?
done
exit $status
