"""Daemons, hosts and clients that die while jobs run. tests/crash does this under load."""

import signal
import subprocess

import pytest
from harness import GATE, PATIENCE, alive, until, until_equal

SCRIPT = f"echo before; {GATE}; echo after; exit 7"
CLIENTS = {
    "srun": (["srun", "-w", "n1", "sh", "-c", SCRIPT], ["before", "after"]),
    "salloc": (["salloc", "-w", "n1", "srun", "sh", "-c", SCRIPT], ["before", "after"]),
    "sbatch --wait": (["sbatch", "-w", "n1", "--wait", "--quiet", "--wrap", SCRIPT], []),
}
VICTIMS = [["controller"], ["n1"], ["controller", "n1"]]


@pytest.mark.parametrize("victims", VICTIMS, ids="+".join)
@pytest.mark.parametrize("command, output", CLIENTS.values(), ids=CLIENTS)
def test_a_waiting_client_rides_out_a_restart(cluster, victims, command, output):
    client = cluster.start(*command)
    cluster.await_file("up")
    (job,) = cluster.queue()
    cluster.restart_daemons(*victims)
    cluster.open_gate()
    stdout, stderr = client.communicate(timeout=PATIENCE)
    assert (client.returncode, stdout.split()) == (7, output), stderr
    assert cluster.finish(job) == "FAILED|7:0"


@pytest.mark.parametrize("command, output", CLIENTS.values(), ids=CLIENTS)
def test_a_queued_client_rides_out_a_restart(cluster, command, output):
    blocker = cluster.submit("sleep 600", "--exclusive", "-w", "n1")
    client = cluster.start(*command)
    until_equal(lambda: sorted(cluster.queue(fields="%T")), ["PENDING", "RUNNING"])
    cluster.restart_daemons("controller")
    cluster.open_gate()
    cluster.run("scancel", blocker)
    stdout, stderr = client.communicate(timeout=PATIENCE)
    assert (client.returncode, stdout.split()) == (7, output), stderr


def test_a_steps_streams_flow_while_every_daemon_is_down(cluster):
    client = cluster.start("srun", "sh", "-c", "touch up; head -n 1", stdin=subprocess.PIPE)
    cluster.await_file("up")
    cluster.kill_daemons("controller", "n1", "n2")
    client.stdin.write("echo\n")
    client.stdin.flush()
    assert cluster.run("timeout", PATIENCE - 1, "head", "-n", "1", stdin=client.stdout) == "echo"
    cluster.start_daemons("controller", "n1", "n2")
    client.communicate(timeout=PATIENCE)
    assert client.returncode == 0


def test_a_cancel_reaches_a_host_that_was_away(cluster):
    job = cluster.submit(f"echo $$ >pid; {GATE}", "-w", "n1")
    pid = cluster.await_pid("pid")
    cluster.kill_daemons("n1")
    cluster.run("scancel", job)
    cluster.kill_daemons("controller")
    cluster.start_daemons("controller", "n1")
    assert cluster.finish(job).startswith("CANCELLED")
    assert not alive(pid)


def test_holds_dependencies_arrays_and_drains_outlast_a_restart(cluster):
    held = cluster.submit("true", "--hold", "--comment=kept")
    cluster.submit("true", f"--dependency=afterok:{held}", "--array=1-9:2%2")
    cluster.run("scontrol", "update", "NodeName=n2", "State=DRAIN", "Reason=bad fan")

    def view():
        return cluster.queue(fields="%i %T %r %E %k %V"), cluster.run("sinfo", "-h", "-R", "-o", "%N %E")

    before = view()
    cluster.restart_daemons("controller")
    until_equal(view, before)
    cluster.run("scontrol", "release", held)
    until_equal(cluster.queue, [])
    assert cluster.run("sacct", "-X", "-n", "-P", "-o", "state,nodelist").split() == ["COMPLETED|n1"] * 6


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM], ids=["KILL", "TERM"])
def test_a_killed_srun_frees_its_allocation(cluster, number):
    client = cluster.start("srun", "--exclusive", "-N2", "sh", "-c", "echo $$ >pid$SLURM_PROCID; exec sleep 600")
    tasks = [cluster.await_pid("pid0"), cluster.await_pid("pid1")]
    client.send_signal(number)
    client.communicate(timeout=PATIENCE)
    until_equal(cluster.queue, [])
    assert not any(map(alive, tasks))
    assert cluster.run("sinfo", "-h", "-o", "%t %D") == "idle 2"


@pytest.mark.parametrize("command", ["srun", "salloc"])
def test_a_client_killed_while_queued_leaves_no_job(cluster, command):
    client = cluster.start(command, "--begin=now+1hour", "true")
    until(cluster.queue, "the job to be queued")
    client.kill()
    client.communicate()
    until_equal(cluster.queue, [])


def test_a_lost_host_gets_no_new_work(cluster):
    cluster.kill_daemons("n1")
    until(lambda: cluster.host_state("n1") != "idle", "the loss to be noticed")
    assert cluster.run("srun", "printenv", "SLURMD_NODENAME") == "n2"
    job = cluster.submit("true", "-w", "n1")
    assert cluster.record(job, "state") == "PENDING"
    cluster.start_daemons("n1")
    assert cluster.finish(job) == "COMPLETED|0:0"


def test_a_host_that_hangs_is_noticed_and_taken_back(cluster):
    cluster.run("kill", "-STOP", cluster.pid_of("n1"))
    until(lambda: cluster.host_state("n1") != "idle", "the silence to be noticed")
    cluster.run("kill", "-CONT", cluster.pid_of("n1"))
    assert cluster.run("srun", "-w", "n1", "echo", "back") == "back"


def test_a_lost_hosts_jobs_are_given_up_and_killed_when_it_returns(new_cluster):
    cluster = new_cluster().boot('host_lost_wait = "1s"', hosts=["n1"])
    script = "echo $$ >$SLURM_JOB_NAME${SLURM_RESTART_COUNT:-0}; " + GATE
    once = cluster.submit(script, "--job-name=once", "--no-requeue")
    again = cluster.submit(script, "--job-name=again", "--requeue")
    stale = [cluster.await_pid("once0"), cluster.await_pid("again0")]
    cluster.start_daemons("n2")
    cluster.kill_daemons("n1")

    assert cluster.finish(once).startswith("NODE_FAIL")
    second_attempt = cluster.await_pid("again1")
    assert cluster.queue(fields="%i %N") == [f"{again} n2"]

    cluster.start_daemons("n1")
    until(lambda: not any(map(alive, stale)), "the stale attempts to be killed")
    assert alive(second_attempt)
    cluster.open_gate()
    assert cluster.finish(again) == "COMPLETED|0:0"
    assert cluster.record(once, "state") == "NODE_FAIL"


def test_a_restart_sends_a_running_job_no_signal(cluster):
    job = cluster.submit(f"trap 'echo CONT' CONT; trap 'echo USR1; exit' USR1; {GATE}", "--nodelist=n1")
    cluster.await_file("up")
    cluster.restart_daemons("controller")
    until_equal(lambda: cluster.host_state("n1"), "mix")
    cluster.run("scancel", "--batch", "--signal=USR1", job)
    cluster.finish(job)
    assert cluster.output(job) == "USR1"
