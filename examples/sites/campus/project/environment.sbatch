#!/bin/bash
#SBATCH --job-name=environment --output=logs/%x-%j.out
#SBATCH --partition=cpu --mem=1G --time=20
set -e
module load Python
python3 -m venv --system-site-packages venv
venv/bin/pip install --no-index --requirement requirements.txt
