"""What the benchmarks between machines share: a controller, a login host, a compute host and a report."""

import os
import subprocess
import sys
import time
from pathlib import Path

from machines import Machine, Network

ROOT = Path(__file__).resolve().parents[2]


class Bench:
    def __init__(self, folder: Path, configuration: str = "") -> None:
        self.folder, self.network, self.missed = folder, Network(folder), False
        os.environ["MUSTER_HOME"] = str(self.network.home)
        self.head = self.network.add("head")
        if configuration:
            (self.head.disk / "muster.toml").write_text(configuration)
        self.run(self.head, "muster init --no-jobs")
        self.n1, self.login = self.add("n1"), self.add("login", "--role=login")

    def start(self, machine: Machine, script: str, user: str | None = None) -> "subprocess.Popen[bytes]":
        command = [*machine.inside.enter(self.folder, user), "sh", "-c", script]
        return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)

    def run(self, machine: Machine, script: str, user: str | None = None) -> str:
        with self.start(machine, script, user) as process:
            output = process.communicate()[0].decode().strip()
        if process.returncode != 0:
            sys.exit(f"`{script}` failed on {machine.name}")
        return output

    def seconds(self, machine: Machine, script: str, user: str | None = None) -> float:
        start = time.perf_counter()
        self.run(machine, script, user)
        return time.perf_counter() - start

    def add(self, name: str, flags: str = "") -> Machine:
        machine = self.network.add(name)
        self.run(machine, self.run(self.head, f"muster invite {flags} 2>/dev/null"))
        return machine

    def report(self, label: str, figure: str, target: str = "", met: bool = True) -> None:
        self.missed |= not met
        print(f"{label:34}{figure:46}{target}{'' if met else '   MISSED'}", flush=True)


def resident_mib(pid: int, key: str = "VmRSS") -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(key)) / 1024


def contain(script: Path, arguments: list[str], targets: list[str]) -> Path:
    """Builds the targets, and runs the script again under tests/support/contain. There, it gives a folder for all."""
    if "CONTAINED_DIR" not in os.environ:
        subprocess.run([ROOT / "scripts/build", *targets], stdout=sys.stderr, check=True)
        with_programs = 'source "$0/tests/support/programs.sh"; use_programs "$0"; exec "$@"'
        container = str(ROOT / "tests/support/contain")
        os.execv(container, [container, "bash", "-c", with_programs, str(ROOT), str(script), *arguments])
    folder = Path(os.environ["CONTAINED_DIR"]) / "shared"
    folder.mkdir()
    folder.chmod(0o1777)
    return folder
