"""The routines in examples/sites. With -s, each prints its commands and what they answer."""

import pytest
from images import build_image
from openssh import give_laptop_home, start_sshd
from test_logins import PASSWORD, accounts

pytestmark = pytest.mark.root

POPRT = """#!/bin/sh
echo "poprt $*"
echo nodes: $(ls /dev | grep ipu)
[ -s "$2" ] || exit 1
case $* in
  *--export_popef*) touch out/executable.popef ;;
  *--run*) mkfifo /tmp/never && read -r line </tmp/never ;;
esac
"""


def test_ipu(site):
    for version in "3.0.0", "3.1.0":
        popc = site.shared / f"poplar_sdk/{version}/bin/popc"
        popc.parent.mkdir(parents=True)
        popc.write_text(f"#!/bin/sh\necho 'POPLAR version {version} (0123456789)'\necho 'clang version 15.0.0'\n")
        popc.chmod(0o755)
    build_image(site.shared / "poprt.tar", {"bin/poprt": POPRT})
    site.add("ipu1", path="/cluster/poplar_sdk/3.1.0/bin")
    site.hardware["ipu1"].add_ipus(8)
    site.run("ipu", busy="poprt")


def test_modules(site):
    site.add("gpu1")
    site.hardware["gpu1"].nvidia_version = "418.87.01"
    for gpu in site.hardware["gpu1"].add_nvidia(4, "Tesla P100-PCIE-16GB", 16384):
        gpu.set(capability="6.0")
    site.run("modules")


def test_lab(site):
    site.add("head")
    start_sshd(site.add("login"))
    give_laptop_home(site.add_bare("laptop"), "alice")
    data = site.folder / "data"
    data.mkdir()
    for name in "babel-1-7", "babel-11-5", "babel-11-9", "babel-11-13", "babel-11-29":
        site.add(name).inside.run(f"mount --mkdir --bind {data} /data")
        if name.startswith("babel-11-"):
            site.hardware[name].add_nvidia(8, "NVIDIA RTX A6000", 49140)
    site.run("lab", busy="asr_train")


def test_campus(site, monkeypatch):
    for module, program in ("R/4.2", "Rscript"), ("Python/3.11", "python3"):
        link = site.shared / f"software/{module}/bin/{program}"
        link.parent.mkdir(parents=True)
        link.symlink_to(f"/usr/bin/{program}")
    monkeypatch.setenv("PASSWORD", PASSWORD)
    with accounts():
        for name in "head", "login", "cpu1", "gpu1", "research1", "research2":
            site.add(name)
        start_sshd(site.machines["login"])
        site.machines["login"].inside.run("mount -t tmpfs -o mode=700 keys /etc/ssl/private")
        give_laptop_home(site.add_bare("laptop"), "alice")
        site.hardware["gpu1"].add_nvidia(4)
        for name in "research1", "research2":
            site.hardware[name].add_nvidia(2, "NVIDIA L40S", 46068)
        site.run("campus", busy="python")
