#!/bin/bash
# Usage: sbatch job.sh PROGRAM [ARGUMENT]...
# A rank for each GPU. Every rank sees all the GPUs of its node, and the program chooses one by its
# local rank. With --gpus-per-task, Slurm may hide the others, and ranks cannot map peers' memory.
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --time=00:30:00
set -e

module load rondo
rondo-selftest srun --mpi=pmix

export OMPI_MCA_coll_rondo_report=1
export OMPI_MCA_coll_rondo_report_file=rondo-%j.json
srun --mpi=pmix "${@:?name the program}"
