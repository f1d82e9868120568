"""Time limits, --signal and --begin. The shortest limit is a minute, so the jobs start together and share it."""

import time
from datetime import datetime
from types import SimpleNamespace

import pytest
from harness import PATIENCE, Cluster, new_folder, until

LIMIT = 60
KILL_WAIT = 3
WAIT = LIMIT + KILL_WAIT + PATIENCE

# Notes when each signal arrives, and outlives them all.
LISTENER = """\
for name in USR1 USR2 TERM; do trap "echo $1 $name \\$(date +%s)" $name; done
[ "$1" = step ] || srun bash listener.sh step &
while :; do sleep 0.1 & wait $!; done
"""


@pytest.fixture(scope="module")
def cluster():
    folder = new_folder()
    cluster = Cluster(folder / "home", folder).boot(f'kill_wait = "{KILL_WAIT}s"')
    yield cluster
    cluster.shut_down()


@pytest.fixture(scope="module")
def jobs(cluster):
    (cluster.folder / "listener.sh").write_text(LISTENER)
    listen = "exec bash listener.sh batch"
    jobs = SimpleNamespace(
        submitted=time.time(),
        deaf=cluster.submit(listen, "--time=1"),
        step_warned=cluster.submit(listen, "--time=1", "--signal=USR1@30"),
        batch_warned=cluster.submit(listen, "--time=1", "--signal=B:USR2@30"),
        extended=cluster.submit("sleep 600", "--time=1"),
        limited_step=cluster.submit("srun --time=1 sleep 600 || echo job goes on", "--time=10"),
        deferred=cluster.submit("date +%s", "--begin=now+10"),
    )
    until(lambda: cluster.queue("-j", jobs.extended, fields="%T") == ["RUNNING"], "the job to start")
    cluster.run("scontrol", "update", f"JobId={jobs.extended}", "TimeLimit=10")
    # Deadlines must not live in a daemon's memory alone.
    cluster.restart_daemons("controller", "n1", "n2")
    return jobs


def moment(cluster, job, field):
    return datetime.fromisoformat(cluster.record(job, field)).timestamp()


def signals_heard(cluster, job):
    """Seconds from the job's start to the first arrival of each signal, keyed like ("batch", "TERM")."""
    cluster.finish(job, WAIT)
    start = moment(cluster, job, "start")
    lines = [line.split() for line in cluster.output(job).splitlines() if line.startswith(("batch ", "step "))]
    return {(who, name): int(when) - start for who, name, when in reversed(lines)}


def test_a_deferred_job_starts_by_itself_and_not_early(cluster, jobs):
    assert cluster.finish(jobs.deferred, WAIT) == "COMPLETED|0:0"
    assert int(cluster.output(jobs.deferred)) >= int(jobs.submitted) + 10


def test_a_time_limit_sends_term_then_kill(cluster, jobs):
    heard = signals_heard(cluster, jobs.deaf)
    assert heard.keys() == {("batch", "TERM"), ("step", "TERM")}
    assert min(heard.values()) >= LIMIT
    assert cluster.record(jobs.deaf, "state") == "TIMEOUT"
    assert "DUE TO TIME LIMIT" in cluster.output(jobs.deaf)


@pytest.mark.parametrize("job, warning", [("step_warned", ("step", "USR1")), ("batch_warned", ("batch", "USR2"))])
def test_the_warning_signal_reaches_its_target_once_before_the_limit(cluster, jobs, job, warning):
    heard = signals_heard(cluster, getattr(jobs, job))
    assert heard.keys() == {warning, ("batch", "TERM"), ("step", "TERM")}
    assert heard[warning] < LIMIT
    assert cluster.output(getattr(jobs, job)).count(" ".join(warning)) == 1


def test_a_steps_own_limit_ends_only_the_step(cluster, jobs):
    assert cluster.finish(jobs.limited_step, WAIT) == "COMPLETED|0:0"
    assert "job goes on" in cluster.output(jobs.limited_step)


def test_a_raised_limit_replaces_the_old_one(cluster, jobs):
    cluster.finish(jobs.deaf, WAIT)
    assert cluster.queue("-j", jobs.extended, fields="%T") == ["RUNNING"]
