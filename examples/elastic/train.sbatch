#!/bin/bash
#SBATCH --job-name=elastic --elastic-gpus=2-8:2 --elastic-interval=10 --mem-per-gpu=1G --time=1:00:00
echo "running on $MUSTER_GPUS GPUs, on $SLURM_JOB_NODELIST"
srun --torch "${PYTHON:-python3}" train.py "$@"
