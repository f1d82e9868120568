"""muster.toml, and `muster config check`."""

import re

import pytest
from harness import until

GOOD = """\
[cluster]
name = "lab"

[[hosts]]
names = "gpu[01-02]"
cpus = 4
memory = "8G"
features = ["fast"]
gpus = [{ type = "a100", count = 2 }]

[[partitions]]
name = "short"
hosts = "gpu01"
default = true
max_time = "1:00:00"
"""

# The text to replace, what replaces it, and a word that the message must hold.
MISTAKES = {
    "unknown key": ("cpus = 4", "cpus = 4\ncores = 4", "cores"),
    "unknown table": ("[[partitions]]", "[[queues]]", "queues"),
    "unknown nested key": ("count = 2", 'count = 2, colour = "red"', "colour"),
    "bad syntax": ('name = "lab"', 'name = "lab', ""),
    "wrong type": ("cpus = 4", 'cpus = "four"', "cpus"),
    "negative count": ("cpus = 4", "cpus = -4", "cpus"),
    "bad size": ('"8G"', '"lots"', "lots"),
    "bad time": ('"1:00:00"', '"soon"', "soon"),
    "bad hostlist": ("gpu[01-02]", "gpu[01-", "gpu[01-"),
    "oversized hostlist": ("gpu[01-02]", "gpu[1-999999999]", ""),
    "undeclared host": ('hosts = "gpu01"', 'hosts = "gpu07"', "gpu07"),
}


def write_configuration(shell, text):
    shell.home.mkdir(exist_ok=True)
    (shell.home / "muster.toml").write_text(text)


def test_a_good_file_passes_by_name_and_by_default(shell):
    write_configuration(shell, GOOD)
    shell.run("muster", "config", "check")
    shell.run("muster", "config", "check", shell.home / "muster.toml")


@pytest.mark.parametrize("old, new, word", MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_named_with_its_line(shell, old, new, word):
    write_configuration(shell, GOOD.replace(old, new))
    line = (GOOD[: GOOD.index(old)] + new).count("\n") + 1
    message = shell.refused("muster", "config", "check")
    assert re.search(rf"(toml:|line ){line}\b", message)
    assert word in message


def test_a_missing_file_is_named(shell):
    assert "absent.toml" in shell.refused("muster", "config", "check", "absent.toml")


def test_up_refuses_a_bad_file_and_stores_nothing(shell):
    write_configuration(shell, GOOD.replace("features", "feature"))
    assert re.search(r"(toml:|line )8\b", shell.refused("muster", "up"))
    assert not (shell.home / "state/muster.db").exists()


def test_the_cluster_has_the_declared_shape(new_cluster):
    cluster = new_cluster()
    cluster.configure()
    write_configuration(cluster, GOOD)
    cluster.start_daemons("controller", "gpu01")
    assert cluster.run("srun", "--gres=gpu:a100:2", "printenv", "SLURM_CLUSTER_NAME") == "lab"
    assert cluster.run("sinfo", "-h", "-o", "%P %l %N %c %m %f %G") == "short* 1:00:00 gpu01 4 8192 fast gpu:a100:2"


def test_an_undeclared_host_cannot_join(cluster):
    cluster.start_daemons("n9")
    until(lambda: "muster.toml" in cluster.read("daemons/n9.log"), "the agent to be told what is missing")
    assert cluster.run("sinfo", "-h", "-o", "%N") == "n[1-2]"
