# shellcheck shell=bash disable=SC2016,SC2034
# The .deb files: first in a root with no init, then under a real systemd. Each test builds on those before it.

readonly DEBIAN_TESTS=(deb_installs_and_runs_a_job logins_read_the_profile_scripts logins_get_module_unless_there_is_lmod
  deb_sits_beside_slurm deb_keeps_the_state_when_purged)
readonly SYSTEMD_TESTS=(installing_starts_nothing units_are_valid muster_up_enables_the_service
  portal_service_takes_a_password
  restart_reload_and_crash_leave_jobs_running idle_allocation_keeps_a_cgroup_over_a_restart
  a_login_stays_in_its_job_beside_logind upgrade_restarts_the_daemon_under_a_job removal_stops_the_daemon_but_not_its_jobs
  installer_restarts_its_own_service installer_offers_the_unit_of_another_prefix)

daemon_pid() { as_root systemctl show --value --property=MainPID musterd; }
daemon_is_not() { [[ $(daemon_pid) != @(0|"$1") ]] && as_root muster status; }

deb_installs_and_runs_a_job() {
  cp "$PROJECT"/build/dist/muster_*.deb "$ROOT/muster.deb"
  cp "$PROJECT"/build/dist/muster-slurm_*.deb "$ROOT/muster-slurm.deb"
  apt_get update
  apt_get install /muster.deb /muster-slurm.deb
  prints '' as_root dpkg --verify muster muster-slurm
  as_root muster up
  as_ada sbatch --wait --job-name=first --output=out --wrap='srun id -un'
  prints ada cat "$ROOT/home/ada/out"
}

logins_read_the_profile_scripts() {
  apt_get install tcsh
  prints '*_muster sbatch' as_ada bash -lic 'complete -p sbatch'
  prints '' as_ada sh -lc true
  prints '*job-name*' as_ada sh -c 'echo complete sbatch | tcsh -i'
}

logins_get_module_unless_there_is_lmod() {
  module_works '. /etc/profile' as_ada
  prints 'No modules loaded' as_ada tcsh -c 'module -t list'
  # Under the name that Lmod's own installation gives it, which is read after Muster's.
  echo 'command -v module >/dev/null || module() { echo theirs; }' >"$ROOT/etc/profile.d/z00_lmod.sh"
  prints theirs as_ada bash -lc 'module list'
  prints 'No modules loaded' as_ada MUSTER_MODULE=yes bash -lc 'module -t list'
  rm "$ROOT/etc/profile.d/z00_lmod.sh"
}

deb_sits_beside_slurm() {
  apt_get download slurm-client
  refuses 'muster-slurm conflicts with slurm-client' as_root sh -c 'dpkg --unpack slurm-client_*.deb'
  as_root dpkg --remove muster-slurm
  as_root sh -c 'dpkg --unpack slurm-client_*.deb'
  prints 'slurm-client: /usr/bin/srun' as_root dpkg --search /usr/bin/srun
  prints /usr/bin/sbatch as_ada bash -lc 'command -v sbatch'
  as_ada muster sbatch --wait --export=NONE --output=out --wrap='command -v srun; srun id -un'
  prints $'/usr/lib/muster/bin/srun\nada' cat "$ROOT/home/ada/out"
  as_root dpkg --purge slurm-client
}

deb_keeps_the_state_when_purged() {
  prints '*state is kept in /var/lib/muster*' as_root dpkg --purge muster
  failing as_root "$UNPACKED/bin/muster" status
  prints '' find "$ROOT"/{etc,usr} -name '*muster*'
  [[ -s $ROOT/var/lib/muster/state/muster.db ]]
}

installing_starts_nothing() {
  as_root dpkg --install /muster.deb
  as_root dpkg --install /muster.deb
  refuses disabled as_root systemctl is-enabled musterd
  refuses inactive as_root systemctl is-active musterd
}

units_are_valid() {
  prints '' as_root systemd-analyze verify --man=no musterd.service muster-web.service
  prints '' as_ada XDG_RUNTIME_DIR=/home/ada systemd-analyze --user verify --man=no musterd.service
}

muster_up_enables_the_service() {
  as_root muster up
  prints enabled as_root systemctl is-enabled musterd
  prints COMPLETED as_ada muster sacct --name=first -XnP --format=state # From before the purge.
  prints '0::/system.slice/musterd.service/muster-*/step-0' as_ada muster srun grep ^0:: /proc/self/cgroup
}

# ask_portal METHOD PATH [HEADER] [BODY]: prints the whole response.
ask_portal() {
  local body=${4-}
  printf '%s %s HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n%s\r\nContent-Length: %d\r\n\r\n%s' \
    "$1" "$2" "${3:-Content-Type: application/json}" ${#body} "$body" |
    as_root bash -c 'exec 3<>/dev/tcp/127.0.0.1/80; cat >&3; cat <&3'
}

portal_service_takes_a_password() {
  local cookie
  as_root sh -ec 'pwconv; echo ada:lovelace | chpasswd'
  printf '[web]\nlisten = "127.0.0.1:80"\n' >"$ROOT/var/lib/muster/muster.toml"
  as_root muster reload
  as_root systemctl enable --now muster-web
  eventually prints 'HTTP/1.1 200*<script*' ask_portal GET /
  cookie=$(ask_portal POST /api/v1/login '' '{"user": "ada", "password": "lovelace"}' | grep -oP '^Set-\KCookie: [^;]*')
  prints '*"user":"ada"*' ask_portal GET /api/v1/me "$cookie"
  prints 'HTTP/1.1 200*' ask_portal GET /api/v1/openapi.json "$cookie"
  prints muster-web as_root stat --format=%U "/proc/$(as_root systemctl show --value --property=MainPID muster-web)"
}

restart_reload_and_crash_leave_jobs_running() {
  local pid
  start_waiting_job restarted as_ada muster
  pid=$(daemon_pid)
  printf '[[partitions]]\nname = "%s"\n' general reloaded >"$ROOT/var/lib/muster/muster.toml"
  as_root systemctl reload musterd
  eventually prints '*reloaded*' as_root muster sinfo
  prints "$pid" daemon_pid
  as_root systemctl restart musterd
  eventually daemon_is_not "$pid"
  pid=$(daemon_pid)
  as_root systemctl kill --kill-whom=main --signal=KILL musterd
  eventually daemon_is_not "$pid"
  finish_waiting_job restarted as_ada muster
}

idle_allocation_keeps_a_cgroup_over_a_restart() {
  as_root muster salloc sh -ec 'muster srun true; systemctl restart musterd
    timeout 60 sh -c "until muster status >/dev/null 2>&1; do sleep 0.1; done"
    muster srun grep ^0:: /proc/self/cgroup >/tmp/step-cgroup'
  prints '0::/system.slice/musterd.service/muster-*/step-1' cat "$ROOT/tmp/step-cgroup"
}

a_login_stays_in_its_job_beside_logind() {
  local login=(as_ada ssh -o BatchMode=yes -o StrictHostKeyChecking=accept-new -o LogLevel=ERROR 127.0.0.1)
  echo 'ada:*:::::::' >>"$ROOT/etc/shadow"
  as_root systemctl start dbus systemd-logind ssh
  as_root muster sshd enable --gate
  as_ada ssh-keygen -q -t ed25519 -N '' -f key
  as_ada sh -c 'mkdir .ssh && mv key .ssh/id_ed25519 && muster keys add key.pub'
  start_waiting_job entered as_ada muster
  eventually prints 'entered user 0::/system.slice/musterd.service/muster-*/ssh' \
    "${login[@]}" 'echo $SLURM_JOB_NAME $XDG_SESSION_CLASS $(grep ^0:: /proc/self/cgroup)'
  finish_waiting_job entered as_ada muster
  eventually failing "${login[@]}" true
}

upgrade_restarts_the_daemon_under_a_job() {
  local pid newer=$CONTAINED_DIR/newer
  dpkg-deb --raw-extract "$ROOT/muster.deb" "$newer"
  sed -i 's/^Version: .*/&+next/' "$newer/DEBIAN/control"
  dpkg-deb -Znone --build "$newer" "$ROOT/newer.deb"
  start_waiting_job newer as_ada muster
  pid=$(daemon_pid)
  as_root dpkg --install /newer.deb
  eventually daemon_is_not "$pid"
  finish_waiting_job newer as_ada muster
}

removal_stops_the_daemon_but_not_its_jobs() {
  start_waiting_job removed as_ada muster
  as_root dpkg --remove muster
  refuses inactive as_root systemctl is-active musterd
  failing grep -r muster "$ROOT"/etc/{pam.d/sshd,ssh}
  as_root dpkg --install /muster.deb
  as_root muster up
  finish_waiting_job removed as_ada muster
  as_root dpkg --purge muster
  prints '' find "$ROOT/etc/systemd" -name 'muster*'
}

installer_restarts_its_own_service() {
  local pid
  prints '' as_root "$UNPACKED/install" --quiet
  as_root muster up
  start_waiting_job installed as_ada muster
  pid=$(daemon_pid)
  prints '' as_root "$UNPACKED/install" --quiet
  eventually daemon_is_not "$pid"
  finish_waiting_job installed as_ada muster
  as_root "$UNPACKED/install" --uninstall
  refuses inactive as_root systemctl is-active musterd
  prints '' find "$ROOT/etc/systemd" "$ROOT/usr/local" -name '*muster*'
}

installer_offers_the_unit_of_another_prefix() {
  as_root "$UNPACKED/install" --prefix '/opt/my muster' | grep '^ *cp ' | as_root sh -e
  as_root '/opt/my muster/bin/muster' up
  prints active as_root systemctl is-active musterd
  as_root "$UNPACKED/install" --prefix '/opt/my muster' --uninstall
  prints '' find "$ROOT/etc/systemd" -name '*muster*'
}
