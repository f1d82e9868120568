#!/bin/bash
#SBATCH --job-name=pi --nodes=2 --ntasks-per-node=2 --time=5
set -e
mpicc -O2 -o pi pi.c
srun ./pi
