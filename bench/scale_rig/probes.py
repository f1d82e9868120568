"""Times the real commands, as an ordinary user."""

import itertools
import multiprocessing
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import IO, Self

from testbed import FIRST_ID, Testbed

SECONDS_FOR_A_ROUND = 0.04
SBATCH = ["sbatch", "--parsable", "--gpus=4", "--cpus-per-task=24", "--mem=96G", "--time=12:00:00", "--wrap=true"]

Timings = dict[str, list[float]]


def run_as_user(*command: str) -> str:
    """Not as the user whose commands are timed."""
    return subprocess.check_output(command, user=FIRST_ID + 1, group=FIRST_ID, extra_groups=[], cwd="/", text=True)


@dataclass
class Cluster:
    home: Path
    last_job: int
    latest: str = ""
    looked_up: str = "1"

    def time(self, command: str) -> float:
        if command == "sacct -j":
            self.looked_up = str(random.randint(1, self.last_job))
        job = self.latest if command == "squeue -j" else self.looked_up
        words = SBATCH if command == "sbatch" else [command.split()[0], "-j", job, "--noheader"]
        environment = os.environ | {"MUSTER_HOME": str(self.home)}
        began = time.perf_counter()
        run = subprocess.run(words, capture_output=True, text=True, env=environment)
        milliseconds = (time.perf_counter() - began) * 1000
        has_retired = command == "squeue -j" and "Invalid job id" in run.stderr
        if (run.returncode != 0 and not has_retired) or (words[0] == "sacct" and job not in run.stdout):
            raise RuntimeError(f"`{' '.join(words)}` failed: {run.stderr}")
        if command == "sbatch":
            self.latest = run.stdout.strip()
        return milliseconds


def longest_flush_ms(file: IO[bytes], done: threading.Event) -> float:
    """Commands wait for commits, so this tells a stall of the disk from one of the controller."""
    longest = 0.0
    while not done.wait(SECONDS_FOR_A_ROUND):
        began = time.perf_counter()
        os.pwrite(file.fileno(), b"x", 0)
        os.fdatasync(file.fileno())
        longest = max(longest, time.perf_counter() - began)
    return longest * 1000


class Probes:
    """Starts the commands in turn, on time even if earlier ones still wait, so that a stall counts for its length.

    `squeue -j` asks about the latest job of `sbatch`, and `sacct -j` about any job of the history, or else any from
    before the probes. `sacct -j again` asks about that one once more, when its pages are cached.
    """

    def __init__(self, commands: list[str], beds: list[Testbed]) -> None:
        self.commands = commands
        self.clusters = [Cluster(bed.home, bed.size.history or bed.ask().last_job) for bed in beds]
        self.timings: list[Timings] = []  # For each bed.

    def __enter__(self) -> Self:
        self.pipe, theirs = multiprocessing.Pipe()
        self.process = multiprocessing.get_context("fork").Process(target=self.probe, args=[theirs])
        self.process.start()
        theirs.close()
        self.receive()
        self.cleanups = ExitStack()
        file = self.cleanups.enter_context(tempfile.TemporaryFile(dir=self.clusters[0].home))
        pool, done = self.cleanups.enter_context(ThreadPoolExecutor()), threading.Event()
        self.longest_flush_ms = pool.submit(longest_flush_ms, file, done)
        self.cleanups.callback(done.set)
        return self

    def __exit__(self, *_: object) -> None:
        self.cleanups.close()
        self.pipe.send(None)
        self.timings = self.receive()
        self.process.join()

    def receive(self) -> list[Timings]:
        try:
            timings: list[Timings] = self.pipe.recv()
        except EOFError:
            sys.exit("scale: a command failed")
        return timings

    def probe(self, pipe: Connection) -> None:
        os.chdir("/")
        os.setgroups([])
        os.setgid(FIRST_ID)
        os.setuid(FIRST_ID)
        for cluster in self.clusters:
            cluster.time("sbatch")
        runs: list[dict[str, list[Future[float]]]] = [{command: [] for command in self.commands} for _ in self.clusters]
        turns = list(itertools.product(self.commands, zip(self.clusters, runs)))
        with ThreadPoolExecutor(max_workers=200) as pool:
            pipe.send([])
            for count, (command, (cluster, its_runs)) in enumerate(itertools.cycle(turns)):
                if pipe.poll(SECONDS_FOR_A_ROUND / len(self.commands)) and count >= len(turns):
                    break
                its_runs[command].append(pool.submit(cluster.time, command))
        pipe.send([{command: [run.result() for run in each[command]] for command in each} for each in runs])
