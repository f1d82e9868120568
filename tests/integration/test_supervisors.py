"""Supervisors that wait in reserve, or for their user's next job."""

import os
import signal
from pathlib import Path

import pytest

from harness import GATE, alive, process_status, supervisor_of, until

TASKS = 30
SUPERVISOR = "echo $PPID"


def spares(cluster):
    children = Path("/proc/{0}/task/{0}/children".format(cluster.pid_of("n1"))).read_text().split()
    return [int(pid) for pid in children if process_status(pid, "Name") == "muster-spare"]


def one_by_one(shell, script):
    """The outputs of an array whose tasks run on n1, one after another."""
    job = shell.submit(script, "-w", "n1", f"--array=1-{TASKS}%1", "--output=%A.%a.out")
    until(lambda: not shell.queue(), "the array to end")
    return [shell.read(f"{job}.{task}.out") for task in range(1, TASKS + 1)]


def test_a_supervisor_takes_its_users_next_job(cluster):
    assert len(set(one_by_one(cluster, SUPERVISOR))) < TASKS


@pytest.mark.root
def test_a_supervisor_never_serves_a_second_user(cluster):
    alices = set(one_by_one(cluster.as_user("alice"), SUPERVISOR))
    bobs = set(one_by_one(cluster.as_user("bob"), SUPERVISOR))
    assert not alices & bobs


def test_a_job_inherits_nothing_from_the_one_before(cluster):
    inherited = "ls /proc/$$/fd; umask; grep '^Sig[BI]' /proc/self/status; grep -v locks /proc/self/limits"
    assert len(set(one_by_one(cluster, f"{inherited}; srun true; sleep 1000 &"))) == 1


def test_ps_shows_the_job_that_a_supervisor_has_now(cluster):
    for title, job in map(str.split, one_by_one(cluster, "echo $(cut -d '' -f 2 /proc/$PPID/cmdline) $SLURM_JOB_ID")):
        assert title == f"{job}.0"


def test_killed_spares_cost_no_job(cluster):
    cluster.submit(GATE, "-w", "n1")
    for spare in until(lambda: spares(cluster), "a spare"):
        os.kill(spare, signal.SIGKILL)
        until(lambda: not alive(spare), "the spare to die")
    assert cluster.batch("echo $SLURM_RESTART_COUNT.", "-w", "n1") == "."


def test_an_idle_host_keeps_one_spare(cluster):
    used = set(map(int, one_by_one(cluster, SUPERVISOR)))
    until(lambda: not any(map(alive, used)) and len(spares(cluster)) == 1, "one unused spare")


def test_spares_go_with_their_agent_and_a_busy_supervisor_after_its_job(cluster):
    job = cluster.submit(f"echo $$ >pid; {GATE}", "-w", "n1")
    busy = supervisor_of(cluster.await_pid("pid"))
    (spare,) = until(lambda: spares(cluster), "a spare")
    cluster.kill_daemons("n1")
    until(lambda: not alive(spare), "the spare to go")
    assert alive(busy)
    cluster.open_gate()
    until(lambda: not alive(busy), "the supervisor to go")
    cluster.start_daemons("n1")
    assert cluster.finish(job) == "COMPLETED|0:0"
