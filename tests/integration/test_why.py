"""muster why, and the forecasts and preemptions that the reports show."""

import json
import shlex
from datetime import datetime, timedelta

import pytest
from harness import GATE, until, until_equal

OWNERS = '\n[[partitions]]\nname = "lab"\nhosts = "n1"\ntier = 5\n'


def why(cluster, *arguments):
    (answer,) = json.loads(cluster.run("muster", "why", "--json", *arguments))["jobs"]
    return answer


def state(cluster, job):
    return cluster.queue("--jobs", job, "--states=all", fields="%T")[0]


def running(cluster, *flags, script=GATE):
    job = cluster.submit(script, *flags)
    until_equal(lambda: state(cluster, job), "RUNNING")
    return job


def add_to_file(cluster, text):
    path = cluster.home / "muster.toml"
    path.write_text(path.read_text() + text)
    cluster.run("muster", "reload")


def behind_a_booking(cluster):
    running(cluster, "--nodelist=n1", "--exclusive", "--time=3:00:00")
    cluster.submit(GATE, "--nodes=2", "--exclusive", "--time=1:00:00")
    return ["--time=2-0"]


def too_large_for_now(cluster):
    running(cluster, "--nodes=2", "--ntasks-per-node=4", "--time=3:00:00")
    return ["--cpus-per-task=8", "--time=1:00:00"]


def short_of_gpus(cluster):
    add_to_file(cluster, '\n[[hosts]]\nnames = "g1"\ncpus = 8\nmemory = "16000M"\ngpus = [{ count = 4 }]\n')
    cluster.start_daemons("g1")
    running(cluster, "--gpus=2", "--time=3:00:00")
    return ["--gpus-per-node=4", "--time=1:00:00"]


def exclusive(cluster):
    running(cluster, "--nodes=2", "--time=3:00:00")
    return ["--exclusive", "--time=1:00:00"]


def greedy_for_cpus(cluster):
    return [*short_of_gpus(cluster), "--gpus-per-node=2", "--cpus-per-gpu=4"]


def greedy_for_memory(cluster):
    return [*short_of_gpus(cluster), "--gpus-per-node=2", "--mem-per-gpu=8000M"]


def before_maintenance(cluster):
    cluster.run("scontrol", "create", "res", "start=now+3hours", "duration=60", "nodes=ALL", "flags=maint")
    return ["--time=1-0"]


def held(cluster):
    return ["--hold", "--time=5"]


@pytest.mark.parametrize(
    "obstacle, key",
    [
        (behind_a_booking, "TimeLimit"),
        (too_large_for_now, "CPUsPerTask"),
        (short_of_gpus, "Gres"),
        (exclusive, "OverSubscribe"),
        (greedy_for_cpus, "CpusPerTres"),
        (greedy_for_memory, "MemPerTres"),
        (before_maintenance, "TimeLimit"),
        (held, "release"),
    ],
)
def test_each_change_said_to_start_a_job_now_does(cluster, obstacle, key):
    flags = obstacle(cluster)
    others = cluster.queue()

    def clear(job):
        cluster.run("scancel", job)
        until_equal(cluster.queue, others)

    def changes(answer):
        return [change for change in answer["suggestions"] if change["starts_now"]]

    job = cluster.submit(GATE, *flags)
    count = len(changes(why(cluster, job)))
    assert key in cluster.run("muster", "why", job) and count > 0
    for index in range(count):
        change = changes(why(cluster, job))[index]
        assert f" now\n    {change['command']}" in cluster.run("muster", "why", job)
        cluster.run("sh", "-c", change["command"])
        assert state(cluster, job) == "RUNNING", change
        clear(job)
        job = cluster.submit(GATE, *flags)
    clear(job)

    for change in filter(lambda change: change["options"], changes(why(cluster, *flags))):
        job = cluster.submit(GATE, *flags, *shlex.split(change["options"]))
        assert state(cluster, job) == "RUNNING", change
        clear(job)


def test_the_keys_that_why_suggests_take_what_scontrol_shows_and_no_other_device(cluster):
    job = cluster.submit("true", "--hold", "--exclusive", "--cpus-per-task=4")
    cluster.run("scontrol", "update", f"JobId={job}", "OverSubscribe=OK", "CpusPerTres=gres/gpu:2")
    assert cluster.queue(fields="%h %C") == ["OK 4"]
    assert "for each GPU" in cluster.refused("scontrol", "update", f"JobId={job}", "MemPerTres=gres/fpga:1G")


def test_a_change_to_an_array_leaves_its_running_tasks_alone(cluster):
    array = cluster.submit(GATE, "--array=1-3%1", "--time=60")
    until_equal(lambda: cluster.queue("--states=RUNNING"), [f"{array}_1"])
    (change,) = why(cluster, array)["suggestions"]
    assert f"JobId='{array}_[2-3]'" in change["command"]
    cluster.run("sh", "-c", change["command"])
    assert cluster.queue(fields="%T") == ["RUNNING"] * 3


def test_every_report_gives_the_same_start(cluster):
    first = running(cluster, "--nodelist=n1", "--exclusive", "--time=60")
    second = cluster.submit(GATE, "--nodes=2", "--exclusive", "--time=30")
    third = cluster.submit(GATE, "--nodes=2", "--exclusive", "--time=30")
    (free,) = cluster.queue("--jobs", first, fields="%e")
    later = (datetime.fromisoformat(free) + timedelta(minutes=30)).isoformat()
    assert cluster.queue("--start", fields="%i %S %Y") == [f"{second} {free} n[1-2]", f"{third} {later} n[1-2]"]
    shown = cluster.run("scontrol", "show", "job", second)
    assert f"StartTime={free} EndTime={later}" in shown and "SchedNodeList=n[1-2]" in shown
    assert cluster.host_state("n2") == "plnd"
    assert why(cluster, second)["estimate"]["start"].startswith(free)
    mine = why(cluster)
    assert (mine["id"], mine["same_request"]) == (second, [third])
    assert f"is running on n1, until {free[11:16]}" in cluster.run("muster", "why", first)


def test_a_script_is_explained_and_not_submitted(cluster):
    (cluster.folder / "1_fit.sh").write_text("#!/bin/sh\n#SBATCH --nodelist=n2 --exclusive\ntouch ran\n")
    assert cluster.run("muster", "why", "1_fit.sh") == "This job would start now on n2."
    assert "would refuse this job" in cluster.refused("muster", "why", "--mem=1T", "1_fit.sh")
    blocker = running(cluster, "--nodelist=n2", "--time=60")
    assert blocker == "1"
    assert cluster.run("muster", "why", "1_fit.sh").startswith("This job would wait because ")
    assert cluster.queue("--states=all") == [blocker]
    assert "no waiting jobs" in cluster.run("muster", "why")
    assert "there is no job 99" in cluster.refused("muster", "why", "99")
    assert "Invalid job id" in cluster.refused("muster", "why", "1_x")
    assert "Unable to open file" in cluster.refused("muster", "why", "nothing.sh")


def test_ended_jobs_are_explained_after_the_controller_has_let_them_go(new_cluster):
    cluster = new_cluster().boot('ended_job_wait = "1s"')
    missing = cluster.submit("no-such-program")
    hopeless = cluster.submit("true", f"--dependency=afterok:{missing}", "--kill-on-invalid-dep=yes")
    unwritable = cluster.submit("true", "--output=/proc/nowhere/out")
    careless = cluster.submit("srun sh -c 'exit 3'; true")
    array = cluster.submit("exit $((SLURM_ARRAY_TASK_ID == 2))", "--array=1-3")
    cancelled = cluster.submit("true", "--hold")
    cluster.run("scancel", cancelled)
    until(lambda: not cluster.queue("--states=all"), "every job to be forgotten")
    for job, phrases in {
        missing: ["exited with code 127", "was not found", f"{missing}.out"],
        hopeless: [f"afterok:{missing}(failed) can never be met"],
        unwritable: ["could not be started", "/proc/nowhere"],
        careless: ["completed", f"step {careless}.0 (sh) exited with code 3"],
        array: ["2 COMPLETED, 1 FAILED", f"Job {array}_2 (wrap) failed"],
        cancelled: ["was cancelled by its owner", "before it started"],
    }.items():
        text = cluster.run("muster", "why", job)
        assert all(phrase in text for phrase in phrases), text
    assert why(cluster, missing)["run"]["exit_code"] == 127


def test_a_preempted_job_is_told_for_whom_and_keeps_its_history(cluster):
    assert "PreemptMode=OFF" in cluster.run("scontrol", "show", "partition", "general")
    add_to_file(cluster, OWNERS)
    assert cluster.run("sinfo", "-h", "-o", "%R %p %M").splitlines() == ["general 1 REQUEUE", "lab 5 OFF"]
    guest = running(cluster, "--nodelist=n1", "--exclusive", "--signal=B:USR1", script=f"trap : USR1; {GATE}")
    cluster.await_file("up")
    owner = cluster.submit("sleep 600", "--partition=lab", "--exclusive", "--time=20")
    text = cluster.run("muster", "why", guest)
    assert f"is being preempted for job {owner} of " in text and "SIGUSR1" in text and "back into the queue" in text
    deadline = why(cluster, guest)["run"]["preemption_deadline"][:19]
    assert cluster.queue("--jobs", guest, fields="%e") == [deadline]
    assert "PreemptTime=2" in cluster.run("scontrol", "show", "job", guest)

    cluster.open_gate()
    until_equal(lambda: state(cluster, owner), "RUNNING")
    (attempt,) = why(cluster, guest)["earlier_attempts"]
    assert (attempt["state"], attempt["preempted_for"]) == ("PREEMPTED", owner)
    assert cluster.record(guest, "state") == "PENDING"
    history = ["sacct", "-X", "-D", "-n", "-P", "-o", "jobid,state"]
    assert cluster.run(*history, "-j", guest).split() == [f"{guest}|PREEMPTED", f"{guest}|PENDING"]
    assert cluster.run(*history, "-s", "PREEMPTED", "-S", "now-1hour", "-E", "now+1hour") == f"{guest}|PREEMPTED"
