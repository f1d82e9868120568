"""examples/sites/host-install. With -s, it prints its commands and what they answer."""

import shutil
import sys

import pytest
from harness import until

pytestmark = pytest.mark.root

MARKER = ".muster-filesystem"

STAND_INS = """
mount --bind {hardware}/sys/class /sys/class
echo 'PATH=/sbin:$PATH' >>/etc/profile.d/machine.sh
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


def add_host(site, name, exports):
    """Returns its RDMA port."""
    machine, hardware = site.add_bare(name), site.hardware[name]
    hardware.add_nvidia(4)
    (port,) = hardware.add_rdma()
    machine.inside.run(STAND_INS.format(home=machine.home, hardware=hardware.folder))
    for program, text in {"mount.nfs4": MOUNT_NFS4, "ifup": IFUP}.items():
        script = "#!/bin/sh\n" + text.format(exports=exports, port=port.folder / "ports/1")
        machine.inside.run(f"rm -f /sbin/{program}; cat >/sbin/{program}; chmod 755 /sbin/{program}", script)
    return port


def test_host_install(site):
    (archive,) = site.packages.glob("*.tar.gz")
    shutil.copy(archive, site.shared)
    shutil.chown(site.shared, "carol")
    conda = site.shared / "conda/bin"
    conda.mkdir(parents=True)
    (conda / "conda").touch(0o755)
    (conda / "python").symlink_to(sys.executable)
    exports = site.folder / "exports"
    fill_file_server(exports)
    add_host(site, "gpu1", exports)
    add_host(site, "gpu2", exports).fail()
    site.run("host-install")
