# shellcheck shell=bash

export TREES=100
export NEURONS=8
