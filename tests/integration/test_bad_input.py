"""Oversized and awkward input to the commands."""

import re

import pytest
from harness import SLURM_COMMANDS

# Too little memory to hold any of the oversized inputs, so they must be refused before they are expanded or read.
FRUGAL = ("prlimit", f"--as={200 * 2**20}")
CONTROL_CHARACTERS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f]")

OVERSIZED = {
    "array": "sbatch --array=1-999999999 --wrap true",
    "array beyond 64 bits": "sbatch --array=1-99999999999999999999999 --wrap true",
    "nodelist": "sbatch -w 'n[1-999999999]' --wrap true",
    "exclude": "srun -x 'n[1-999999999]' true",
    "hostlist product": "scontrol show hostnames 'a[1-9999]b[1-9999]c[1-9999]'",
    "hostlist in a report": "sinfo -n 'n[1-999999999]'",
    "tasks": "srun -n 999999999 true",
    "nodes": "sbatch -N 999999999 --wrap true",
    "memory beyond 64 bits": "sbatch --mem=99999999999999999T --wrap true",
    "script": "echo '#!/bin/sh' >big; truncate -s 1G big; sbatch big",
    "endless script": "{ echo '#!/bin/sh'; yes; } | sbatch",
    "name": "sbatch -J $(printf %0100000d 0) --wrap true",
}


@pytest.mark.parametrize("command", OVERSIZED.values(), ids=OVERSIZED)
def test_oversized_input_is_refused_and_changes_nothing(cluster, command):
    message = cluster.refused(*FRUGAL, "bash", "-c", command)
    assert "error" in message and "alloc" not in message.replace("allocate resources", "")
    assert len(message) < 2000
    assert cluster.submit("true") == "1", "a job id was spent"


def test_large_real_input_is_taken(cluster):
    (cluster.folder / "big.sh").write_text("#!/bin/sh\n" + "# padding\n" * 100_000 + "echo ${#BIG} >length\n")
    cluster.run("sbatch", "--wait", "big.sh", env={"BIG": "x" * 100_000})
    assert cluster.read("length") == "100000"
    array = cluster.submit("true", "--hold", "--array=1-100000")
    assert cluster.queue() == [f"{array}_[1-100000]"]


def test_the_note_on_line_ends_names_the_script(cluster):
    (cluster.folder / "dos.sh").write_bytes(b"#!/bin/sh\r\ntrue\r\n")
    for operand, name in ("dos.sh", "'dos.sh'"), ("<dos.sh", "the script"):
        said = cluster.attempt("sh", "-c", f"sbatch --test-only {operand}").stderr
        assert f"note: running a copy of {name} without Windows line ends" in said


def test_control_characters_never_reach_a_terminal(cluster):
    text = "a\x1b[2J\x07\u009b\rb\nc"
    job = cluster.submit("true", "--hold", f"--job-name={text}", f"--comment={text}")
    cluster.run("scontrol", "update", "NodeName=n2", "State=DRAIN", f"Reason={text}")
    for command in (
        ["squeue", "-h", "-o", "%j %k"],
        ["sacct", "-j", job, "-X", "-n", "-P", "-o", "jobname,comment"],
        ["scontrol", "-o", "show", "job", job],
        ["scontrol", "-o", "show", "node", "n2"],
        ["sinfo", "-h", "-R", "-o", "%E"],
    ):
        output = cluster.run(*command)
        assert "[2J" in output and "\n" not in output and not CONTROL_CHARACTERS.search(output), command


@pytest.mark.parametrize("flag", ["--partition=", "--time=", "--constraint=", "--gres=", "--dependency=", "--"])
def test_errors_escape_the_text_that_they_quote(cluster, flag):
    assert not CONTROL_CHARACTERS.search(cluster.refused("sbatch", f"{flag}\x1b[2J", "--wrap", "true"))


def test_names_are_never_run_or_queried(cluster):
    name = "'; DROP TABLE jobs; -- $(touch ran) `touch ran`"
    assert cluster.batch('printf %s "$SLURM_JOB_NAME"', f"--job-name={name}") == name
    assert cluster.run("sacct", "-X", "-n", "-P", "-o", "jobname", f"--name={name}") == name
    assert not (cluster.folder / "ran").exists()


@pytest.mark.parametrize("command", [*SLURM_COMMANDS, "muster", "musterd"])
def test_an_unknown_option_is_named(shell, command):
    assert "no-such-option" in shell.refused(command, "--no-such-option")
