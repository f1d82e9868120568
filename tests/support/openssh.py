"""Debian's own sshd and PAM on a Machine, each with files that no other machine sees."""

import pwd
import shutil
import subprocess
from pathlib import Path

from machines import Machine

PROGRAMS = "/run/muster/bin"  # sshd runs nothing from beneath /tmp.

OWN_FILES = f"""
mount -t tmpfs -o mode=755 run /run
mkdir -p /run/sshd /run/ssh/sshd_config.d {PROGRAMS}
cp -a /etc/pam.d /run
cp /usr/share/openssh/sshd_config /run/ssh
ssh-keygen -q -t ed25519 -N '' -f /run/ssh/ssh_host_ed25519_key
mount --bind /run/pam.d /etc/pam.d
mount --bind /run/ssh /etc/ssh
"""


def start_sshd(machine: Machine) -> None:
    built = Path(shutil.which("muster") or "").resolve().parent
    machine.inside.run(f"{OWN_FILES}\nmount --bind {built} {PROGRAMS}\n/usr/sbin/sshd -E {machine.disk}/sshd.log")


def give_laptop_home(laptop: Machine, user: str) -> Path:
    """A home folder that only the laptop has, with a key in it. Gives its .ssh, as seen from outside."""
    account = pwd.getpwnam(user)
    home = laptop.disk / user
    (home / ".ssh").mkdir(parents=True, mode=0o700)
    keygen = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", f"{user}@laptop", "-f", f"{home}/.ssh/id_ed25519"]
    subprocess.run(keygen, check=True)
    subprocess.run(["chown", "-R", f"{account.pw_uid}:{account.pw_gid}", home], check=True)
    laptop.inside.run(f"mount --bind {home} {account.pw_dir}")
    return home / ".ssh"
