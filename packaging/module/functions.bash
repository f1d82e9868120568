# shellcheck shell=bash
module() {
  # A script's trace shows the call, and not the hundreds of assignments.
  { local - && set +vx; } 2>/dev/null
  eval "$("$MUSTER_MODULE_CMD" bash "$@" || printf '\nreturn %s\n' "$?")"
}
ml() { module --ml "$@"; }
export -f module ml
