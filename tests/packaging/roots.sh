# shellcheck shell=bash
# The systems that the packages are tried on. $ROOT is the one in use.

ROOT=$CONTAINED_DIR/debian
SYSTEMD_PID=''
readonly PLAIN_PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
readonly ADA=61001 # An ordinary user.

own_cgroup() {
  echo "$(findmnt --noheadings --first-only --types cgroup2 --output TARGET)$(sed -n 's/^0:://p' /proc/self/cgroup)"
}

enter() {
  if [[ -n $SYSTEMD_PID ]]; then
    nsenter --target "$SYSTEMD_PID" --all --root --wd "$@"
  else
    "${KERNEL[@]}" chroot "$ROOT" "$@"
  fi
}

as_root() { enter env -i PATH="$PLAIN_PATH" DEBIAN_FRONTEND=noninteractive "$@"; }

as_ada() {
  enter setpriv --reuid=$ADA --regid=$ADA --clear-groups env -i -C /home/ada HOME=/home/ada PATH="$PLAIN_PATH" "$@"
}

apt_get() { as_root apt-get --quiet --yes --no-install-recommends "$@"; }

furnish_root() {
  mount --mkdir --types proc proc "$ROOT/proc"
  mount --mkdir --bind --options ro /sys "$ROOT/sys"
  echo "ada:x:$ADA:$ADA::/home/ada:/bin/sh" >>"$ROOT/etc/passwd"
  echo "ada:x:$ADA:" >>"$ROOT/etc/group"
  install -d -o $ADA -g $ADA "$ROOT/home/ada"
}

# Fills $ROOT with the least of this machine's release, from the mirror that its apt uses.
bootstrap_debian() {
  local release mirror start=$SECONDS log=$CONTAINED_DIR/debootstrap.log
  release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
  # shellcheck disable=SC2016 # apt's own variable.
  mirror=$(apt-get indextargets --format '$(REPO_URI)' "Codename: $release" 'Origin: Debian' | sed -n 1p)
  [[ -n $mirror ]] || { echo "packaging: apt knows no mirror of Debian $release; run apt-get update" >&2; exit 1; }
  debootstrap --variant=minbase "$release" "$ROOT" "$mirror" >"$log" 2>&1 || { tail "$log" >&2; exit 1; }
  cp /etc/hosts "$ROOT/etc/"
  apt-config dump Acquire::http Acquire::https >"$ROOT/etc/apt/apt.conf.d/host"
  echo "made a Debian $release root ($((SECONDS - start)) s)"
}

make_debian_root() {
  # In memory, since dpkg syncs each file. Mounted here, it also allows the devices that /tmp may forbid.
  mount --mkdir --types tmpfs --options mode=755 debian "$ROOT"
  bootstrap_debian
  furnish_root
}

# Nothing but the C library that --portable builds against, and a static shell.
make_oldest_root() {
  local sysroot=("$PROJECT"/build-portable/env/*-conda-linux-gnu/sysroot)
  ROOT=$CONTAINED_DIR/oldest
  mkdir -p "$ROOT"/{bin,dev,etc,lib64,tmp}
  chmod 1777 "$ROOT/tmp"
  cp -a "${sysroot[0]}"/lib64/*.so* "$ROOT/lib64/"
  ln -s lib64 "$ROOT/lib"
  cp /bin/busybox "$ROOT/bin/"
  chroot "$ROOT" /bin/busybox --install /bin
  mount --bind "$CONTAINED_DIR/debian/dev" "$ROOT/dev"
  furnish_root
}

# Runs in new namespaces. The kernel's settings are read-only, and no unit starts unless a test asks for it.
become_systemd() {
  mount --types proc proc "$ROOT/proc"
  mount --bind --options ro "$ROOT/proc/sys" "$ROOT/proc/sys"
  mount --types sysfs --options ro sysfs "$ROOT/sys"
  mount --types cgroup2 cgroup2 "$ROOT/sys/fs/cgroup"
  mount --bind "$ROOT/dev" "$ROOT/dev" # Or systemd would mount the machine's devices there.
  exec setpriv --bounding-set=-sys_boot,-sys_module,-sys_time,-sys_rawio,-mknod,-syslog \
    chroot "$ROOT" env -i container=test /lib/systemd/systemd --unit=multi-user.target
}

boot_systemd() {
  local log=$CONTAINED_DIR/systemd.log cgroup
  apt_get install systemd libpam-systemd dbus openssh-server >"$log" 2>&1 || { tail "$log" >&2; exit 1; }
  rm -rf "$ROOT"/{lib,etc}/systemd/system/*.wants "$ROOT"/lib/systemd/system-generators "$ROOT"/dev/console
  cgroup=$(own_cgroup)/systemd
  mkdir "$cgroup"
  (
    echo 0 >"$cgroup/cgroup.procs"
    export ROOT && export -f become_systemd
    exec unshare --pid --mount --net --uts --ipc --cgroup --fork --kill-child bash -ec become_systemd
  ) >"$log" 2>&1 </dev/null &
  SYSTEMD_PID=$(eventually pgrep --parent $! --exact systemd)
  eventually prints running as_root systemctl is-system-running
}
