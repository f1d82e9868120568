#!/bin/bash
#SBATCH --job-name=datasets --output=logs/%x-%j.out
#SBATCH --partition=cpu --mem=1G --time=10
set -e
venv/bin/python make_datasets.py
