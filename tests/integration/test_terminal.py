"""srun and salloc as a person uses them, at a terminal."""

import os
import pty
import select

import pytest
from harness import PATIENCE, alive, until, until_equal

CTRL_C = "\x03"


class Terminal:
    """A command that runs on a terminal of its own, as its controlling process."""

    def __init__(self, shell, *command):
        self.keyboard, device = pty.openpty()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), device)
        self.process = shell.start("setsid", "--ctty", *command, env={"SHELL": "/bin/bash"}, **streams)
        os.close(device)
        self.screen = ""

    def type(self, text):
        os.write(self.keyboard, text.encode())

    def expect(self, text):
        while text not in self.screen:
            assert select.select([self.keyboard], [], [], PATIENCE)[0], f"no {text!r} in {self.screen!r}"
            self.screen += os.read(self.keyboard, 4096).decode()
        self.screen = self.screen.split(text, 1)[1]

    def hang_up(self):
        os.close(self.keyboard)

    def status(self):
        return self.process.wait(PATIENCE)


@pytest.mark.parametrize("command", [["srun", "--pty", "bash", "--norc"], ["salloc"]], ids=["srun", "salloc"])
def test_ctrl_c_in_a_shell_ends_its_command_and_not_the_job(cluster, command):
    terminal = Terminal(cluster, *command)
    terminal.type("sh -c 'echo $$ >pid; exec sleep 600'\n")
    sleeper = cluster.await_pid("pid")
    terminal.type(CTRL_C)
    until(lambda: not alive(sleeper), "the command to end")
    terminal.type("echo job-$SLURM_JOB_ID; exit 0\n")
    terminal.expect("job-1")
    assert terminal.status() == 0
    assert cluster.finish("1") == "COMPLETED|0:0"


def test_ctrl_c_twice_ends_a_step(cluster):
    terminal = Terminal(cluster, "srun", "sh", "-c", "echo $$ >pid; exec sleep 600")
    task = cluster.await_pid("pid")
    terminal.type(CTRL_C)
    terminal.expect("srun: ")
    assert alive(task)
    terminal.type(CTRL_C)
    assert terminal.status() != 0
    until_equal(cluster.queue, [])
    assert not alive(task)


@pytest.mark.parametrize("command", ["srun", "salloc"])
def test_ctrl_c_withdraws_a_queued_request(cluster, command):
    terminal = Terminal(cluster, command, "--begin=now+1hour", "true")
    terminal.expect("queued and waiting")
    terminal.type(CTRL_C)
    assert terminal.status() != 0
    assert cluster.finish("1").startswith("CANCELLED")


@pytest.mark.parametrize("command", [["srun", "--pty"], ["srun"], ["salloc", "srun"]], ids=" ".join)
def test_a_closed_terminal_frees_the_allocation(cluster, command):
    terminal = Terminal(cluster, *command, "sh", "-c", "echo $$ >pid; exec sleep 600")
    task = cluster.await_pid("pid")
    terminal.hang_up()
    terminal.status()
    until_equal(cluster.queue, [])
    assert not alive(task)
