# shellcheck shell=sh disable=SC1091
. /opt/muster/share/muster/init/sh
module use /cluster/modulefiles
