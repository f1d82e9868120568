"""An agent's own socket and folder."""

import socket
import struct
import sys

import pytest
from harness import GATE, PATIENCE, until, until_equal

# Asks for step 0 of a job, as srun would, and prints the answer.
ATTACH = """
import socket, sys
caller = socket.socket(socket.AF_UNIX)
caller.connect(sys.argv[1])
caller.sendall(bytes([6, 0, 0, 0, 10, 4, 10, 2, 8, int(sys.argv[2])]))
print(caller.recv(1000))
"""


def call(cluster):
    caller = socket.socket(socket.AF_UNIX)
    caller.settimeout(PATIENCE)
    caller.connect(str(cluster.home / "hosts/n1/agent.sock"))
    return caller


def job_files(cluster):
    return [path.name for path in cluster.home.glob("hosts/*/jobs/*") if path.name != "id"]


@pytest.mark.root
def test_only_the_owner_reaches_a_jobs_supervisor(cluster):
    job = cluster.as_user("alice").submit(GATE, "-w", "n1")
    cluster.await_file("up")
    answer = cluster.as_user("bob").run(sys.executable, "-c", ATTACH, cluster.home / "hosts/n1/agent.sock", job)
    assert "permission denied" in answer
    cluster.open_gate()


@pytest.mark.parametrize(
    "sent",
    [b"", b"\x03\0\0\0\xff\xff\xff", struct.pack("<I", 1 << 20) + bytes(1000), b"\xff" * 4],
    ids=["nothing", "malformed", "long", "over the limit"],
)
def test_a_caller_that_is_no_srun_is_dropped(cluster, sent):
    with call(cluster) as caller:
        caller.sendall(sent)
        assert cluster.run("srun", "-w", "n1", "echo", "served") == "served"
        assert caller.recv(1) == b""


def test_agents_killed_at_any_moment_run_each_task_once_and_leave_no_files(cluster):
    cluster.submit("srun sh -c 'echo $SLURM_ARRAY_TASK_ID >>ran'", "--array=1-300", "--output=/dev/null")
    cluster.await_file("ran")
    for host in ["n1", "n2"] * 10:
        cluster.restart_daemons(host)
    until_equal(cluster.queue, [])
    assert sorted(map(int, cluster.read("ran").split())) == list(range(1, 301))
    until_equal(lambda: job_files(cluster), [])


def test_a_launch_that_cannot_be_recorded_waits(cluster):
    jobs = cluster.home / "hosts/n1/jobs"
    away = jobs.rename(jobs.with_name("away"))
    job = cluster.submit("echo ran", "-w", "n1", "--open-mode=append")
    until(lambda: "waits to start" in cluster.read("daemons/n1.log"), "the agent to log the cause")
    away.rename(jobs)
    assert cluster.finish(job) == "COMPLETED|0:0"
    assert cluster.output(job) == "ran"
