"""`module solve --partition`, against hosts with stand-in GPUs."""

import json
from pathlib import Path

import pytest
from hardware import Sysroot
from harness import until_equal

SAGA = {"MODULEPATH": str(Path(__file__).resolve().parents[1] / "conformance/modules/trees/saga")}
PARTITIONS = """
[[partitions]]
name = "old"
hosts = "n1"

[[partitions]]
name = "new"
hosts = "n2"
"""


@pytest.fixture
def site(new_cluster):
    """n1 has an old driver, and n2 a GPU that is newer than any CUDA in the tree."""
    cluster = new_cluster()
    cluster.configure()
    with (cluster.home / "muster.toml").open("a") as configuration:
        configuration.write(PARTITIONS)
    cluster.start_daemons("controller")
    for host, driver, capability in ("n1", "410.79", "7.0"), ("n2", "550.54.15", "8.0"):
        machine = Sysroot(cluster.folder / host)
        machine.nvidia_version = driver
        machine.add_nvidia(1)[0].set(capability=capability)
        cluster.run("daemon", "start", host, env=machine.env)

    def gpus():
        return sum(stock["free"] for stock in json.loads(cluster.run("muster", "gpus", "--json"))["types"])

    until_equal(gpus, 2)
    return cluster


def test_a_partition_gets_the_newest_cuda_that_its_gpus_can_run(site):
    solve = ["muster-module", "text", "solve"]
    assert site.run(*solve, "CUDA", "--partition=old", env=SAGA) == "module load CUDA/10.0.130"

    refusal = site.refused(*solve, "NCCL", "--partition=old", env=SAGA)
    assert "partition old has NVIDIA driver 410.79 on n1, too old for CUDA/10.1.105" in refusal
    assert "it needs 418.39 or newer" in refusal

    for partition in "new", "general":
        refusal = site.refused(*solve, "CUDA/10.0", "--partition", partition, env=SAGA)
        assert "compute capability 8.0 on n2, unknown to CUDA/10.0.130 (it targets 3.0 to 7.5)" in refusal

    assert "there is no partition 'odl'" in site.refused(*solve, "CUDA", "--partition=odl", env=SAGA)


def test_without_a_cluster_the_option_is_refused(shell):
    assert "leave out --partition" in shell.refused("muster-module", "text", "solve", "CUDA", "--partition=a", env=SAGA)
