# shellcheck shell=bash
# Sourced by each site's `run`, whose folder it enters. WHO is USER@HOST.
set -euo pipefail
cd "$(dirname "$0")"
: "${ENTER:?name a program that runs commands on the hosts; see examples/sites/README.md}"

# shellcheck disable=SC2016 # Expanded on the host.
readonly MUSTER_FOLDER='${MUSTER_HOME:-/var/lib/muster}'
readonly PATIENCE=60 # Seconds until a wait counts as failed. Nothing passes by waiting this long.
said=                # What the latest command printed, on both streams.

step() { printf '\n== %s\n' "$*"; }

fail() {
  echo "FAILED at line ${BASH_LINENO[-2]} of $0: $*" >&2
  exit 1
}

attempt() { said=$("$ENTER" "$1" "$2" </dev/null 2>&1); }

show() { printf '%s$ %s\n%s' "$1" "$2" "${said:+$said$'\n'}"; }

# as WHO COMMAND: it must succeed.
as() {
  local status=0
  attempt "$@" || status=$?
  show "$@"
  ((status == 0)) || fail "the status is $status"
}

# refused WHO COMMAND: it must exit with 1.
refused() {
  local status=0
  attempt "$@" || status=$?
  show "$@"
  ((status == 1)) || fail "the status is $status, and should be 1"
}

# await WHO COMMAND PATTERN: repeats the command until its output matches.
await() {
  local deadline=$((SECONDS + PATIENCE))
  until attempt "$1" "$2" && matches "$3"; do
    ((SECONDS < deadline)) || break
    sleep 0.1
  done
  show "$@"
  expect "$3"
}

matches() { grep --quiet --extended-regexp -- "$1" <<<"$said"; }

# expect PATTERN...: each matches a line of the latest output.
expect() {
  local pattern
  for pattern; do matches "$pattern" || fail "no line matches: $pattern"; done
}

expect_no() { ! matches "$1" || fail "a line matches: $1"; }

expect_only() { [[ $said == "$1" ]] || fail "the output should be: $1"; }

# submit WHO COMMAND: leaves the id in its `Submitted batch job` line in $job.
submit() {
  as "$@"
  [[ $said =~ Submitted\ batch\ job\ ([0-9]+) ]] || fail "no job was submitted"
  # shellcheck disable=SC2034 # For the caller.
  job=${BASH_REMATCH[1]}
}

# copy WHO FOLDER [-C FROM] FILE...: from the site's folder, or FROM.
copy() {
  tar --create --dereference --mode=a+rX,go-w "${@:3}" |
    "$ENTER" "$1" "mkdir -p $2 && tar --extract --no-same-owner --touch -C $2"
}

# configure WHO: gives that host the site's muster.toml.
configure() {
  copy "$1" "$MUSTER_FOLDER" muster.toml
  as "$1" 'muster config check'
}
