# shellcheck shell=bash
_muster_module() {
  local line=${COMP_LINE:0:COMP_POINT}
  mapfile -t COMPREPLY < <("$MUSTER_MODULE_CMD" text --complete "$line" 2>/dev/null)
  [[ $line != *' use '* ]] || compopt -o dirnames
}
complete -F _muster_module module ml
