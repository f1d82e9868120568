#!/bin/bash
#SBATCH --partition=accel --gres=gpu:2 --time=10
# Prints what Horovod would be built with, and the libraries that its tasks would find.
set -euo pipefail
echo "HOROVOD_NCCL_HOME=$HOROVOD_NCCL_HOME"
module doctor --for horovod
srun printenv LD_LIBRARY_PATH | tr : '\n'
