"""`muster dev` and `muster keys`."""

import json
import subprocess

import pytest
from harness import until_equal
from terminal import Terminal

RULES = """
[workspaces]
cpus = 2
memory = "1G"
time = "15d"
max_cpus = 4
max_memory = "2G"
max_gpus = 1
max_time = "20d"
max_gpu_time = "4h"
max_per_user = 2
"""


def dev(shell, *words):
    return json.loads(shell.run("muster", "dev", "--json", *words))


def size_of(shell, workspace):
    return shell.queue("-j", workspace["job"], fields="%C %m %l")[0]


def keys_of(shell, *flags, **options):
    return json.loads(shell.run("muster", "keys", "list", "--json", *flags, **options))["keys"]


def new_key(shell, name, *flags):
    shell.run("ssh-keygen", "-q", "-N", "", "-C", name, "-f", name, *(flags or ["-t", "ed25519"]))
    return shell.run("ssh-keygen", "-l", "-f", name).split()[1]


def test_a_workspace_is_started_once_rejoined_and_stopped(cluster):
    racers = [cluster.start("muster", "dev", "--json") for _ in range(4)]
    answers = [json.loads(racer.communicate(timeout=30)[0]) for racer in racers]
    assert {(each["job"], each["state"], each["ssh_name"]) for each in answers} == {(1, "RUNNING", "dev.cluster")}
    assert sum(answer["new"] for answer in answers) == 1
    again = cluster.attempt("muster", "dev", "--cpus=3")
    assert "muster ssh dev" in again.stdout and "--cpus-per-task=3 had no effect" in again.stderr
    assert cluster.run("muster", "ssh", "dev", "echo $SLURM_JOB_ID") == "1"
    cluster.run("muster", "dev", "--stop")
    assert dev(cluster)["job"] == 2
    assert "no workspace named other" in cluster.refused("muster", "dev", "--stop", "other")
    assert "cannot name a workspace" in cluster.refused("muster", "dev", "12")


def test_a_workspace_has_the_sites_defaults_and_caps(new_cluster):
    cluster = new_cluster().boot_with_gpus(RULES, "default_gpus = 1")
    for flag, cause in {
        "--cpus=5": "may have 4 CPUs here",
        "--mem=3G": "may have 2G of memory here",
        "--mem=0": "a stated part of one host",
        "--gpus=2": "may have 1 GPU here",
        "--time=21d": "may last for 20 days",
        "--gpus=1 --time=5h": "may hold GPUs for 4 hours",
    }.items():
        assert cause in cluster.refused("muster", "dev", *flag.split())
    plain, with_gpu = dev(cluster), dev(cluster, "gpu", "--gpus=1")
    assert (size_of(cluster, plain), plain["gpus"]) == ("2 1G 15-00:00:00", 0)
    assert (size_of(cluster, with_gpu), with_gpu["gpus"]) == ("2 1G 4:00:00", 1)
    assert "you have dev, gpu" in cluster.refused("muster", "dev", "third")


@pytest.mark.root
def test_a_waiting_workspace_cannot_be_edited_past_the_caps(new_cluster):
    cluster = new_cluster().boot_with_gpus(RULES)
    cluster.run("scontrol", "update", "NodeName=n[1-2]", "State=DRAIN", "Reason=test")
    alice = cluster.as_user("alice")
    waiting = dev(alice, "--no-wait")
    assert (waiting["state"], waiting["host"]) == ("PENDING", None)
    assert "may have 4 CPUs" in alice.refused("scontrol", "update", "JobId=1", "CPUsPerTask=6")
    assert "one host" in alice.refused("scontrol", "update", "JobId=1", "NumNodes=1-2")
    alice.run("scontrol", "update", "JobId=1", "Gres=gpu:1")
    assert size_of(alice, waiting) == "2 1G 4:00:00"
    with alice.start("muster", "dev") as rejoined:
        assert "waiting for job 1" in rejoined.stderr.readline()
        cluster.run("scontrol", "update", "NodeName=n1", "State=RESUME")
        assert "runs on n1" in rejoined.communicate(timeout=30)[0]


def test_keys_have_opensshs_fingerprints_and_outlast_a_restart(cluster):
    kinds = {"a": ["-t", "ed25519"], "b": ["-t", "ecdsa", "-b", "521"], "c": ["-t", "rsa", "-b", "2048"]}
    fingerprints = {name: new_key(cluster, name, *flags) for name, flags in kinds.items()}
    cluster.run("sh", "-c", "cat a.pub b.pub | muster keys add; ssh-keygen -e -f c >c.putty; muster keys add a.pub")
    terminal = Terminal(cluster, "muster", "keys", "add", "--label=c")
    terminal.type(cluster.read("c.putty") + "\n")
    assert terminal.status() == 0
    cluster.restart_daemons("controller")
    assert {key["label"]: key["fingerprint"] for key in keys_of(cluster)} == fingerprints
    assert keys_of(cluster, env={"TZ": "CET-1"})[0]["added"].endswith("+0100")  # As every command's JSON has it.
    cluster.run("muster", "keys", "remove", fingerprints["a"])
    assert "no key has" in cluster.refused("muster", "keys", "remove", "a")
    until_equal(lambda: len(cluster.run("muster-ssh", "keys", cluster.home, cluster.run("id", "-u")).splitlines()), 2)


def test_a_private_or_damaged_key_is_refused_and_never_repeated(cluster):
    new_key(cluster, "key")
    private, public = cluster.read("key"), cluster.read("key.pub")
    for words in ["key"], [private]:
        refusal = cluster.refused("muster", "keys", "add", *words)
        assert "private key" in refusal and private.splitlines()[1] not in refusal
    with cluster.start("muster", "keys", "add", stdin=subprocess.PIPE) as add:
        assert "line 2: the key is cut short" in add.communicate(f"{public}\n{public[:60]}\n")[1]
    assert "paste" in cluster.refused("muster", "keys", "add", r"C:\Users\ana\.ssh\id_ed25519.pub")
    assert keys_of(cluster) == []


@pytest.mark.root
def test_an_admin_may_list_and_remove_anothers_keys_but_only_root_may_add_one(new_cluster):
    cluster = new_cluster().boot('admins = ["carol"]')
    bob, carol = cluster.as_user("bob"), cluster.as_user("carol")
    new_key(cluster, "key")
    assert "only root" in carol.refused("muster", "keys", "add", "--user=alice", "key.pub")
    cluster.run("muster", "keys", "add", "--user=alice", "key.pub")
    assert "only an admin" in bob.refused("muster", "keys", "remove", "--user=alice", "key")
    assert (keys_of(bob), len(keys_of(carol, "--user=alice"))) == ([], 1)
    carol.run("muster", "keys", "remove", "--user=alice", "key")
    assert keys_of(cluster.as_user("alice")) == []
    assert "remove the credential 'SHA256:" in cluster.run("muster", "audit")


def test_a_restore_does_not_bring_back_a_key_that_was_removed(cluster):
    for name in "lost", "later":
        new_key(cluster, name)
    cluster.run("muster", "keys", "add", "lost.pub")
    cluster.run("muster", "backup", "backup")
    cluster.run("sh", "-c", "muster keys remove lost && muster keys add later.pub")
    cluster.kill_daemons("controller", "n1", "n2")
    cluster.run("muster", "restore", "backup")
    cluster.start_daemons("controller")
    assert [key["label"] for key in keys_of(cluster)] == ["later"]
