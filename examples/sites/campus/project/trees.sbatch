#!/bin/bash
#SBATCH --job-name=trees --output=logs/%x-%j.out
#SBATCH --partition=cpu --cpus-per-task=4 --mem=2G --time=30
set -e
# shellcheck source=examples/sites/campus/project/settings.sh
source settings.sh
venv/bin/python fit_model.py trees "$TREES"
