"""salloc under a terminal, and under signals."""

import fcntl
import os
import signal
import termios
from contextlib import contextmanager

import pytest
from harness import GATE, PATIENCE, until_equal

CTRL_C = b"\x03"


@contextmanager
def at_a_terminal(cluster, *command):
    """Yields the process, and a function that types to it."""
    keyboard, terminal = os.openpty()
    process = cluster.start(
        *command,
        env={"SHELL": "/bin/bash", "HOME": cluster.folder},
        stdin=terminal,
        stdout=terminal,
        stderr=terminal,
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )
    try:
        yield process, lambda keys: os.write(keyboard, keys)
    finally:
        process.kill()
        process.wait()
        os.close(keyboard)
        os.close(terminal)


def test_ctrl_c_in_the_shell_keeps_the_allocation(cluster):
    with at_a_terminal(cluster, "salloc") as (process, type_in):
        type_in(b"sh -c 'touch up; exec sleep 600'\n")
        cluster.await_file("up")
        type_in(CTRL_C)
        type_in(b"srun printenv SLURM_JOB_ID >id; exit 3\n")
        assert process.wait(PATIENCE) == 3
    assert cluster.record(cluster.read("id")) == "FAILED|3:0"


def test_ctrl_c_while_waiting_withdraws_the_job(cluster):
    with at_a_terminal(cluster, "salloc", "--hold", "--no-shell") as (process, type_in):
        until_equal(lambda: cluster.queue(fields="%T"), ["PENDING"])
        type_in(CTRL_C)
        assert process.wait(PATIENCE) == 1
    assert cluster.queue() == []


def test_the_terminal_comes_back_from_a_killed_shell(cluster):
    with at_a_terminal(cluster, "sh", "-c", "salloc; touch up; read word; echo $word >heard") as (process, type_in):
        type_in(b"kill -KILL $$\n")
        cluster.await_file("up")
        type_in(b"hello\n")
        assert process.wait(PATIENCE) == 0
    assert cluster.read("heard") == "hello"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1], ids=lambda number: number.name)
def test_a_signal_is_passed_to_the_command(cluster, number):
    process = cluster.start("salloc", "sh", "-c", f"trap 'exit 9' {number.value}; {GATE}")
    cluster.await_file("up")
    process.send_signal(number)
    process.communicate(timeout=PATIENCE)
    assert process.returncode == 9
    assert cluster.queue() == []


def test_a_hang_up_frees_the_allocation_though_the_command_lives_on(cluster):
    process = cluster.start("salloc", "sh", "-c", f"trap '' HUP; {GATE}")
    cluster.await_file("up")
    process.send_signal(signal.SIGHUP)
    assert process.wait(PATIENCE) == 1
    assert cluster.queue() == []
    cluster.open_gate()
    process.communicate(timeout=PATIENCE)
