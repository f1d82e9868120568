#!/bin/bash
#SBATCH --job-name=prepare
#SBATCH --output=logs/%x-%j.out
#SBATCH --time=5
#SBATCH --mem=200M

python3 "$PIPELINE/pipeline.py" prepare
