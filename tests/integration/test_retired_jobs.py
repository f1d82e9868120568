"""A job that has left the controller's memory is still found in the store when something needs it."""

import signal

import pytest
from harness import GATE, PATIENCE, until


@pytest.fixture
def cluster(new_cluster):
    return new_cluster().boot('ended_job_wait = "1s"')


def await_retirement(cluster, job):
    until(lambda: cluster.attempt("scontrol", "show", "job", job).returncode == 1, f"job {job} to be retired")


def test_a_new_job_may_depend_on_it(cluster):
    good, bad = cluster.submit("true"), cluster.submit("false")
    await_retirement(cluster, good)
    await_retirement(cluster, bad)
    assert cluster.batch("echo ran", f"--dependency=afterok:{good},afternotok:{bad}") == "ran"
    never = cluster.submit("true", f"--dependency=afterok:{bad}")
    assert cluster.queue("-j", never, fields="%r") == ["DependencyNeverSatisfied"]


def test_a_requeued_task_sees_how_it_ended(cluster):
    first = cluster.submit("true", "--hold")
    array = cluster.submit(GATE, "--array=0-1", f"--dependency=afterok:{first}")
    cluster.run("scancel", f"{array}_1")
    cluster.run("scontrol", "release", first)
    await_retirement(cluster, first)
    cluster.run("scontrol", "requeue", f"{array}_1")
    assert cluster.queue("-j", f"{array}_1", fields="%T") == ["RUNNING"]


def test_sbatch_wait_gets_its_exit_code_after_a_long_absence(cluster):
    with cluster.start("sbatch", "--wait", "--output=/dev/null", "--wrap", f"{GATE}; exit 7") as waiting:
        job = waiting.stdout.readline().split()[-1]
        waiting.send_signal(signal.SIGSTOP)
        cluster.restart_daemons("controller")
        cluster.open_gate()
        await_retirement(cluster, job)
        waiting.send_signal(signal.SIGCONT)
        assert waiting.wait(PATIENCE) == 7
