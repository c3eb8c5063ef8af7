#!/bin/bash
# The last job of chains.sh and of permutations.sh.
#SBATCH --job-name=hess-merge
#SBATCH --mem=16G
#SBATCH --time=01:00:00
#SBATCH --kill-on-invalid-dep=yes

hess merge "$@"
