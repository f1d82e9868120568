# shellcheck shell=sh
# For /etc/profile.d, where it is read after muster.sh.
module use /cluster/modulefiles
