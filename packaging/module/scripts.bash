# shellcheck shell=bash disable=SC1091
# $BASH_ENV, which bash reads before every script: so it starts no process, and says nothing.
{
  # Another module system may have been set up since this one.
  if [[ -n ${MUSTER_MODULE_CMD-} && (${MUSTER_MODULE-} == yes || -z ${LMOD_CMD-}${MODULESHOME-}) ]]; then
    . "${BASH_SOURCE[0]%/*}/functions.bash"
  fi
} 2>/dev/null
