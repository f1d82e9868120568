"""What examples/sites needs: machines with Muster installed, on which a `run` script acts as any of the test users."""

import os
import pwd
import shlex
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from hardware import Sysroot
from harness import until
from lab import Lab

EXAMPLES = Path(__file__).resolve().parents[2] / "examples/sites"
USERS = ["alice", "bob", "carol"]
PATIENCE = 300  # Seconds for a whole script.

# A root folder of the machine's own with all that the real one has, so that /data and the like can be added to it.
OWN_ROOT = """
mount -t tmpfs -o mode=755 root {new}
for entry in /*; do
  case $entry in /cluster | /data | /muster) continue ;; esac
  if [ -L "$entry" ]; then cp -P "$entry" {new}; continue; fi
  if [ -d "$entry" ]; then mkdir "{new}$entry"; mount --rbind "$entry" "{new}$entry"; fi
done
cd {new}
pivot_root . .
umount --lazy .
"""
INSTALL = """
mount --mkdir --bind {prefix}/bin /muster/bin
mount --mkdir --bind {prefix}/share /muster/share
mount --mkdir --bind {folder}/cluster /cluster
mount --bind {folder}/hosts /etc/hosts
mount -t tmpfs -o mode=755 profiles /etc/profile.d
cat >/etc/profile.d/muster.sh
"""


class Site:
    """Its machines share /cluster, which is `shared` from outside, and the users' homes, which start empty."""

    def __init__(self):
        self.lab = Lab()
        self.folder, self.shared = self.lab.folder, self.lab.folder / "cluster"
        self.machines, self.hardware = self.lab.network.machines, {}
        for name in "cluster", "new-root", "root", *USERS:
            (self.folder / name).mkdir()
        for user in USERS:
            (self.folder / user / ".bashrc").write_text(". /etc/profile.d/muster.sh\n")  # For `ssh HOST COMMAND`.
            shutil.chown(self.folder / user, user, user)
        (self.folder / "hosts").write_text("127.0.0.1 localhost\n")

    def add(self, name, path="/usr/bin"):
        """A machine with no devices yet; they are added to `hardware[name]`. `path` goes on its users' PATH."""
        machine = self.lab.network.add(name)
        self.hardware[name] = Sysroot(self.folder / f"{name}.hardware")
        with open(self.folder / "hosts", "a") as hosts:
            print(machine.address, name, file=hosts)
        prefix = shlex.quote(str(Path(shutil.which("muster")).resolve().parents[1]))
        homes = [f"mount --bind {self.folder / user} {pwd.getpwnam(user).pw_dir}" for user in USERS]
        profile = f"export MUSTER_HOME={machine.home} MUSTER_SYSROOT={self.hardware[name].folder} PATH=$PATH:{path}\n"
        machine.inside.run(OWN_ROOT.format(new=self.folder / "new-root"))
        script = INSTALL.format(prefix=prefix, folder=self.folder) + "\n".join(homes)
        machine.inside.run(script, profile + ". /muster/share/muster/init/sh\n")
        return machine

    def run(self, name, busy=None):
        """Runs a site's script. Meanwhile, each process named `busy` is shown at work on the first of its devices."""
        with subprocess.Popen([EXAMPLES / name / "run"], env=os.environ | {"ENTER": self._write_enter()}) as script:

            def ended():
                for host in self.hardware if busy else ():
                    self._show_work(host, busy)
                time.sleep(0.1)
                return script.poll() is not None

            try:
                until(ended, "the script to end", PATIENCE)
            finally:
                script.kill()
        assert script.returncode == 0

    def _write_enter(self):
        lines = ["#!/bin/sh", "case $1 in"]
        for host, machine in self.machines.items():
            for user in "root", *USERS:
                home = self.folder / user if user == "root" else pwd.getpwnam(user).pw_dir
                login = ["env", "-i", f"HOME={home}", f"USER={user}", "SHELL=/bin/bash", "bash", "--login", "-c"]
                lines.append(f'{user}@{host}) exec {shlex.join(machine.inside.enter(home, user) + login)} "$2" ;;')
        path = self.folder / "enter"
        path.write_text("\n".join([*lines, "esac", 'echo "enter: there is no $1" >&2', "exit 255\n"]))
        path.chmod(0o755)
        return str(path)

    def _show_work(self, host, name):
        """What a driver would do."""
        users = {}
        for process in Path(f"/proc/{self.machines[host].inside.pid}/root/proc").glob("[0-9]*"):
            with suppress(OSError, KeyError):  # It ended while we looked, or has no device.
                if (process / "comm").read_text().strip() == name:
                    variables = dict(each.partition("=")[::2] for each in (process / "environ").read_text().split("\0"))
                    users.setdefault(variables["MUSTER_DEVICES"].split(",")[0], int(process.name))
        for device in self.hardware[host].devices:
            processes = {users[device.id]: 100} if device.id in users else {}
            if processes != device.values["processes"]:
                device.set(processes=processes, load=90 if processes else 0)
