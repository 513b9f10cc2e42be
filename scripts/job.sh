#!/bin/bash
# An MPI job under Slurm, with blasx in every rank:  sbatch job.sh ./program argument...
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --gpus-per-node=4
set -euo pipefail

# Each rank takes its part of the node's GPUs, and adds its number to the trace's name.
traces=blasx-${SLURM_JOB_ID:-$$}
mkdir "$traces"
export OPENBLAS_NUM_THREADS=${SLURM_CPUS_PER_TASK:-1}

# Without Slurm, set LAUNCHER to something like "mpirun -np 4".
read -ra launcher <<<"${LAUNCHER:-srun --cpus-per-task=$OPENBLAS_NUM_THREADS}"
"${launcher[@]}" blasx run --trace="$traces/trace" -- "$@"
blasx report "$traces"/trace.*
