"""A site with a tree of modulefiles and one user, whose shells are real."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
TREES = ROOT / "tests/conformance/modules/trees"

# How to start each shell with no start-up files, and the set-up file that it reads.
SHELLS = {
    "bash": (["bash", "--noprofile", "--norc"], "bash"),
    "dash": (["dash"], "sh"),
    "ksh": (["ksh"], "sh"),
    "zsh": (["zsh", "-f"], "zsh"),
    "tcsh": (["tcsh", "-f"], "csh"),
    "fish": (["fish", "--no-config"], "fish"),
}


@dataclass(frozen=True)
class Outcome:
    status: int
    out: str
    err: str


class Site:
    """`tree` starts empty and is all of MODULEPATH. Each run is a new shell, with the same home."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.prefix = BUILD
        self.home = folder / "home"
        self.tree = folder / "tree"
        self.home.mkdir()
        self.tree.mkdir()
        self.environment = {
            "HOME": str(self.home),
            "LC_ALL": "C.UTF-8",
            "MODULEPATH": str(self.tree),
            "PATH": "/usr/bin:/bin",
            "TERM": "dumb",
            "USER": "tester",
        }

    def use(self, *trees: str | Path) -> None:
        """Replaces MODULEPATH. Relative names are those of the conformance suite, such as "saga"."""
        self.environment["MODULEPATH"] = ":".join(str(TREES / tree) for tree in trees)

    def write(self, name: str, content: str | bytes = "") -> Path:
        path = self.tree / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(os.fsencode(content))
        return path

    def set_up(self, shell: str) -> str:
        """The line that gives that shell `module`."""
        verb = "source" if shell in ("tcsh", "fish") else "."
        return f"{verb} '{self.prefix}/share/muster/init/{SHELLS[shell][1]}'"

    def run_bare(self, script: str, shell: str = "bash", **variables: str) -> Outcome:
        """Runs a script in a shell that has read no set-up file."""
        path = self.folder / "script"
        path.write_bytes(os.fsencode(script + "\n"))
        done = subprocess.run(
            [*SHELLS[shell][0], path],
            cwd=self.home,
            env=self.environment | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=120,
        )
        return Outcome(done.returncode, os.fsdecode(done.stdout), os.fsdecode(done.stderr))

    def run(self, script: str, shell: str = "bash", **variables: str) -> Outcome:
        return self.run_bare(f"{self.set_up(shell)}\n{script}", shell, **variables)

    def says(self, command: str, **variables: str) -> str:
        """The messages of a command that must succeed."""
        outcome = self.run(command, "bash", **variables)
        assert outcome.status == 0, outcome.err
        return outcome.err
