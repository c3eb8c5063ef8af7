#!/bin/bash
# Permutations of a finished run in PARTS jobs, then a job that merges them.
#
#     ./permutations.sh PARTS RUN [options of hess permute]
#
# Finished permutations are kept, so after a time limit the same command finishes what is left.
set -eu
: "${2:?usage: permutations.sh PARTS RUN [options of hess permute]}"
parts=$1
shift

array=$(sbatch --parsable --array="1-$parts" /dev/stdin "$@" <<'JOB'
#!/bin/bash
#SBATCH --job-name=hess-permute
#SBATCH --cpus-per-task=8
#SBATCH --mem=16G
#SBATCH --time=12:00:00
#SBATCH --requeue
hess permute "$@" --part "$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT"
JOB
)
sbatch --dependency="afterok:${array%;*}" "$(dirname "$0")/merge.sh" "$1"
