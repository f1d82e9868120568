#!/bin/bash
#SBATCH --partition=general --gres=gpu:4 --cpus-per-task=8 --mem=64G --time=1-00:00:00
#SBATCH --array=1-2 --output=guest.%a.log
# Stands for a training that saves its work when it is stopped, and goes on from there.
checkpoint=guest.$SLURM_ARRAY_TASK_ID.checkpoint
trap : TERM # The stop file says all that is needed.

if [[ -e $checkpoint ]]; then echo "resumed from what was $(<"$checkpoint")"; else echo started; fi
until [[ -e $MUSTER_STOP_FILE ]]; do sleep 0.2; done
# shellcheck source=/dev/null
source "$MUSTER_STOP_FILE"
echo "saved when ${stop_cause:?}" >"$checkpoint"
