"""muster up, down and status: one host, no configuration."""

import json
import os
import socket
from dataclasses import replace

import pytest
from harness import GATE, SLURM_COMMANDS, alive, until


@pytest.fixture
def up():
    started = []

    def start(shell):
        started.append(shell)
        shell.run("muster", "up")
        return shell

    yield start
    for shell in started:
        shell.attempt("muster", "down", "--cancel")


def test_jobs_run_as_soon_as_up_returns(up, shell):
    up(shell)
    assert shell.run("sinfo", "-h", "-o", "%t %D %c") == f"idle 1 {len(os.sched_getaffinity(0))}"
    assert shell.run("srun", "echo", "step") == "step"
    assert shell.batch("echo batch") == "batch"


def test_status_says_whether_the_cluster_is_up(up, shell):
    assert shell.attempt("muster", "status").returncode == 1
    up(shell)
    assert shell.run("muster", "status")
    assert json.loads(shell.run("muster", "status", "--json"))
    shell.run("muster", "down")
    assert shell.attempt("muster", "status").returncode == 1


def test_down_ends_the_daemon(up, shell):
    daemon = int(up(shell).read("home/controller.lock"))
    shell.run("muster", "down")
    assert not alive(daemon)


def test_a_second_up_starts_nothing(up, shell):
    daemon = up(shell).read("home/controller.lock")
    shell.attempt("muster", "up")
    assert shell.read("home/controller.lock") == daemon
    assert shell.batch("echo still") == "still"


def test_another_machine_that_shares_the_folder_is_told_where_the_cluster_is(up, shell):
    up(shell)
    # As that machine sees the folder: it has a name that is not its own, a lock that is held, and a dead socket.
    assert shell.read("home/machine") == socket.gethostname().partition(".")[0]
    (shell.home / "machine").write_text("login7\n")
    (shell.home / "muster.sock").rename(shell.home / "live.sock")
    with socket.socket(socket.AF_UNIX) as dead:
        dead.bind(str(shell.home / "muster.sock"))
    for command in "up", "down":
        assert "is up on login7" in shell.refused("muster", command)
    assert "started on login7" in shell.refused("muster", "status")
    assert (shell.home / "muster.sock").exists()
    (shell.home / "live.sock").rename(shell.home / "muster.sock")
    shell.run("muster", "down")
    assert up(shell).batch("echo here") == "here"


def test_down_leaves_jobs_running_unless_told_to_cancel(up, shell):
    job = up(shell).submit(f"echo $$ >pid; {GATE}")
    pid = shell.await_pid("pid")
    assert "1 job still running" in shell.run("muster", "down")
    assert alive(pid)
    assert up(shell).queue(fields="%T") == ["RUNNING"]

    shell.run("muster", "down", "--cancel")
    until(lambda: not alive(pid), "the job's process to end")
    assert up(shell).finish(job).startswith("CANCELLED")


def test_queue_and_history_outlast_down(up, shell):
    ended = up(shell).submit("exit 3")
    shell.finish(ended)
    held = shell.submit("echo later", "--hold")
    shell.run("muster", "down")

    up(shell)
    assert shell.record(ended) == "FAILED|3:0"
    shell.run("scontrol", "release", held)
    assert shell.finish(held) == "COMPLETED|0:0"
    assert int(shell.submit("true")) > int(held)


@pytest.mark.parametrize(
    "name", ["two words", "it's $HOME", "/".join(["long" * 20] * 3)], ids=["space", "quote", "long"]
)
def test_any_folder_can_be_the_home(up, shell, name):
    shell = up(replace(shell, home=shell.folder / name))
    assert (shell.home / "state/muster.db").exists()
    assert shell.batch("srun echo works") == "works"


def test_a_relative_home_works_from_jobs_elsewhere(up, shell):
    shell = up(replace(shell, home="relative"))
    assert (shell.folder / "relative/state/muster.db").exists()
    assert shell.run("srun", "--chdir=/", "pwd") == "/"


def test_two_homes_are_two_clusters(up, shell):
    first, second = up(shell), up(replace(shell, home=shell.folder / "other"))
    job = first.submit("true", "--hold")
    assert (first.queue(), second.queue()) == ([job], [])


@pytest.mark.parametrize("command", SLURM_COMMANDS)
def test_without_a_cluster_commands_say_how_to_start_one(shell, command):
    arguments = {"sbatch": ["--wrap=true"], "srun": ["true"], "salloc": ["true"], "scancel": ["1"]}
    arguments |= {"scontrol": ["show", "job"], "sstat": ["-j", "1"], "sacctmgr": ["show", "qos"], "sattach": ["1.0"]}
    assert "muster up" in shell.refused(command, *arguments.get(command, []))


@pytest.mark.root
def test_roots_cluster_serves_every_user(up, shell):
    shell.run("sh", "-c", "umask 077; muster up")
    up(shell)
    for user in ("alice", "bob"):
        assert shell.as_user(user).batch("id -un") == user


@pytest.mark.root
def test_only_an_admin_takes_roots_cluster_down(up, shell):
    up(shell).as_user("bob").refused("muster", "down", "--cancel")
    shell.run("muster", "status")


@pytest.mark.root
def test_an_ordinary_user_needs_no_setting_at_all(up, shell):
    alice = up(replace(shell, home=None, user="alice"))
    assert alice.batch("srun id -un") == "alice"
    alice.run("muster", "down")


@pytest.mark.root
def test_a_personal_cluster_refuses_other_users_even_if_its_folder_is_open(up, shell):
    alice, bob = up(shell.as_user("alice")), shell.as_user("bob")
    alice.run("chmod", "a+rwx", shell.home, shell.home / "muster.sock")
    bob.refused("sbatch", "--hold", "--wrap", "true")
    bob.refused("squeue")
    assert alice.queue() == []
    assert alice.batch("id -un") == "alice"
