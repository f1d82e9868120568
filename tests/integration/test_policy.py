"""Accounts, QOS, limits and defaults, from muster.toml to a job's environment."""

import re
from pathlib import Path

import pytest
from harness import until_equal

HOSTS = """
[cluster]
confine = false

[[hosts]]
names = "n[1-2]"
cpus = 8
memory = "16000M"
gpus = 4
"""

POLICY = """
[[qos]]
name = "normal"
max_time = "1h"
limits.user = { gpus = 3, submitted_jobs = 4 }

[[qos]]
name = "long"

[[accounts]]
name = "general"
members = ["alice", "bob"]
qos = ["normal"]

[[accounts]]
name = "lab"
groups = ["research"]

[[partitions]]
name = "open"
default_gpus = 1
default_cpus_per_gpu = 2
default_memory_per_gpu = "1G"

[[partitions]]
name = "owned"
hosts = "n2"
accounts = ["lab"]
"""


def write(cluster, policy):
    (cluster.home / "muster.toml").write_text(HOSTS + policy)


@pytest.fixture
def site(new_cluster):
    cluster = new_cluster()
    cluster.configure()
    write(cluster, POLICY)
    cluster.start_daemons("controller", "n1", "n2")
    for host in ("n1", "n2"):
        until_equal(lambda: set(cluster.host_state(host).split()), {"idle"})
    return cluster


def test_the_manuals_examples_are_valid(shell):
    manual = (Path(__file__).parents[2] / "docs/policy.md").read_text()
    examples = re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)
    assert examples
    for example in examples:
        (shell.folder / "example.toml").write_text(example)
        assert "is valid" in shell.run("muster", "config", "check", "example.toml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_check_names_a_contradiction_and_warns_of_strangers(shell, encoding):
    def check(text):
        (shell.folder / "m.toml").write_text(text, encoding=encoding, newline="\r\n")
        return shell.attempt("muster", "config", "check", "m.toml")

    text = '[[accounts]]\nname = "lab"\nmembers = ["no-such-user"]\nlimits.total.gpus = 8\n'
    valid = check(text)
    assert valid.returncode == 0 and "1 account, 1 limit" in valid.stdout
    assert "warning: the account lab names the user no-such-user" in valid.stderr
    invalid = check(text + "limits.user.gpus = 16\n")
    assert invalid.returncode == 1
    assert "m.toml: line 5: " in invalid.stderr and "on line 4" in invalid.stderr and "lower the one" in invalid.stderr


@pytest.mark.root
def test_a_job_gets_its_defaults_and_is_told_of_them(site):
    alice = site.as_user("alice")
    show = "echo $SLURM_JOB_ACCOUNT $SLURM_JOB_QOS gpus=$SLURM_GPUS_ON_NODE cpus=$SLURM_CPUS_ON_NODE"
    assert alice.batch(show) == "general normal gpus=1 cpus=2"
    assert alice.batch(f"srun sh -c '{show}'", "--gpus=2") == "general normal gpus=2 cpus=4"
    assert alice.run("srun", "sh", "-c", show) == "general normal gpus=1 cpus=2"
    assert alice.batch(show, "--gres=none") == "general normal gpus= cpus=1"
    assert alice.batch(show, "-p", "owned", env={"SBATCH_QOS": "LONG"}) == "lab long gpus= cpus=1"
    assert alice.record("1", "account,qos,timelimit") == "general|normal|01:00:00"


@pytest.mark.root
def test_what_the_policy_forbids_is_refused_with_the_remedy(site):
    bob = site.as_user("bob")
    for flags, words in [
        (["-A", "lab"], ["Invalid account or account/partition combination", "muster access request lab"]),
        (["-p", "owned"], ["only for the account lab"]),
        (["--qos=long"], ["Invalid qos specification", "choose among normal"]),
        (["--time=61"], ["Job violates accounting/QOS policy", "QOSMaxWallDurationPerJobLimit"]),
        (["--gpus=4"], ["3 GPUs for each user in the QOS normal"]),
        (["--array=1-5"], ["4 submitted jobs"]),
        (["--reservation=r"], ["Requested reservation is invalid"]),
    ]:
        message = bob.refused("sbatch", *flags, "--wrap=true")
        assert all(word in message for word in words), message
    assert "carol is in no account" in site.as_user("carol").refused("srun", "true")
    assert "bob is not a member" in site.refused("sbatch", "--uid=bob", "-A", "lab", "--wrap=true")
    assert site.queue() == []

    result = bob.attempt("sbatch", "--parsable", "--hold", "-p", "owned,open", "--wrap=true")
    job = result.stdout.strip()
    assert "warning: a partition is left out" in result.stderr
    for edit in ("Account=lab", "QOS=long", "Partition=owned", "TimeLimit=61", "TresPerJob=gres/gpu:4"):
        bob.refused("scontrol", "update", f"JobId={job}", edit)
    assert site.queue(fields="%a %q %P %l") == ["general normal open 1:00:00"]


@pytest.mark.root
def test_no_change_of_policy_loses_a_waiting_job(site):
    job = site.as_user("alice").submit("true", "--account=lab", "--hold")
    write(site, POLICY.replace('name = "lab"', 'name = "labs"'))
    assert "there is no account 'lab'" in site.refused("muster", "reload")
    assert site.queue(fields="%a %r") == ["lab JobHeldUser"]

    write(site, POLICY.replace('groups = ["research"]', ""))
    assert f"waiting job {job} " in site.attempt("muster", "reload").stderr
    assert "alice is not a member of lab" in site.attempt("scontrol", "release", job).stderr
    site.restart_daemons("controller")
    assert site.queue(fields="%a %r") == ["lab AccountingPolicy"]
    why = site.run("muster", "why", job)
    assert "alice is not a member of lab" in why and "or use general" in why

    write(site, POLICY)
    site.run("muster", "reload")
    assert site.finish(job) == "COMPLETED|0:0"


def test_with_no_policy_names_are_labels(cluster):
    result = cluster.attempt("sbatch", "--hold", "-A", "any", "--qos=high", "--reservation=r", "--wrap=true")
    assert "--qos has no effect" in result.stderr and "--reservation has no effect" in result.stderr
    assert cluster.queue(fields="%a %q") == ["any high"]
    assert "Job 2 to start" in cluster.attempt("sbatch", "--test-only", "--wrap=true").stderr
