#!/bin/bash
#SBATCH --job-name=summarise
#SBATCH --output=logs/%x-%j.out
#SBATCH --time=5
#SBATCH --mem=200M

python3 "$PIPELINE/pipeline.py" summarise {1..8}
