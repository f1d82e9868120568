# shellcheck shell=bash
# Sourced by scripts that run under tests/support/contain.

# use_programs ROOT: puts that checkout's release build and `daemon` on PATH, within reach of every user.
use_programs() {
  local root=$1 own=$CONTAINED_DIR/bin
  [[ -x $root/build/bin/musterd ]] || "$root/scripts/build" </dev/null >&2
  chmod 755 "$CONTAINED_DIR"
  install -d -m 755 "$own"
  install -m 755 "$root/tests/support/daemon" "$own"
  # A checkout in root's home is closed to other users.
  if ((EUID == 0)) && ! setpriv --reuid=65534 --regid=65534 --clear-groups test -x "$root/build/bin/muster"; then
    cp -a "$root"/build/bin/* "$own"
    cp -a "$root/build/share" "$CONTAINED_DIR"
    chmod -R a+rX "$own" "$CONTAINED_DIR/share"
    export PATH=$own:$PATH
  else
    export PATH=$root/build/bin:$own:$PATH
  fi
}
