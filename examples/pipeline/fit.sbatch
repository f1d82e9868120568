#!/bin/bash
#SBATCH --job-name=fit
#SBATCH --array=1-8
#SBATCH --output=logs/%x-%A_%a.out
#SBATCH --time=5
#SBATCH --mem=200M

srun python3 "$PIPELINE/pipeline.py" fit "$SLURM_ARRAY_TASK_ID"
