"""When a job ends, so does every process that it started."""

import os
import signal
from pathlib import Path

import pytest
from harness import GATE, alive, supervisor_of, until, until_equal

# A new session, no parent, an empty environment, and deaf to TERM: nothing obvious ties it to the job.
DETACH = """(setsid env -i sh -c 'trap "" TERM HUP; echo $$ >detached; exec sleep 600' </dev/null >/dev/null 2>&1 &)"""
IMPATIENT = 'kill_wait = "1s"'


def cgroup_of(pid):
    return next(line[3:] for line in Path(f"/proc/{pid}/cgroup").read_text().splitlines() if line.startswith("0::"))


@pytest.fixture(params=["cgroup", pytest.param("subreaper", marks=pytest.mark.root)])
def cluster(request, new_cluster):
    """The test run's cgroup belongs to whoever started it, so alice's own cluster has to do without one."""
    if request.param == "cgroup":
        if Path(cgroup_of("self")).name != Path(os.environ["CONTAINED_DIR"]).name:
            pytest.skip("this user cannot make cgroups")
    cluster = new_cluster("alice" if request.param == "subreaper" else None).boot(IMPATIENT)
    in_own_cgroup = f"0::{cgroup_of('self')}" not in cluster.batch("cat /proc/self/cgroup").splitlines()
    assert in_own_cgroup == (request.param == "cgroup")
    return cluster


@pytest.mark.parametrize("ending", ["exit", "scancel"])
def test_a_detached_process_ends_with_the_job(cluster, ending):
    job = cluster.submit(f"{DETACH}; {GATE}")
    detached = cluster.await_pid("detached")
    assert alive(detached)
    if ending == "exit":
        cluster.open_gate()
    else:
        cluster.run("scancel", job)
    cluster.finish(job)
    assert not alive(detached)


def test_a_process_detached_from_a_step_on_another_host_ends_with_the_job(cluster):
    (cluster.folder / "step.sh").write_text(f"{DETACH}; {GATE}")
    job = cluster.submit("srun -N1 -n1 -w n2 sh step.sh", "--nodes=2")
    detached = cluster.await_pid("detached")
    cluster.open_gate()
    assert cluster.finish(job) == "COMPLETED|0:0"
    assert not alive(detached)


def test_a_job_that_ignores_term_is_killed(cluster):
    job = cluster.submit("trap 'echo got TERM' TERM; echo $$ >pid; while :; do sleep 0.05; done")
    pid = cluster.await_pid("pid")
    cluster.run("scancel", job)
    assert cluster.finish(job).startswith("CANCELLED")
    assert "got TERM" in cluster.output(job)
    assert not alive(pid)


def test_suspend_stops_detached_processes_too(cluster):
    job = cluster.submit(f"(setsid sh -c 'while :; do echo >>ticks; sleep 0.01; done' &); {GATE}")
    cluster.await_file("ticks")

    def ticks_during_a_job():
        before = (cluster.folder / "ticks").stat().st_size
        cluster.run("srun", "sleep", "0.2")
        return (cluster.folder / "ticks").stat().st_size - before

    cluster.run("scontrol", "suspend", job)
    until_equal(ticks_during_a_job, 0)
    cluster.run("scontrol", "resume", job)
    until(ticks_during_a_job, "the process to go on")


def test_a_killed_supervisor_ends_its_job_and_frees_the_host(cluster):
    job = cluster.submit(f"echo $$ >pid; {DETACH}; {GATE}", "--no-requeue", "--exclusive", "-w", "n1")
    script, detached = cluster.await_pid("pid"), cluster.await_pid("detached")
    os.kill(supervisor_of(script), signal.SIGKILL)
    assert cluster.finish(job).startswith(("FAILED", "NODE_FAIL"))
    until(lambda: not alive(script) and not alive(detached), "the job's processes to end")
    assert cluster.run("srun", "--exclusive", "-w", "n1", "echo", "free") == "free"


def test_an_ended_job_leaves_no_supervisor_and_no_cgroup(cluster):
    cluster.submit(f"echo $$ >pid; {GATE}")
    script = cluster.await_pid("pid")
    supervisor, cgroup = supervisor_of(script), cgroup_of(script)
    cluster.open_gate()
    until(lambda: not alive(supervisor), "the supervisor to end")
    if cgroup != cgroup_of("self"):
        mount = cluster.run("findmnt", "--noheadings", "--first-only", "--types=cgroup2", "--output=TARGET")
        until(lambda: not Path(mount + cgroup).exists(), "the cgroup to be removed")


def test_scontrol_outlives_the_term_that_its_own_requeue_brings(cluster):
    # The race is narrow, so many jobs run it.
    script = "trap : TERM; scontrol requeuehold ${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID; echo $? >>statuses"
    cluster.submit(script, "--array=1-80")
    until(lambda: set(cluster.queue(fields="%r")) == {"JobHeldUser"} and not cluster.queue("-t", "R,CG"), "the holds")
    assert cluster.read("statuses").split() == ["0"] * 80
