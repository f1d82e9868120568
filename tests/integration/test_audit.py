"""The audit log has what took an admin's rights, and nothing else."""

import json
import os
import sqlite3
from contextlib import closing

import pytest
from harness import GATE, until_equal


def entries(cluster, *flags):
    return json.loads(cluster.run("muster", "audit", "--json", *flags))["entries"]


def log(cluster):
    return [(entry["user"], entry["action"], entry["refusal"] is None) for entry in entries(cluster)]


def test_work_on_ones_own_jobs_is_not_recorded(cluster):
    job = cluster.submit("true", "--hold", "--nice=5")
    for command in (["hold", job], ["update", f"JobId={job}", "TimeLimit=9"], ["write", "batch_script", job, "-"]):
        cluster.run("scontrol", *command)
    cluster.run("scontrol", "release", job)
    cluster.run("srun", "true")
    cluster.run("scancel", "--state=PENDING")
    assert entries(cluster) == []


def test_changes_to_hosts_and_partitions_are_recorded_durably_and_as_text(cluster):
    cluster.run("scontrol", "update", "NodeName=n[1-2]", "State=DRAIN", "Reason=fan\x1b[2J\nforged")
    cluster.run("scontrol", "update", "PartitionName=general", "State=DOWN")
    cluster.refused("scontrol", "update", "NodeName=n9", "State=RESUME")
    cluster.restart_daemons("controller")
    drain, down, resume = entries(cluster)
    assert drain["action"] == "drain 'n[1-2]' with the reason 'fan\\x1b[2J\\nforged'"
    assert (down["action"], down["refusal"], down["uid"]) == ("set the partition 'general' to DOWN", None, os.geteuid())
    assert resume["action"] == "resume 'n9'" and "n9" in resume["refusal"]
    lines = cluster.run("muster", "audit").splitlines()
    assert [line.split()[3] for line in lines] == ["OUTCOME", "done", "done", "refused"]
    assert len(entries(cluster, "--since=now-1hour")) == 3 and entries(cluster, "--since=now+1hour") == []
    assert "whenever" in cluster.refused("muster", "audit", "--since=whenever")


def test_hosts_comings_and_goings_are_recorded_without_the_token(new_cluster):
    cluster = new_cluster()
    cluster.run("mkdir", "daemons")
    cluster.run("muster", "init", "--address=127.0.0.1", "--port=0", "--no-jobs", "--no-start")
    cluster.start_daemons("controller")
    token = cluster.run("muster", "invite", "--role=login", "--admin", "--uses=2").split()[-1]
    cluster.run("muster", "join", token, "--name=gate", "--port=0", "--no-start", env={"MUSTER_HOME": "gate"})
    cluster.run("muster", "hosts", "remove", "gate")
    cluster.run("muster", "reload")
    invite, join, *rest = [entry["action"] for entry in entries(cluster)]
    assert invite == "invite 2 login hosts with admin rights, for 01:00:00"
    assert "gate" in join and token not in join
    assert rest == ["remove 'gate'", "reload the configuration"]


def test_a_long_log_is_listed_whole(cluster):
    cluster.run("scontrol", "update", "PartitionName=general", "State=UP")
    with closing(sqlite3.connect(cluster.home / "state/muster.db")) as database, database:
        database.executemany("INSERT INTO audit SELECT NULL, time, record FROM audit LIMIT 1", [()] * 2000)
    assert [entry["serial"] for entry in entries(cluster)] == list(range(1, 2002))


@pytest.mark.root
def test_acting_on_anothers_jobs_is_recorded_whether_or_not_it_is_allowed(new_cluster):
    cluster = new_cluster().boot('admins = ["carol"]')
    alice, bob, carol = map(cluster.as_user, ["alice", "bob", "carol"])
    job = alice.submit(GATE, "--time=5")
    alice.await_file("up")
    bob.refused("scancel", job)
    bob.refused("scancel", "--user=alice")
    bob.refused("muster", "audit")
    alice.refused("scontrol", "update", f"JobId={job}", "TimeLimit=10")
    alice.refused("scontrol", "suspend", job)
    alice.refused("sbatch", "--nice=-1", "--job-name=eager", "--wrap", "true")
    carol.run("scontrol", "update", f"JobId={job}", "TimeLimit=10")
    carol.run("scontrol", "write", "batch_script", job, "-")
    cluster.run("srun", "--jobid", job, "--job-name=look", "true")
    carol.run("scancel", "--user=alice")
    assert log(carol) == [
        ("bob", "cancel job 1 of alice", False),
        ("bob", "cancel the jobs of alice", False),
        ("bob", "read the audit log", False),
        ("alice", "set TimeLimit='10' on job 1 of alice", False),
        ("alice", "suspend job 1 of alice", False),
        ("alice", "submit the job 'eager' with --nice=-1", False),
        ("carol", "set TimeLimit='10' on job 1 of alice", True),
        ("carol", "read the script of job 1 of alice", True),
        ("root", "run the step 'look' in job 1 of alice", True),
        ("carol", "cancel job 1 of alice", True),
    ]


@pytest.mark.root
def test_reading_a_retired_jobs_script_is_recorded(new_cluster):
    cluster = new_cluster().boot('ended_job_wait = "1s"', hosts=["n1"])
    alice = cluster.as_user("alice")
    alice.batch("true")
    until_equal(lambda: cluster.queue("--states=all"), [])
    for reader in (alice, cluster):
        assert "true" in reader.run("sacct", "--batch-script", "-j", 1)
    ((user, action, done),) = log(cluster)
    assert (user, done) == ("root", True) and action.startswith("read the script of job 1")
