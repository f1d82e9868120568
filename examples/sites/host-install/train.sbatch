#!/bin/bash
#SBATCH --job-name=train --elastic-gpus=2-8:2 --elastic-interval=0 --mem-per-gpu=1G --time=1:00:00
set -e
module load conda
srun --torch python trainer.py /data/samples /cluster/results/alice
