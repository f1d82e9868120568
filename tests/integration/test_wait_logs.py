"""`muster wait` and `muster logs`."""

import os
import pty
import shutil
import subprocess
import time
from contextlib import contextmanager

import pytest
from harness import GATE, PATIENCE, process_status, until


def outcome(shell, *arguments):
    result = shell.attempt("muster", "wait", *arguments)
    return result.returncode, result.stdout.splitlines()


@contextmanager
def following(shell, *command):
    """Gives the process, and a function that waits until it has printed some text."""
    with open(shell.folder / "followed", "w") as file, shell.start(*command, stdout=file) as process:
        try:
            yield process, lambda text: until(lambda: text in shell.read("followed"), f"{text!r} to be printed")
        finally:
            process.kill()


def assert_sleeps(process):
    """Until it has not been woken for a second, which one that polls never manages."""
    def wakes():
        return process_status(process.pid, "voluntary_ctxt_switches")

    def rests():
        before = wakes()
        time.sleep(1)
        return wakes() == before

    until(rests, "the command to sleep")


def test_waits_status_tells_how_the_jobs_fared(cluster):
    good, bad, held = cluster.submit("true"), cluster.submit("exit 3"), cluster.submit("true", "--hold")
    assert outcome(cluster, good) == (0, [f"{good} COMPLETED 0:0"])
    assert outcome(cluster, f"{bad};cluster", good) == (1, [f"{bad} FAILED 3:0", f"{good} COMPLETED 0:0"])
    assert outcome(cluster, "--until=started", "--timeout=0", f"{good},{bad}")[0] == 0
    late = cluster.attempt("muster", "wait", "--timeout=1", held)
    assert late.returncode == 124 and "is held" in late.stderr and "has not ended" in late.stderr
    cluster.run("scancel", held)
    assert outcome(cluster, "--until=started", held) == (1, [f"{held} CANCELLED 0:0"])
    assert outcome(cluster, "-q", held) == (1, [])
    for words, cause in [([good, "999"], "there is no job 999"), ([], "no job is named"), ([f"{good}.0"], "is a step"),
                         (["--timeout=soon", good], "--timeout cannot be"), (["--until=over", good], "or ended")]:
        result = cluster.attempt("muster", "wait", *words)
        assert (result.returncode, result.stdout) == (2, "") and cause in result.stderr


def test_wait_takes_an_array_or_some_of_its_tasks(new_cluster):
    cluster = new_cluster().boot('ended_job_wait = "1s"')
    array = cluster.submit(f"case $SLURM_ARRAY_TASK_ID in 3) exit 5;; 4) {GATE};; esac", "--array=1-4%1", "--hold")
    waits = [
        cluster.start("muster", "wait", *words)
        for words in ([f"{array}_[1-2]"], [f"{array}_3"], ["--until=started", array], [array])
    ]
    cluster.run("scontrol", "release", array)
    assert [wait.wait(PATIENCE) for wait in waits[:3]] == [0, 1, 0]
    assert waits[3].poll() is None
    cluster.open_gate()
    verdict = f"{array} FAILED 5:0 ({array}_3)"
    assert (waits[3].communicate(timeout=PATIENCE)[0], waits[3].returncode) == (verdict + "\n", 1)
    until(lambda: not cluster.queue("--states=all"), "the array to be retired")
    assert outcome(cluster, array) == (1, [verdict])


def test_both_sleep_and_outlast_a_requeue_and_a_restart(cluster):
    job = cluster.submit(f'echo "attempt ${{SLURM_RESTART_COUNT:-0}}"; {GATE}; echo last', "--hold")
    wait = cluster.start("muster", "wait", job)
    with following(cluster, "muster", "logs", "-f", job) as (logs, await_text):
        assert_sleeps(logs)
        cluster.run("scontrol", "release", job)
        await_text("attempt 0")
        assert_sleeps(logs)
        assert_sleeps(wait)
        cluster.run("scontrol", "requeue", job)
        await_text("attempt 1")
        cluster.restart_daemons("controller")
        assert wait.poll() is None and logs.poll() is None
        cluster.open_gate()
        assert (logs.wait(PATIENCE), wait.wait(PATIENCE)) == (0, 0)
        assert "was requeued" in logs.stderr.read()
    followed = cluster.read("followed").splitlines()
    lines = [line for line in followed if "REQUEUE" not in line and "Terminated" not in line]
    assert lines == ["attempt 0", "attempt 1", "last"]


def test_logs_prints_either_stream_and_the_last_lines(cluster):
    job = cluster.submit("seq 3; echo oops >&2", "--error=%x-%N.err")
    cluster.finish(job)
    both = cluster.attempt("muster", "logs", job)
    assert (both.returncode, both.stdout, both.stderr) == (0, "1\n2\n3\n", "oops\n")
    assert cluster.run("muster", "logs", "--stderr", job) == "oops"
    assert cluster.run("muster", "logs", "-f", "--stdout", "-n", "2", job) == "2\n3"

    (cluster.folder / f"{job}.out").unlink()
    assert f"has no file {cluster.folder}/{job}.out here" in cluster.refused("muster", "logs", job)
    os.mkfifo(cluster.folder / f"{job}.out")
    assert "is not a plain file" in cluster.refused("muster", "logs", job)
    held = cluster.submit("true", "--hold")
    assert "add --follow" in cluster.refused("muster", "logs", held)
    cluster.run("scancel", held)
    assert "never started" in cluster.refused("muster", "logs", "-f", held)
    assert "/dev/null" in cluster.refused("muster", "logs", "-f", cluster.submit("true", "--output=/dev/null"))
    assert "not a batch job" in cluster.refused("muster", "logs", cluster.run("srun", "printenv", "SLURM_JOB_ID"))


def test_logs_follows_an_array_into_a_folder_that_is_yet_to_be_made(cluster):
    script = f"echo task $SLURM_ARRAY_TASK_ID; {GATE}"
    array = cluster.submit(script, "--array=1-2%1", "--output=new/deep/%a.out", "--hold")
    with following(cluster, "muster", "logs", "-f", array) as (logs, await_text):
        cluster.run("scontrol", "release", array)
        await_text("task 1")
        cluster.open_gate()
        assert logs.wait(PATIENCE) == 0
    assert cluster.read("followed") == f"==> {array}_1 <==\ntask 1\n==> {array}_2 <==\ntask 2"
    assert cluster.run("muster", "logs", f"{array}_2") == "task 2"


def test_logs_does_not_take_an_earlier_jobs_file_for_this_ones(cluster):
    (cluster.folder / "same.out").write_text("earlier\n")
    os.utime(cluster.folder / "same.out", (1, 1))
    assert cluster.run("muster", "logs", "-f", cluster.submit("echo later", "--output=same.out")) == "later"


@pytest.mark.root
@pytest.mark.skipif(not (shutil.which("bindfs") and os.path.exists("/dev/fuse")), reason="needs bindfs and FUSE")
def test_logs_follows_a_file_of_whose_writes_the_kernel_cannot_tell(cluster):
    """As on NFS, the job writes beneath the file system through which the file is read."""
    (cluster.folder / "shared").mkdir()
    (cluster.folder / "view").mkdir()
    script = f"echo first; {GATE}; echo second; exec sleep 600"
    job = cluster.submit(script, f"--output={cluster.folder}/shared/out")
    cluster.await_file("up")
    with subprocess.Popen(["bindfs", "-f", "shared", "view"], cwd=cluster.folder) as server:
        try:
            cluster.await_file("view/out")
            remote = ["unshare", "--mount", "sh", "-c", f"mount --bind view shared && exec muster logs -f {job}"]
            with following(cluster, *remote) as (logs, await_text):
                await_text("first")
                time.sleep(3)  # Past the one look that follows a job's start on any file system.
                cluster.open_gate()
                await_text("second")
                cluster.run("scancel", job)
                assert logs.wait(PATIENCE) == 0
        finally:
            server.terminate()


@pytest.mark.root
def test_another_users_output_cannot_steer_the_terminal(cluster):
    alice = cluster.as_user("alice")
    job = alice.submit(r"printf '\033]0;title\007\tplain\n'")
    alice.finish(job)
    for shell, escaped in (alice, False), (cluster, True):
        master, slave = pty.openpty()
        assert shell.attempt("muster", "logs", job, stdout=slave).returncode == 0
        shown = os.read(master, 1000)
        assert b"\tplain" in shown and (b"\033" not in shown) == escaped
        os.close(master)
        os.close(slave)
