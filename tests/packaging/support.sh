# shellcheck shell=bash
# Running tests, and saying why one failed.

failures=0

# run_tests FUNCTION...: each stops at its first failed command, and its output is shown only then.
run_tests() {
  local name start status log=$CONTAINED_DIR/test.log
  for name; do
    start=$SECONDS
    set +e
    (
      set -eE
      trap 'echo "failed at ${BASH_SOURCE##*/}:$LINENO: $BASH_COMMAND" >&2' ERR
      "$name"
    ) >"$log" 2>&1 </dev/null
    status=$?
    set -e
    if ((status == 0)); then
      echo "ok     ${name//_/ } ($((SECONDS - start)) s)"
    else
      echo "FAILED ${name//_/ }"
      tail -n 40 "$log" | sed 's/^/    /'
      failures=$((failures + 1))
    fi
  done
}

# prints PATTERN COMMAND...: it succeeds, and its whole output matches the shell pattern.
prints() {
  local output status=0
  output=$("${@:2}" 2>&1) || status=$?
  # shellcheck disable=SC2053
  [[ $status == 0 && $output == $1 ]] && return
  printf 'expected: %s\ngot, with status %d: %s\nfrom: %s\n' "$1" "$status" "$output" "${*:2}" >&2
  return 1
}

# refuses PATTERN COMMAND...: it fails, and its output holds the pattern.
refuses() { prints "*$1*" failing "${@:2}"; }

failing() { ! "$@"; }

eventually() {
  local deadline=$((SECONDS + 60))
  until "$@" 2>/dev/null; do
    ((SECONDS < deadline)) || { "$@"; return; }
    sleep 0.1
  done
}

# A job that runs until a file appears, and then ends with status 7.
# shellcheck disable=SC2016
readonly WAITING_JOB='touch /tmp/started.$SLURM_JOB_NAME
  until [ -e /tmp/finish.$SLURM_JOB_NAME ]; do sleep 0.1; done; exit 7'

# start_waiting_job NAME RUNNER...: the runner's last word is `muster`.
start_waiting_job() {
  "${@:2}" sbatch --job-name="$1" --mem=10M --output=/dev/null --wrap="$WAITING_JOB"
  eventually test -e "$ROOT/tmp/started.$1"
}

# finish_waiting_job NAME RUNNER...: only a job that was left alone can give its own status.
finish_waiting_job() {
  touch "$ROOT/tmp/finish.$1"
  eventually prints 'FAILED|7:0' "${@:2}" sacct --allusers --name="$1" -XnP --format=state,exitcode
}

# module_works SET_UP RUNNER...: on a system with no Lua and no Tcl of its own. Tcl's `clock` needs its script library.
module_works() {
  mkdir -p "$ROOT"/tmp/modules/{CUDA,dated}
  echo 'setenv("FROM_LUA", myModuleVersion())' >"$ROOT/tmp/modules/CUDA/10.1.lua"
  printf '%s\n' '#%Module' 'depends-on CUDA' 'setenv FROM_TCL [clock format 0 -format %Y -gmt 1]' \
    >"$ROOT/tmp/modules/dated/1"
  # shellcheck disable=SC2016
  prints '*module load*10.1 1970' "${@:2}" sh -ec "$1"'
    module use /tmp/modules; module solve dated; module load dated; echo $FROM_LUA $FROM_TCL'
}
