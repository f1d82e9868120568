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
from harness import new_folder, until
from lab import Lab

PROJECT = Path(__file__).resolve().parents[2]
EXAMPLES = PROJECT / "examples/sites"
USERS = ["alice", "bob", "carol"]
PATIENCE = 300  # Seconds for a whole script.

# A root folder of the machine's own, in memory, with all that the real one has. What is written to the system's folders
# stays in it, and the real systemd is out of reach. /etc is a copy, since an overlay would lack the test users' mounts.
OWN_ROOT = """
mount -t tmpfs -o mode=755 root {new}
cd {new}
for entry in /*; do
  case $entry in /cluster | /data | /etc) continue ;; esac
  if [ -L "$entry" ]; then cp -P "$entry" .; continue; fi
  if [ -d "$entry" ]; then mkdir ".$entry"; mount --rbind "$entry" ".$entry"; fi
done
cp -a /etc .
rm -rf etc/profile.d/* etc/csh/cshrc.d/* etc/pam.d/muster
for folder in /usr /var/lib/dpkg; do
  mkdir -p .changes$folder .work$folder
  mount -t overlay -o lowerdir=$folder,upperdir=.changes$folder,workdir=.work$folder own .$folder
done
for folder in opt var/log run/systemd; do
  [ ! -d $folder ] || mount -t tmpfs -o mode=755 own $folder
done
pivot_root . .
umount --lazy .
mount --mkdir --bind {folder}/cluster /cluster
mount --bind {folder}/hosts /etc/hosts
"""
# The real system may have Slurm's commands, which muster-slurm conflicts with. Triggers would write to /var/cache.
INSTALL = """
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
if [ -e /var/lib/dpkg/info/slurm-client.list ]; then dpkg --no-triggers --force-depends --remove slurm-client; fi
dpkg --no-triggers --force-confmiss --install {packages}/*.deb
"""


def make_packages():
    folder = new_folder()
    subprocess.run([PROJECT / "scripts/package", "--quick", folder], stdout=subprocess.DEVNULL, check=True)
    return folder


class Site:
    """Its machines share /cluster, which is `shared` from outside, and the users' homes, which start empty."""

    def __init__(self, packages):
        self.lab, self.packages = Lab(), packages
        self.folder, self.shared = self.lab.folder, self.lab.folder / "cluster"
        self.machines, self.hardware = self.lab.network.machines, {}
        for name in "cluster", "new-root", "root", *USERS:
            (self.folder / name).mkdir()
        for user in USERS:
            (self.folder / user / ".bashrc").write_text(". /etc/profile.d/machine.sh\n")  # For `ssh HOST COMMAND`.
            shutil.chown(self.folder / user, user, user)
        (self.folder / "hosts").write_text("127.0.0.1 localhost\n")

    def add(self, name, path=None):
        """A machine on which dpkg has installed muster and muster-slurm."""
        machine = self.add_bare(name, path)
        machine.inside.run("exec >/dev/null" + INSTALL.format(packages=self.packages))
        return machine

    def add_bare(self, name, path=None):
        """A machine with no Muster, and no devices until `hardware[name]` gets some. `path` ends its users' PATH."""
        machine = self.lab.network.add(name)
        self.hardware[name] = Sysroot(self.folder / f"{name}.hardware")
        with open(self.folder / "hosts", "a") as hosts:
            print(machine.address, name, file=hosts)
        homes = [f"mount --bind {self.folder / user} {pwd.getpwnam(user).pw_dir}" for user in USERS]
        machine.inside.run(OWN_ROOT.format(new=self.folder / "new-root", folder=self.folder) + "\n".join(homes))
        profile = f"export MUSTER_HOME={machine.home} MUSTER_SYSROOT={self.hardware[name].folder}\n"
        machine.inside.run("cat >/etc/profile.d/machine.sh", profile + (f"PATH=$PATH:{path}\n" if path else ""))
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
