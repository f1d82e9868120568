"""What a job sees when it is preempted or stopped: its signals, its stop file and its output."""

import re
import time
import tomllib

import pytest
from harness import until, until_equal

KILL_WAIT = "1s"
PARTITIONS = """
[[partitions]]
name = "owners"
tier = 10

[[partitions]]
name = "guests"
grace = "{grace}"

[[partitions]]
name = "scavenge"
grace = "{grace}"
preemption = "cancel"
"""
SPIN = "touch up; while :; do sleep 0.05 & wait $!; done"

# Counts to 3, saving its count when it is told to. It stands still until it has been interrupted once.
CHECKPOINTER = """\
count=$(cat checkpoint 2>/dev/null || echo 1)
echo "attempt ${SLURM_RESTART_COUNT:-0} starts at $count"
trap '. "$MUSTER_STOP_FILE"; echo "saving: $stop_cause $stop_signal"; echo 2 >checkpoint; exit 1' USR1
if [ "$count" = 1 ]; then touch up; while :; do sleep 0.05 & wait $!; done; fi
echo done
"""


@pytest.fixture
def site(new_cluster):
    def boot(grace="10m"):
        return new_cluster().boot(f'kill_wait = "{KILL_WAIT}"\n' + PARTITIONS.format(grace=grace))

    return boot


def claim(cluster, *flags):
    """Submits an owner's job that needs both hosts."""
    return cluster.submit("true", "--partition=owners", "--nodes=2", "--exclusive", *flags)


def attempts(cluster, job):
    return cluster.run("sacct", "-X", "-n", "-P", "--duplicates", "-j", job, "-o", "state").splitlines()


def test_a_guest_is_requeued_and_reads_why_on_each_of_its_hosts(site):
    cluster = site()
    (cluster.folder / "task.sh").write_text(
        'trap \'cp "$MUSTER_STOP_FILE" stop.$SLURMD_NODENAME; exit\' TERM\n'
        'test ! -e "$MUSTER_STOP_FILE" && touch up.$SLURMD_NODENAME\n'
        "while :; do sleep 0.05 & wait $!; done\n"
    )
    script = 'echo "attempt ${SLURM_RESTART_COUNT:-0}"; [ -e stop.n1 ] || srun bash task.sh'
    guest = cluster.submit(script, "--partition=guests", "--nodes=2")
    for host in "n1", "n2":
        cluster.await_file(f"up.{host}")
    before = time.time()
    owner = claim(cluster)

    assert cluster.finish(owner) == cluster.finish(guest) == "COMPLETED|0:0"
    assert attempts(cluster, guest) == ["PREEMPTED", "COMPLETED"]
    for host in "n1", "n2":
        stop = tomllib.loads(cluster.read(f"stop.{host}"))
        assert (stop["stop_cause"], stop["stop_signal"]) == ("preempted", "KILL")
        assert f"job {owner} needs the room" in stop["stop_detail"]
        assert 590 < stop["stop_seconds"] <= 600
        assert before + 590 < stop["stop_deadline"] <= time.time() + 600
    output = cluster.output(guest)
    assert output.startswith("attempt 0\n") and output.endswith("attempt 1")
    assert f"*** JOB {guest} ON n1 CANCELLED AT" in output and "DUE TO PREEMPTION ***" in output
    assert output.count(f"job {owner} needs the room") == 1
    until_equal(lambda: list(cluster.home.glob("hosts/*/stops/*")), [])


def test_a_program_under_a_shell_that_has_died_keeps_its_grace_period(site):
    cluster = site()
    (cluster.folder / "train.sh").write_text(
        f"trap 'touch saving; until [ -e go ]; do sleep 0.05; done; touch saved; exit' TERM; {SPIN}"
    )
    guest = cluster.submit("echo $$ >shell; bash train.sh; true", "--partition=scavenge")
    cluster.await_file("up")
    owner = claim(cluster)
    cluster.await_file("saving")
    until(lambda: cluster.attempt("test", "-e", f"/proc/{cluster.read('shell')}").returncode, "the shell to die")
    assert cluster.queue("-j", owner, fields="%T") == ["PENDING"]
    cluster.open_gate()
    assert cluster.finish(owner) == "COMPLETED|0:0"
    assert (cluster.folder / "saved").exists()
    assert attempts(cluster, guest) == ["PREEMPTED"]


def test_a_job_that_ignores_term_is_killed_after_the_grace_and_not_after_kill_wait(site):
    cluster = site(grace="3s")
    guest = cluster.submit(f"trap 'date +%s.%N >termed' TERM; {SPIN}", "--partition=scavenge")
    cluster.await_file("up")
    claimed = time.time()
    owner = cluster.submit("date +%s.%N", "--partition=owners", "--nodes=2", "--exclusive")
    assert cluster.finish(owner) == "COMPLETED|0:0"
    assert float(cluster.output(owner)) >= claimed + 3
    assert float(cluster.read("termed")) < float(cluster.output(owner))
    assert cluster.record(guest, "state") == "PREEMPTED"


@pytest.mark.parametrize("mode, kept", [("", True), ("--open-mode=truncate", False)])
def test_a_job_with_a_signal_checkpoints_and_continues(site, mode, kept):
    cluster = site()
    guest = cluster.submit(CHECKPOINTER, "--partition=guests", "--signal=B:USR1", *mode.split())
    cluster.await_file("up")
    claim(cluster)
    assert cluster.finish(guest) == "COMPLETED|0:0"
    assert attempts(cluster, guest) == ["PREEMPTED", "COMPLETED"]
    output = cluster.output(guest)
    assert output.endswith("attempt 1 starts at 2\ndone")
    for text in "attempt 0 starts at 1", "DUE TO PREEMPTION ***", "TERM follows in 600 s", "saving: preempted TERM":
        assert (text in output) == kept, output


def test_requeue_on_timeout_continues_a_checkpointing_job(site):
    cluster = site()
    job = cluster.submit(CHECKPOINTER, "--time=1", "--signal=B:USR1@60", "--requeue-on-timeout")
    assert cluster.finish(job) == "COMPLETED|0:0"
    assert cluster.output(job).splitlines() == [
        "attempt 0 starts at 1",
        "saving: time_limit TERM",
        "attempt 1 starts at 2",
        "done",
    ]


def test_the_grace_period_outlasts_a_restart_of_every_daemon(site):
    cluster = site(grace="4s")
    script = f"trap 'echo warned >>signals' USR1; trap 'cp $MUSTER_STOP_FILE stop; date +%s >termed; exit' TERM; {SPIN}"
    guest = cluster.submit(script, "--partition=scavenge", "--signal=B:USR1")
    cluster.await_file("up")
    claimed = int(time.time())
    owner = claim(cluster)
    cluster.await_file("signals")
    cluster.restart_daemons("controller", "n1", "n2")
    assert cluster.finish(owner) == "COMPLETED|0:0"
    assert attempts(cluster, guest) == ["PREEMPTED"]
    assert cluster.read("signals") == "warned" and cluster.output(guest).count("WILL BE STOPPED") == 1
    assert int(cluster.read("termed")) >= claimed + 4
    stop = tomllib.loads(cluster.read("stop"))
    assert (stop["stop_cause"], stop["stop_signal"], stop["stop_seconds"]) == ("preempted", "KILL", 1)


@pytest.mark.parametrize("flags, task", [([], ""), (["--array=7"], "_7"), (["--array=7-8%1"], "_7")])
def test_srun_and_salloc_say_that_they_are_preempted(site, flags, task):
    cluster = site(grace="1s")
    srun = cluster.start("srun", "--partition=guests", "sh", "-c", "touch up; exec sleep 600")
    waiter = ["sh", "-c", "touch $0; exec sleep 600"]
    salloc = cluster.start("salloc", "--partition=guests", "--kill-command=TERM", *waiter, "plain")
    warned = cluster.start("salloc", "--partition=guests", "--kill-command=TERM", "--signal=USR1", *waiter, "warned")
    for name in "up", "plain", "warned":
        cluster.await_file(name)
    owner = claim(cluster, *flags) + task
    until_equal(lambda: cluster.record(owner), "COMPLETED|0:0")
    said = [command.communicate(timeout=30)[1] for command in (srun, salloc, warned)]
    for text in said:
        assert "DUE TO PREEMPTION" in text and f"job {owner} needs the room" in text, text
        assert set(re.findall(r"job (\S+) needs the room", text)) == {owner}
    assert "will be stopped in 1 s" in said[2]


def test_a_cancelled_job_finds_the_stop_file_too(cluster):
    job = cluster.submit(f"""trap '. "$MUSTER_STOP_FILE"; echo $stop_cause $stop_seconds; exit' TERM; {SPIN}""")
    cluster.await_file("up")
    cluster.run("scancel", job)
    cluster.finish(job)
    assert cluster.output(job).endswith("\ncancelled 30")
