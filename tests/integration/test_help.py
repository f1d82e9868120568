"""Every command explains itself, with no cluster to ask."""

import pytest

A_WORD_OF_ITS_HELP = {
    "sbatch": "--array",
    "srun": "--pty",
    "salloc": "--no-shell",
    "squeue": "--format",
    "sinfo": "--partition",
    "scancel": "--signal",
    "scontrol": "requeue",
    "sacct": "--starttime",
    "sstat": "--allsteps",
    "sacctmgr": "WithAssoc",
    "sshare": "--Users",
    "sprio": "--weights",
    "sattach": "--layout",
    "musterd": "--agent",
    "muster": "status",
    "muster up": "MUSTER_HOME",
    "muster down": "--cancel",
    "muster status": "--json",
    "muster config": "check",
    "muster reload": "muster.toml",
    "muster init": "--address",
    "muster invite": "--expires",
    "muster join": "TOKEN",
    "muster hosts": "remove",
    "muster pilots": "--idle-time",
    "muster quota": "--until",
    "muster access": "approve",
    "muster usage": "--csv",
    "muster top": "--interval",
    "muster gpus": "drain",
    "muster report": "JOB",
    "muster doctor": "--cluster",
    "muster import": "--from-env",
    "muster backup": "FILE",
    "muster restore": "FILE",
    "muster store": "migrate",
    "muster audit": "--since",
    "muster notices": "--webhook",
    "muster web": "--listen",
    "muster token": "--expires",
    "muster wait": "--timeout",
    "muster logs": "--follow",
    "muster dev": "--stop",
    "muster ssh": "--choose",
    "muster ssh-config": "--login",
    "muster keys": "remove",
    "muster forward": "--local-port",
    "muster sshd": "disable",
}


@pytest.mark.parametrize("command, word", A_WORD_OF_ITS_HELP.items(), ids=A_WORD_OF_ITS_HELP)
def test_help_describes_the_command_and_does_nothing_else(shell, command, word):
    text = shell.run(*command.split(), "--help")
    assert command in text and word in text
    assert max(map(len, text.splitlines())) <= 130
    assert list(shell.folder.iterdir()) == []


def test_help_lists_only_the_commands_own_options(shell):
    assert "--pty" not in shell.run("sbatch", "--help")
    assert "--array" not in shell.run("srun", "--help")
