# shellcheck shell=sh
module() { eval "$("$MUSTER_MODULE_CMD" sh "$@" || printf '\nreturn %s\n' "$?")"; }
ml() { module --ml "$@"; }
