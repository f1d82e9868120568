#!/bin/bash
# As the toolkit's wrapper writes one: the program is found through PATH, and each task has a log.
asr_train exp/finish &>>"exp/train.$SLURM_ARRAY_TASK_ID.log"
