# shellcheck shell=bash
_muster_module() {
  local line=${COMP_LINE:0:COMP_POINT}
  mapfile -t COMPREPLY < <("$MUSTER_MODULE_CMD" bash --complete "$line" 2>/dev/null)
  case $line in
    *' use '*) compopt -o dirnames ;;
    *) [[ ${COMPREPLY[0]-} != *[/=] ]] || compopt -o nospace ;;
  esac
}
complete -F _muster_module module ml
