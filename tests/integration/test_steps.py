"""srun's streams, signals and terminals."""

import fcntl
import os
import pty
import signal
import struct
import subprocess
import termios

import pytest
from harness import GATE, PATIENCE, alive, until, until_equal


def shell(cluster, script):
    return cluster.run("bash", "-c", script)


def program(cluster, name, text):
    (cluster.folder / name).write_text(f"#!/bin/sh\n{text}\n")
    (cluster.folder / name).chmod(0o755)
    return f"./{name}"


def test_binary_data_passes_both_ways_unchanged(cluster):
    shell(cluster, "head -c 20M /dev/urandom >data; srun cat <data | cmp - data")
    sums = shell(cluster, "srun -N2 -n4 md5sum <data; md5sum <data").splitlines()
    assert len(sums) == 5 and len(set(sums)) == 1


def test_lines_of_many_tasks_stay_whole(cluster):
    lines = cluster.run("srun", "-N2", "-n4", "-l", "seq", "50000").splitlines()
    for rank in range(4):
        assert [line for line in lines if line[0] == str(rank)] == [f"{rank}: {n}" for n in range(1, 50001)]


def test_endless_streams_end_with_their_other_end(cluster):
    assert shell(cluster, "yes | srun head -n 1") == "y"
    assert shell(cluster, "srun yes | head -n 1") == "y"
    until_equal(cluster.queue, [])


def test_term_is_heeded_behind_a_full_pipe(cluster):
    client = cluster.start("srun", "sh", "-c", "touch up; exec yes")
    cluster.await_file("up")
    client.terminate()
    assert client.wait(PATIENCE) == 137
    client.communicate()


def test_the_callers_streams_stay_blocking(cluster):
    reader, writer = os.pipe()
    client = cluster.start("srun", "sh", "-c", GATE, stdin=reader, stdout=writer)
    cluster.await_file("up")
    assert os.get_blocking(reader) and os.get_blocking(writer)
    cluster.open_gate()
    client.communicate(timeout=PATIENCE)
    os.close(reader)
    os.close(writer)


def test_streams_can_be_given_to_one_task(cluster):
    assert shell(cluster, "echo in | srun -n2 -l -i 1 cat") == "1: in"
    assert cluster.run("srun", "-n2", "-o", "1", "printenv", "SLURM_PROCID") == "1"


def test_tasks_that_share_a_file_lose_nothing(cluster):
    shell(cluster, "echo old >n1.out; srun -w n1 -n8 -l -o %N.out echo x; srun -w n1 -n8 -o plain/%N echo x")
    assert sorted(cluster.read("n1.out").splitlines()) == [f"{rank}: x" for rank in range(8)]
    assert cluster.read("plain/n1").split() == ["x"] * 8


@pytest.mark.parametrize("option", ["--output=/dev/null/x", "--output=/dev/null/%t", "--input=missing%t"])
def test_a_file_that_cannot_be_opened_is_named(cluster, option):
    assert "cannot open" in cluster.refused("srun", option, "true")


def test_unbuffered_output_comes_while_the_task_runs(cluster):
    client = cluster.start("srun", "-u", "sed", "s/a/b/", stdin=subprocess.PIPE)
    client.stdin.write("a\n")
    client.stdin.flush()
    assert cluster.run("head", "-c", "2", stdin=client.stdout) == "b"
    client.communicate(timeout=PATIENCE)


def test_a_steps_leftovers_end_with_it_and_not_with_the_job(cluster):
    cluster.submit(f"srun sh -c 'setsid sleep 600 & echo $! >pid'; {GATE}")
    cluster.await_file("up")
    until(lambda: not alive(cluster.await_pid("pid")), "the leftover to end")
    cluster.open_gate()


def test_tasks_have_time_to_save_when_their_job_is_cancelled(cluster):
    task = program(cluster, "task", f"trap 'sleep 0.5; echo saved; exit' TERM; touch up$SLURM_PROCID; {GATE}")
    job = cluster.submit(f"srun -o task%t.out {task}", "--nodes=2")
    cluster.await_file("up0")
    cluster.await_file("up1")
    cluster.run("scancel", job)
    cluster.finish(job)
    assert f"STEP {job}.0 ON n1 CANCELLED AT" in cluster.read("task0.out")
    assert "saved" in cluster.read("task0.out") and "saved" in cluster.read("task1.out")


def test_one_interrupt_only_asks_and_usr1_is_passed_on(cluster):
    client = cluster.start("srun", "sh", "-c", f"trap 'exit 5' USR1; {GATE}")
    cluster.await_file("up")
    client.send_signal(signal.SIGINT)
    client.send_signal(signal.SIGUSR1)
    assert "task 0: running" in client.communicate(timeout=PATIENCE)[1]
    assert client.returncode == 5


def test_wait_ends_the_stragglers(cluster):
    result = cluster.attempt("srun", "-n2", "--wait=1", "sh", "-c", "[ $SLURM_PROCID = 0 ] || sleep 600")
    assert result.returncode == 137 and "task 1: Killed" in result.stderr


def test_task_prolog_and_epilog_surround_each_task(cluster):
    prolog = program(cluster, "prolog", "echo export GIVEN=$SLURM_PROCID; echo print first")
    epilog = program(cluster, "epilog", "touch after$SLURM_PROCID")
    output = cluster.run("srun", "-n2", "-l", "--task-prolog", prolog, "--task-epilog", epilog, "printenv", "GIVEN")
    assert sorted(output.splitlines()) == ["0: 0", "0: first", "1: 1", "1: first"]
    assert len(list(cluster.folder.glob("after?"))) == 2


def test_multi_prog_runs_a_program_for_each_rank(cluster):
    (cluster.folder / "programs").write_text("0 echo boss\n* echo worker%t\n")
    output = cluster.run("srun", "-N2", "-n3", "--multi-prog", "programs")
    assert sorted(output.split()) == ["boss", "worker1", "worker2"]


def test_a_terminal_follows_the_window_and_is_restored(cluster):
    master, slave = pty.openpty()
    before = termios.tcgetattr(slave)
    script = f"until [ \"$(stty size)\" = '31 97' ]; do touch up; sleep 0.02; done; touch sized; {GATE}"
    client = cluster.start("srun", "--pty", "sh", "-c", script, stdin=slave, stdout=slave)
    cluster.await_file("up")
    assert termios.tcgetattr(slave) != before
    fcntl.ioctl(master, termios.TIOCSWINSZ, struct.pack("4H", 31, 97, 0, 0))
    client.send_signal(signal.SIGWINCH)
    cluster.await_file("sized")
    os.write(master, b"\x03")
    client.communicate(timeout=PATIENCE)
    assert client.returncode == 128 + signal.SIGINT
    assert termios.tcgetattr(slave) == before
    os.close(master)
    os.close(slave)


def test_a_background_srun_leaves_the_terminal_alone(cluster):
    master, slave = pty.openpty()
    os.write(master, b"typed\n")
    script = "set -m; srun sleep 0.1 & wait $!; status=$?; read line; echo $status $line"
    assert cluster.run("setsid", "-wc", "bash", "-c", f"exec 2<&0; {script}", stdin=slave) == "0 typed"
    os.close(master)
    os.close(slave)


@pytest.mark.root
def test_a_user_can_open_their_streams_by_name(cluster):
    script = "echo in | srun sh -c 'cat /dev/stdin >/dev/stdout'"
    assert shell(cluster.as_user("alice"), script) == "in"
