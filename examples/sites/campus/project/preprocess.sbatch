#!/bin/bash
#SBATCH --job-name=preprocess --output=logs/%x-%j.out
#SBATCH --partition=cpu --mem=1G --time=10
set -e
module load R
command -v Rscript
Rscript preprocess.R
