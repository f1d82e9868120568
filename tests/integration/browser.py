"""Runs the Playwright suite in portal/tests against a real cluster. PLAYWRIGHT_OPTIONS go to Playwright.

alice and bob are users and carol is an admin. n1 and n2 have stand-in GPUs and different systems; n3 never comes up.
"""

import json
import os
import pwd
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hardware import Sysroot
from harness import until_equal
from openapi_check import check_reply
from portal import Portal
from test_logins import PASSWORD, accounts

ROOT = Path(__file__).resolve().parents[2]

CONFIGURATION = """
[cluster]
name = "lab"
admins = ["carol"]
confine = false
default_account = "guests"
default_memory_per_cpu = "1G"

[web]
account = "nobody"

[[hosts]]
names = "n[1-3]"
cpus = 8
memory = "64G"

[[partitions]]
name = "general"
max_time = "2d"
default_time = "4h"

[[partitions]]
name = "debug"
hosts = "n1"
max_time = "30m"

[quota]
gpus = 4

[[accounts]]
name = "guests"

[[accounts]]
name = "vision"
description = "The vision group"
members = ["bob"]
"""

MODULES = {
    "cuda/11.8": "",
    "cuda/12.4": "",
    "torch/2.1": 'depends_on("cuda/11.8")',
    "torch/2.5": 'depends_on("cuda/12.4")',
    "nccl/2.15": 'depends_on("cuda/11.8")',
    "jax/0.4": 'depends_on("cuda/12.4")',
}

# It goes on when the test has seen the first line in the log.
SCRIPT = """#!/bin/bash
#SBATCH --job-name=adding
#SBATCH --time=5
echo "reading the numbers"
until [ -e go ]; do sleep 0.05; done
awk '{ sum += $1 } END { print sum }' numbers.txt >sum.txt
echo "added them up"
"""


def write(path, text, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)


@pytest.fixture
def jupyter(shell):
    """A folder for PATH. The environment itself may be in a home that the test users cannot enter."""
    prefix = subprocess.check_output([ROOT / "tests/integration/install-jupyter"], text=True).strip()
    seen = shell.folder / "environment"
    seen.mkdir()
    subprocess.run(["mount", "--bind", "--read-only", prefix, seen], check=True)
    kernel = [f"{seen}/bin/python", "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    write(shell.folder / "kernels/python3/kernel.json", json.dumps({"argv": kernel, "display_name": "Python 3"}))
    offline = "--LabApp.news_url=None --LabApp.extension_manager=readonly"
    offline += " --LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"
    start = f'JUPYTER_PATH={shell.folder} exec {seen}/bin/python -m jupyterlab {offline} "$@"'
    write(shell.folder / "bin/jupyter-lab", f"#!/bin/sh\n{start}\n", 0o755)
    yield shell.folder / "bin"
    subprocess.run(["umount", "--lazy", seen], check=True)


def start_cluster(cluster):
    cluster.configure()
    write(cluster.home / "muster.toml", CONFIGURATION)
    cluster.run("muster", "init", "--address=127.0.0.1", "--port=0", "--no-jobs", "--no-start")  # For invitations.
    cluster.start_daemons("controller")
    for host, model, release in ("n1", "NVIDIA A100-SXM4-80GB", 12), ("n2", "NVIDIA H100 PCIe", 13):
        machine = Sysroot(cluster.folder / host)
        for gpu in machine.add_nvidia(4, model):
            gpu.set(load=80, memory_mib=30000)
        write(cluster.folder / f"{host}.release", f"ID=debian\nVERSION_ID={release}\n")
        start = f"mount --bind {host}.release /etc/os-release && daemon start {host}"
        cluster.run("unshare", "--mount", "sh", "-c", start, env=machine.env)
    until_equal(lambda: sum(stock["free"] for stock in json.loads(cluster.run("muster", "gpus", "--json"))["types"]), 8)


def furnish(cluster, jupyter):
    for name, text in MODULES.items():
        write(cluster.folder / f"modules/{name}.lua", f"{text}\n")
    init = Path(shutil.which("muster")).resolve().parents[1] / "share/muster/init/bash"
    profile = f"export PATH={jupyter}:$PATH MODULEPATH={cluster.folder}/modules\n. {init}\n"
    write(Path(pwd.getpwnam("alice").pw_dir, ".profile"), profile)
    with zipfile.ZipFile(cluster.folder / "experiment.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("experiment/add.sh", SCRIPT.replace("\n", "\r\n"))  # As Notepad saves it.
        archive.writestr("experiment/numbers.txt", "".join(f"{number}\r\n" for number in range(1, 101)))


@pytest.mark.root
def test_the_portal_in_chromium(new_cluster, jupyter, capfd):
    cluster = new_cluster()
    start_cluster(cluster)
    furnish(cluster, jupyter)
    with accounts(), Portal(cluster) as portal, capfd.disabled():
        environment = os.environ | {"PORTAL_URL": portal.url, "MUSTER_HOME": str(cluster.home), "PASSWORD": PASSWORD}
        environment |= {"SITE_FOLDER": str(cluster.folder), "DAEMON_DIR": str(cluster.folder / "daemons")}
        options = shlex.split(os.environ.get("PLAYWRIGHT_OPTIONS", ""))
        suite = subprocess.run([ROOT / "scripts/lib/portal", "test", *options], env=environment, stdout=sys.stdout)
    assert suite.returncode == 0, "Playwright's report is above"

    replies = set((cluster.folder / "replies.jsonl").read_text().splitlines())
    assert replies, "the browser recorded no reply of the API"
    for reply in replies:
        check_reply(**json.loads(reply))
