#!/bin/bash
# An MPI job under Slurm, with blasx in every rank:  sbatch job.sh ./program argument...
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --gpus-per-node=4
set -euo pipefail

# Without Slurm, set LAUNCHER to something like "mpirun -np 4".
read -ra launcher <<<"${LAUNCHER:-srun --cpus-per-task=${SLURM_CPUS_PER_TASK:-1}}"

# Each rank takes its part of the node's GPUs, and writes a report of its own.
"${launcher[@]}" blasx run --report="blasx-${SLURM_JOB_ID:-$$}.%r.txt" -- "$@"
