#!/bin/bash
# Each chain as a job of its own, then a job that merges them into OUTPUT/run.h5.
#
#     ./chains.sh CHAINS SWEEPS OUTPUT config.yaml [options of hess run]
#
# After a failure, the same command finishes what is left.
set -eu
: "${4:?usage: chains.sh CHAINS SWEEPS OUTPUT config.yaml [options of hess run]}"
chains=$1 sweeps=$2 output=$(realpath -m "$3")
shift 3

array=$(sbatch --parsable --array="1-$chains" "$(dirname "$0")/run.sh" "$@" \
    --set "sampler.chains=$chains" --set "sampler.sweeps=$sweeps" --set "output='$output'")
sbatch --dependency="afterok:${array%;*}" "$(dirname "$0")/merge.sh" "$output"
