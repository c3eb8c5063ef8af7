#!/bin/bash
# One analysis on one node. It saves and requeues itself before each time limit.
#
#     sbatch [Slurm options] run.sh config.yaml [options of hess run]
#
# As a job array, task I runs chain I; chains.sh submits that and the merge.
#SBATCH --job-name=hess
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=16G
#SBATCH --time=12:00:00
#SBATCH --signal=USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append

job=$SLURM_JOB_ID
if [ -n "$SLURM_ARRAY_TASK_ID" ]; then
    job=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID
    set -- "$@" --chain "$SLURM_ARRAY_TASK_ID"
fi

# Slurm sends --signal to job steps only, hence srun.
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit hess run "$@" --resume
status=$?
if [ $status -eq 75 ] && [ "${SLURM_RESTART_COUNT:-0}" -lt "${HESS_MAX_REQUEUES:-20}" ]; then
    scontrol requeue "$job"
fi
exit $status
