"""A real controller, and the scale-rig process that is its hosts and users."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

ROOT = Path(__file__).resolve().parents[2]
RIG = ROOT / "build/tests/scale-rig"
FIRST_ID = 70_001  # Of users, and of their groups.
USERS_PER_LAB = 20
PATIENCE_SECONDS = 900

CONFIGURATION = """\
[cluster]
name = "rig"
ended_job_wait = "10s"

[[hosts]]
names = "n[1-{hosts}]"
local = false
cpus = 64
memory = "512G"

[[partitions]]
name = "general"
max_time = "2d"
default_time = "4h"
"""
ACCOUNT = '\n[[accounts]]\nname = "lab{lab}"\ngroups = ["lab{lab}"]\nshares = {shares}\n'
HUGE_PAGES = {"MIMALLOC_LARGE_OS_PAGES": "1"}  # As docs/scale.md asks of a large site.


@dataclass(frozen=True)
class Size:
    hosts: int
    history: int = 0

    @property
    def gpus(self) -> int:
        return self.hosts * 8

    @property
    def jobs(self) -> int:
        return self.hosts * 100

    @property
    def users(self) -> int:
        return max(self.hosts // 10, 2)


@dataclass(frozen=True)
class Counts:
    starts: int
    busy_gpus: int
    welcomes: int
    fewest_welcomes: int
    submitted: int
    unanswered: int
    last_job: int


def until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            sys.exit(f"scale: nothing came of {PATIENCE_SECONDS} s of waiting")
        time.sleep(0.05)


def labs_of(users: int) -> range:
    return range((users - 1) // USERS_PER_LAB + 1)


def add_users(count: int) -> None:
    if os.environ.get("PRIVATE_MOUNTS") != "1":
        sys.exit("scale: its users need the right to make a mount namespace")
    users = [f"user{n}:*:{FIRST_ID + n}:{FIRST_ID + n // USERS_PER_LAB}::/:/bin/sh" for n in range(count)]
    groups = [f"lab{lab}:x:{FIRST_ID + lab}:" for lab in labs_of(count)]
    for file, lines in ("/etc/passwd", users), ("/etc/group", groups):
        subprocess.run(["bash", "-ec", 'source "$0"; extend "$@"', ROOT / "tests/support/users.sh", file, *lines],
                       check=True)


class Testbed:
    def __init__(self, size: Size, keep: Path | None, tls: bool, postgres: bool, profiler: str | None) -> None:
        self.size, self.kept, self.tls, self.profiler = size, keep is not None, tls, profiler
        folder = keep.resolve() if keep else Path(os.environ["CONTAINED_DIR"])
        self.home = folder / f"{size.hosts}-{size.history}{'-tls' * tls}{'-postgres' * postgres}"
        self.database = self.home / "postgres" if postgres else None
        self.earlier_peak_mib = 0.0

    def __enter__(self) -> Self:
        self.home_before = os.environ.get("MUSTER_HOME", "")
        os.environ["MUSTER_HOME"] = str(self.home)
        shape = [str(number) for number in (self.size.hosts, FIRST_ID, self.size.users)]
        if not (self.home / "state").exists():
            self.say("preparing")
            self.configure()
            subprocess.run([RIG, "prepare", *shape, str(self.size.history)], check=True)
        if self.database:
            self.move_to_postgresql()
        with open(self.home / "rig.log", "w") as log:
            self.rig = subprocess.Popen(
                [RIG, "run", *shape], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, text=True,
                env=os.environ | HUGE_PAGES,
            )
        self.start_controller()
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.rig, self.controller:
            process.kill()
            process.wait()
        if self.database:
            self.tell_database("stop")
        os.environ["MUSTER_HOME"] = self.home_before
        if not self.kept:
            shutil.rmtree(self.home)

    def configure(self) -> None:
        self.home.mkdir(mode=0o755, parents=True, exist_ok=True)
        accounts = [ACCOUNT.format(lab=lab, shares=1 + lab % 3) for lab in labs_of(self.size.users)]
        (self.home / "muster.toml").write_text(CONFIGURATION.format(hosts=self.size.hosts) + "".join(accounts))
        if self.tls:
            init = ["muster", "init", "--address=127.0.0.1", "--no-jobs", "--no-start"]
            subprocess.run(init, stdout=subprocess.DEVNULL, check=True)

    def tell_database(self, verb: str) -> str:
        return subprocess.check_output([ROOT / "tests/support/postgres", verb, str(self.database)], text=True).strip()

    def move_to_postgresql(self) -> None:
        target = self.tell_database("start")
        if (self.home / "state/muster.db").exists():
            self.say("moving")
            with open(self.home / "muster.toml", "a") as file:
                file.write(f'\n[store]\npostgresql = "{target}"\n')
            subprocess.run(["muster", "store", "migrate"], stdout=subprocess.DEVNULL, check=True)

    def say(self, doing: str) -> None:
        print(f"{time.strftime('%T')} {self.home.name}: {doing}", file=sys.stderr, flush=True)

    def give_up(self, what: str, log: str) -> None:
        sys.exit("\n".join([f"scale: {what}. Its log ends:", *(self.home / log).read_text().splitlines()[-10:]]))

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        self.say(name)
        if not self.profiler:
            yield
            return
        command = self.profiler.replace("PID", str(self.controller.pid)).replace("STAGE", name)
        with subprocess.Popen(shlex.split(command), stdout=sys.stderr) as profiler:
            try:
                yield
            finally:
                profiler.send_signal(signal.SIGINT)

    def start_controller(self) -> None:
        with open(self.home / "musterd.log", "w") as log:
            self.controller = subprocess.Popen(
                ["musterd", "--controller", "--ready-fd=1"], stdout=subprocess.PIPE, stderr=log, text=True,
                env=os.environ | HUGE_PAGES,
            )
        assert self.controller.stdout
        with self.stage("loading"):
            if self.controller.stdout.readline() != "ready\n":
                self.give_up("the controller did not start", "musterd.log")

    def kill_controller(self) -> None:
        self.earlier_peak_mib = self.peak_mib()
        self.controller.kill()
        self.controller.wait()

    def ask(self, line: str = "count") -> Counts:
        assert self.rig.stdin and self.rig.stdout
        if self.rig.poll() is None:
            print(line, file=self.rig.stdin, flush=True)
        if not (answer := self.rig.stdout.readline()):
            self.give_up("the rig has ended", "rig.log")
        return Counts(**{name: int(value) for name, value in (pair.split("=") for pair in answer.split())})

    def waiting_jobs(self) -> int:
        return int(json.loads(subprocess.check_output(["muster", "status", "--json"]))["jobs"]["waiting"])

    def top_up(self) -> float:
        """Gives the submissions a second. There is always one, so that the rig knows the last job's id."""
        lacking, began = max(self.size.jobs - self.waiting_jobs(), 1), time.monotonic()
        self.ask(f"submit {lacking}")
        until(lambda: self.ask().unanswered == 0)
        return lacking / (time.monotonic() - began)

    def fill(self) -> float | None:
        """Gives the submissions a second, unless the store was full already."""
        with self.stage("filling"):
            rate = self.top_up()
        return rate if self.ask().submitted > self.size.jobs / 2 else None

    def connect_hosts(self) -> None:
        with self.stage("connecting"):
            self.ask("connect")
            until(lambda: (counts := self.ask()).fewest_welcomes > 0 and counts.busy_gpus > self.size.gpus / 2)
            before = -self.size.hosts
            while (now := self.ask().starts) > before + self.size.hosts // 1000:
                before = now
                self.top_up()
                time.sleep(0.5)

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.controller.pid}/stat").read_text().split()
        return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")

    def peak_mib(self) -> float:
        lines = Path(f"/proc/{self.controller.pid}/status").read_text().splitlines()
        return max(self.earlier_peak_mib, *(int(line.split()[1]) / 1024 for line in lines if line.startswith("VmHWM")))

    def store_mib(self) -> float:
        files = self.database.glob("data/base/*/*") if self.database else self.home.glob("state/muster.db*")
        return sum(file.stat().st_size for file in files) / 2**20
