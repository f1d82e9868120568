module() { eval "$("$MUSTER_MODULE_CMD" zsh "$@" || printf '\nreturn %s\n' "$?")"; }
ml() { module --ml "$@"; }

if [[ -o interactive ]]; then
  # For a compinit that comes later, and for one that came before.
  fpath=("$muster_root/share/muster/module/zsh" ${fpath:#$muster_root/share/muster/module/zsh})
  if (($+functions[compdef])); then
    autoload -Uz _muster_module
    compdef _muster_module module ml
  fi
fi
