#!/bin/bash
#SBATCH --job-name=network --output=logs/%x-%j.out
#SBATCH --partition=gpu --gpus=1 --cpus-per-task=4 --mem=4G --time=30
set -e
# shellcheck source=examples/sites/campus/project/settings.sh
source settings.sh
echo "GPUs: $CUDA_VISIBLE_DEVICES"
venv/bin/python fit_model.py network "$NEURONS"
