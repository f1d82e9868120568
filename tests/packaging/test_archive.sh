# shellcheck shell=bash disable=SC2016,SC2034,SC2030,SC2031
# The archive and its installer, on a system that has no SQLite and no hwloc.

readonly ARCHIVE_TESTS=(archive_runs_a_job_for_an_ordinary_user archive_carries_its_libraries_and_their_licences
  archive_gives_module archive_joins_a_host jobs_get_cgroups_on_an_old_kernel
  installer_installs_upgrades_and_removes installer_leaves_slurm_alone installer_refuses_bad_requests
  portable_build_refuses_a_newer_glibc)
readonly PORTABLE_TESTS=(archive_runs_a_job_on_the_oldest_glibc)
readonly UNPACKED='/home/ada/my tools'

unpack_into() {
  mkdir -p "$1"
  tar -xzf "$ARCHIVE" -C "$1" --strip-components=1
}

archive_runs_a_job_for_an_ordinary_user() {
  prints "$(basename "$ARCHIVE" .tar.gz)" bash -c 'tar -tzf "$0" | cut -d / -f 1 | uniq' "$ARCHIVE"
  unpack_into "$ROOT$UNPACKED"
  as_ada "$UNPACKED/bin/muster" up
  as_ada "$UNPACKED/bin/sbatch" --wait --export=NONE --output=out --wrap='srun id -un'
  prints ada cat "$ROOT/home/ada/out"
  as_ada "$UNPACKED/bin/muster" down
}

archive_carries_its_libraries_and_their_licences() {
  prints '' find "$ROOT/usr/lib" -name 'libsqlite3*' -o -name 'libhwloc*'
  local program library package licences=$ROOT$UNPACKED/share/doc/muster/licences
  for program in "$ROOT$UNPACKED"/bin/muster*; do
    # Whatever the host has besides glibc, the archive's own copy is the one in use.
    as_ada ldd "${program#"$ROOT"}" >"$CONTAINED_DIR/loaded"
    failing grep -vE "=> $UNPACKED/|vdso|/ld(-linux|64)|lib(c|m|dl|rt|util|pthread|resolv)\.so" "$CONTAINED_DIR/loaded"
  done
  for library in "$ROOT$UNPACKED"/lib/*.so*; do
    package=$(awk -v name="${library##*/}" '$1 == name { print $2 }' "$licences/LIBRARIES")
    prints '?*' ls "$licences/${package:-$library}"
  done
}

archive_gives_module() {
  module_works ". '$UNPACKED/share/muster/init/sh'" as_ada
  prints '?*' ls "$ROOT$UNPACKED"/share/doc/muster/licences/{liblua5.4,tcl8.6,libcadical}-dev/copyright
}

# join_two_hosts RUNNER...: this puts OpenSSL and hwloc to work.
join_two_hosts() {
  local head=("$@" env MUSTER_HOME=/home/ada/head) other=("$@" env MUSTER_HOME=/home/ada/other) token
  "${head[@]}" muster init --address 127.0.0.1 --port 0 --no-jobs
  token=$("${head[@]}" muster invite)
  "${other[@]}" muster join "${token##* }" --name other --address 127.0.0.1 --port 0
  prints other "${head[@]}" timeout 60 srun sh -c 'echo $SLURMD_NODENAME'
  "${other[@]}" muster down
  "${head[@]}" muster down
}

archive_joins_a_host() { join_two_hosts as_ada PATH="$UNPACKED/bin:$PLAIN_PATH"; }

jobs_get_cgroups_on_an_old_kernel() {
  local KERNEL=("$HERE/old_kernel.py")
  mount --mkdir --bind "$(own_cgroup)" "$ROOT/cgroup"
  as_root MUSTER_HOME=/old "$UNPACKED/bin/muster" up
  prints '*/muster-*/step-0' as_root MUSTER_HOME=/old "$UNPACKED/bin/srun" grep ^0:: /proc/self/cgroup
  as_root MUSTER_HOME=/old "$UNPACKED/bin/muster" down
  umount --lazy "$ROOT/cgroup"
}

installer_installs_upgrades_and_removes() {
  local prefix='/home/ada/my prefix'
  local muster=(as_ada "$prefix/bin/muster")
  prints '' as_ada "$UNPACKED/install" --prefix "$prefix" --quiet
  grep -xF "ExecStart=\"$prefix/bin/musterd\"" "$ROOT$prefix/share/systemd/user/musterd.service"
  module_works ". '$prefix/share/muster/init/sh'" as_ada
  "${muster[@]}" up
  start_waiting_job upgraded "${muster[@]}"

  # A file that only the earlier release had.
  as_ada touch "$prefix/share/man/man1/muster-old.1"
  echo share/man/man1/muster-old.1 >>"$ROOT$prefix/lib/muster/manifest"
  prints "Installed muster $VERSION in $prefix.*" as_ada "$UNPACKED/install" --prefix="$prefix"
  [[ ! -e $ROOT$prefix/share/man/man1/muster-old.1 ]]
  finish_waiting_job upgraded "${muster[@]}"
  prints ada as_ada "$prefix/bin/srun" id -un # Through the daemon whose file was replaced.

  refuses 'still running' as_ada "$UNPACKED/install" --prefix "$prefix" --uninstall
  "${muster[@]}" down
  as_ada "$UNPACKED/install" --prefix "$prefix" --uninstall
  prints '' find "$ROOT$prefix" ! -type d -o -name muster
  [[ -s $ROOT/home/ada/.local/state/muster/state/muster.db ]]
}

installer_leaves_slurm_alone() {
  local install=(as_ada PATH="/home/ada/.local/bin:/home/ada/slurm/bin:$PLAIN_PATH" "$UNPACKED/install" --quiet)
  as_ada install -D /bin/true slurm/bin/sbatch
  prints '*warning*would hide /home/ada/slurm/bin/sbatch*' "${install[@]}"
  prints '' find "$ROOT"/home/ada/.local/{bin,share} -name sbatch -o -name 'sbatch.*' -o -name _sbatch
  prints '' as_ada "$UNPACKED/install" --quiet
  [[ ! -e $ROOT/home/ada/.local/bin/sbatch ]]
  prints '' "${install[@]}" --slurm-names
  prints 'slurm *' as_ada .local/bin/sbatch --version
  "${install[@]}" --uninstall

  refuses 'bin/sbatch exists*--no-slurm-names' as_ada "$UNPACKED/install" --prefix slurm
  prints "$ROOT/home/ada/slurm/bin/sbatch" find "$ROOT/home/ada/slurm" ! -type d
}

installer_refuses_bad_requests() {
  refuses "unrecognized option '--prefx'" as_ada "$UNPACKED/install" --prefx /tmp/x
  refuses 'needs a folder' as_ada "$UNPACKED/install" --prefix
  refuses 'needs a folder' as_ada "$UNPACKED/install" --prefix --quiet
  refuses 'cannot hold' as_ada "$UNPACKED/install" --prefix /tmp/a:b
  refuses "archive's own folder" as_ada "$UNPACKED/install" --prefix "$UNPACKED"
  refuses 'cannot write in /opt/' as_ada "$UNPACKED/install" --prefix /opt/muster --quiet
  refuses 'not installed' as_ada "$UNPACKED/install" --prefix /opt/muster --uninstall
}

portable_build_refuses_a_newer_glibc() {
  install -D /bin/ls "$CONTAINED_DIR/too-new/bin/ls"
  refuses 'bin/ls needs GLIBC_2.[3-9]' bash -c 'die() { echo "$1"; exit 1; }; cd "$0/scripts/lib/package"
    source contents.sh; source portable.sh; check_oldest_glibc "$1"' "$PROJECT" "$CONTAINED_DIR/too-new"
}

archive_runs_a_job_on_the_oldest_glibc() {
  make_oldest_root
  unpack_into "$ROOT/opt"
  local ada=("$HERE/old_kernel.py" env -i HOME=/home/ada PATH=/opt/bin:/bin
    /usr/sbin/chroot --userspec="$ADA:$ADA" "$ROOT")
  prints '*version 2.28.*' "${ada[@]}" /lib64/libc.so.6
  "${ada[@]}" muster up
  "${ada[@]}" sbatch --wait --output=/tmp/out --wrap='srun id -un'
  prints ada cat "$ROOT/tmp/out"
  "${ada[@]}" muster down
  join_two_hosts "${ada[@]}"
  module_works '. /opt/share/muster/init/sh' "${ada[@]}"
  failing grep -rlF "$PROJECT/build-portable/env" "$ROOT/opt"
}
