"""srun and salloc as a person uses them, at a terminal."""

import pytest
from harness import alive, until, until_equal
from terminal import CTRL_C, Terminal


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
