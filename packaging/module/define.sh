# shellcheck shell=sh disable=SC1091,SC2154,SC3044
# Defines `module` and `ml` in sh, bash, ksh or zsh. The caller sets $muster_root.

MUSTER_MODULE_CMD=$muster_root/bin/muster-module
[ -x "$MUSTER_MODULE_CMD" ] || MUSTER_MODULE_CMD=$muster_root/lib/muster/bin/muster-module
export MUSTER_MODULE_CMD

# Where this replaces another module system, the shells started from here must make the same choice.
if [ -n "${LMOD_CMD-}${MODULESHOME-}" ]; then export MUSTER_MODULE=yes; fi
# bash reads this file before a script, so a batch job has `module` whichever shell submitted it.
case ${BASH_ENV-} in
  '' | "${MODULESHOME:-none}"/init/* | */share/muster/module/scripts.bash)
    export BASH_ENV="$muster_root/share/muster/module/scripts.bash"
    ;;
esac

unalias module ml 2>/dev/null || true
if [ -n "${BASH_VERSION-}" ]; then
  . "$muster_root/share/muster/module/functions.bash"
  case $- in *i*) shopt -qo posix || . "$muster_root/share/muster/module/completion.bash" ;; esac
elif [ -n "${ZSH_VERSION-}" ]; then
  . "$muster_root/share/muster/module/functions.zsh"
else
  . "$muster_root/share/muster/module/functions.sh"
fi
