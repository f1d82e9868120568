"""examples/sites/host-install. With -s, it prints its commands and what they answer."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import until

pytestmark = pytest.mark.root

PROJECT = Path(__file__).resolve().parents[2]
MARKER = ".muster-filesystem"

# The steps of scripts/package that make the archive, with less compression and without the libraries' licences.
PACKAGE = """
set -euo pipefail
die() { echo "$1" >&2; exit 1; }
gzip() { command gzip --fast "$@"; }
source scripts/lib/package/contents.sh
source scripts/lib/package/archive.sh
export LC_ALL=C PYTHONDONTWRITEBYTECODE=1 SOURCE_DATE_EPOCH=0
DIST=$1 WORK=$(mktemp -d -p "$CONTAINED_DIR")
trap 'rm -r "$WORK"' EXIT
archive=$WORK/muster-$(build/bin/muster --version | cut -d ' ' -f 2)-linux-$(uname -m)
gather_contents build/bin "$archive" strip
carry_libraries "$archive" true
write_archive "$archive"
"""

# Takes away the rig's Muster, and gives the machine its own of each folder that the routine writes in.
# /sbin, where `mount` looks for its helpers, is only a link in the machine's own root folder.
BARE = """
umount /muster/bin /muster/share
rm -r /muster/bin /muster/share /sbin
mkdir /sbin
for folder in /opt /etc/csh/cshrc.d; do mount -t tmpfs -o mode=755 own $folder; done
[ ! -d /run/systemd ] || mount -t tmpfs own /run/systemd
mount --bind {hardware}/sys/class /sys/class
rm /etc/profile.d/muster.sh
echo 'export MUSTER_HOME={home} MUSTER_SYSROOT={hardware} PATH=/sbin:$PATH' >/etc/profile.d/machine.sh
echo 'setenv MUSTER_HOME {home}' >/etc/csh/cshrc.d/machine.csh
"""
MOUNT_NFS4 = 'exec bindfs -o subtype=nfs4,attr_timeout=0 "{exports}${{1#files:}}" "$2"'
IFUP = "cd {port} && echo '5: LinkUp' >phys_state && echo '4: ACTIVE' >draft && mv draft state"


def fill_file_server(exports):
    for name in "data", "results":
        (exports / name).mkdir(parents=True)
    (exports / "data/samples").write_text("a sample\n" * 96)
    (exports / "data" / MARKER).write_text("any text\n")
    (exports / "results").chmod(0o1777)

    def copied_later():  # Within one tick of the kernel's clock, a copy gets its original's time of change too.
        shutil.copytree(exports / "data", exports / "data-copy", dirs_exist_ok=True)
        original, copy = ((exports / name / MARKER).stat().st_ctime for name in ("data", "data-copy"))
        return copy - original > 0.002

    until(copied_later, "a copy that is newer than the data")


def add_bare_host(site, name, exports):
    """Returns its RDMA port."""
    machine, hardware = site.add(name), site.hardware[name]
    hardware.add_nvidia(4)
    (port,) = hardware.add_rdma()
    machine.inside.run(BARE.format(home=machine.home, hardware=hardware.folder))
    for program, text in {"mount.nfs4": MOUNT_NFS4, "ifup": IFUP}.items():
        script = "#!/bin/sh\n" + text.format(exports=exports, port=port.folder / "ports/1")
        machine.inside.run(f"cat >/sbin/{program}; chmod 755 /sbin/{program}", script)
    return port


def test_host_install(site):
    subprocess.run(["bash", "-c", PACKAGE, "package", site.shared], cwd=PROJECT, check=True)
    shutil.chown(site.shared, "carol")
    conda = site.shared / "conda/bin"
    conda.mkdir(parents=True)
    (conda / "conda").touch(0o755)
    (conda / "python").symlink_to(sys.executable)
    exports = site.folder / "exports"
    fill_file_server(exports)
    add_bare_host(site, "gpu1", exports)
    add_bare_host(site, "gpu2", exports).fail()
    site.run("host-install")
