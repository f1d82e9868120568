# shellcheck shell=bash
# The Debian packages that each script needs, and how to get them. Sourced, not run.

# shellcheck disable=SC2034 # Read by the scripts that source this file.
{
  BUILD_PACKAGES=(g++ cmake ninja-build ccache libfmt-dev libprotozero-dev libsqlite3-dev libtomlplusplus-dev
    nlohmann-json3-dev libboost-dev libssl-dev libhwloc-dev zlib1g-dev libcurl4-openssl-dev libpmix-dev
    libpam0g-dev liblua5.4-dev tcl8.6-dev libcadical-dev libarchive-dev libmd-dev libpq-dev
    libmimalloc-dev python3-yaml)
  UNIT_TEST_PACKAGES=(libgtest-dev libgmock-dev librapidcheck-dev postgresql)
  SANITIZER_PACKAGES=(clang-19 libclang-rt-19-dev)
  CLUSTER_TEST_PACKAGES=(python3 python3-pytest python3-jsonschema python3-prometheus-client python3-websocket
    util-linux mount procps iproute2 nftables openssl strace bindfs curl openssh-server rsync tmux postgresql
    binutils patchelf tcsh)
  CONTAINER_TEST_PACKAGES=(podman runc uidmap busybox-static squashfs-tools docker-registry)
  BROWSER_TEST_PACKAGES=(chromium fonts-liberation openssh-client)
  SLURM_PACKAGES=(slurmctld slurmd slurm-client slurm-wlm-basic-plugins munge)
  MPI_TEST_PACKAGES=(openmpi-bin libopenmpi-dev)
  MODULE_TEST_PACKAGES=(lmod ksh zsh fish tcsh)
  GUEST_PACKAGES=(qemu-system-x86 cpio kmod systemd ibverbs-utils ibverbs-providers)
  PACKAGING_PACKAGES=(python3 binutils dpkg-dev patchelf)
  PACKAGING_TEST_PACKAGES=(debootstrap busybox-static man-db mandoc zsh fish tcsh)
  FRESH_CLONE_PACKAGES=(debootstrap git python3)
  LINT_PACKAGES=(git clang-format-19 clang-tidy-19 clang-tools-19 shellcheck python3 flake8 mypy)
  SITE_TEST_PACKAGES=(r-base-core python3-sklearn python3-venv jq zip unzip)
}

# Installs those of the named packages that are missing, through sudo unless this is root.
install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so nothing is installed. Going on as if it had the equivalents of: $*" >&2
    return
  fi
  local installed package missing=() as_root=()
  installed=$(dpkg-query --show --showformat='${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
  for package; do
    grep -qxF "installed $package" <<<"$installed" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "Packages are missing and there is no sudo. As root, run: apt-get install ${missing[*]}" >&2
      return 1
    fi
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}" >&2
  # One script at a time: apt-get update does not wait for its lock.
  local apt=(flock /var/lib/apt "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  "${apt[@]}" update >&2 && "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# Debian's Node.js conflicts with other builds of it, so one that is already on PATH is used.
install_node() { command -v npm >/dev/null || install_packages nodejs npm; }
