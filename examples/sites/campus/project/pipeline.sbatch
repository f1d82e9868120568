#!/bin/bash
#SBATCH --job-name=pipeline --output=logs/%x-%j.out
#SBATCH --partition=cpu --mem=1G --time=5
set -e
# Submits the stages, each of which waits for those that it needs.
after() { sbatch --parsable --dependency="afterok:$1" --kill-on-invalid-dep=yes "$2"; }

table=$(sbatch --parsable preprocess.sbatch)
environment=$(sbatch --parsable environment.sbatch)
datasets=$(after "$table:$environment" datasets.sbatch)
after "$datasets" trees.sbatch
after "$datasets" network.sbatch
