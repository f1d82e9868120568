"""tests/with-cluster itself, on which the other suites stand."""

import os
import signal
from contextlib import suppress
from pathlib import Path

import pytest
from harness import GATE, PATIENCE, until

WITH_CLUSTER = Path(__file__).resolve().parent.parent / "with-cluster"
MAKE_A_MESS = f"""
echo "$CONTAINED_DIR" >scratch
sbatch -w n1 --wrap 'setsid sleep 600 & {GATE}'
until [ -e up ]; do sleep 0.05; done
daemon kill n1; daemon kill controller
touch messy
"""


def leftovers(shell):
    scratch = Path(shell.read("scratch"))
    found = [scratch] if scratch.exists() else []
    found += Path("/sys/fs/cgroup").glob(f"**/{scratch.name}")
    for environment in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            found += [environment] if os.fsencode(scratch) in environment.read_bytes() else []
    return found


def test_the_command_keeps_its_folder_input_and_status(shell):
    (shell.folder / "input").write_text("typed")
    with open(shell.folder / "input") as typed:
        result = shell.attempt(WITH_CLUSTER, "sh", "-c", "pwd; cat; exit 3", stdin=typed)
    assert (result.returncode, result.stdout) == (3, f"{shell.folder}\ntyped")


def test_the_shape_can_be_chosen(shell):
    shape = shell.run(WITH_CLUSTER, "--nodes", "3", "--cpus", "2", "sinfo", "-hN", "-p", "general", "-o", "%N %c %m %G")
    assert shape.splitlines() == ["n1 2 4000 gpu:a6000:4", "n2 2 4000 gpu:a100:4", "n3 2 4000 gpu:a6000:4"]


@pytest.mark.root
def test_other_users_can_reach_it(shell):
    as_alice = ("setpriv", "--reuid=alice", "--regid=alice", "--init-groups")
    assert shell.run(WITH_CLUSTER, *as_alice, "srun", "id", "-un") == "alice"


def test_nothing_is_left_behind(shell):
    shell.run(WITH_CLUSTER, "sh", "-ec", MAKE_A_MESS)
    assert leftovers(shell) == []


def test_nothing_is_left_behind_when_interrupted(shell):
    process = shell.start(WITH_CLUSTER, "sh", "-ec", MAKE_A_MESS + "sleep 600")
    until((shell.folder / "messy").exists, "the command to get going")
    assert leftovers(shell)
    process.terminate()
    process.communicate(timeout=PATIENCE)
    assert process.returncode == 128 + signal.SIGTERM
    assert leftovers(shell) == []
