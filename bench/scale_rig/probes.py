"""Times the real commands, as an ordinary user."""

import itertools
import multiprocessing
import os
import random
import subprocess
import sys
import time
from concurrent.futures import Future, ThreadPoolExecutor
from multiprocessing.connection import Connection
from typing import Self

from testbed import FIRST_ID

SECONDS_BETWEEN = 0.02
SBATCH = ["sbatch", "--parsable", "--gpus=4", "--cpus-per-task=24", "--mem=96G", "--time=12:00:00", "--wrap=true"]

Timings = dict[str, list[float]]


def run_as_user(*command: str) -> str:
    """Not as the user whose commands are timed."""
    return subprocess.check_output(command, user=FIRST_ID + 1, group=FIRST_ID, extra_groups=[], cwd="/", text=True)


class Probes:
    """Starts the commands in turn, on time even if earlier ones still wait, so that a stall counts for its length.

    `squeue -j` asks about the latest job of `sbatch`, and `sacct -j` about any job up to `last_job`.
    """

    def __init__(self, commands: list[str], last_job: int = 0) -> None:
        self.commands, self.last_job, self.latest = commands, last_job, ""
        self.timings: Timings = {}

    def __enter__(self) -> Self:
        self.pipe, theirs = multiprocessing.Pipe()
        self.process = multiprocessing.get_context("fork").Process(target=self.probe, args=[theirs])
        self.process.start()
        theirs.close()
        self.receive()
        return self

    def __exit__(self, *_: object) -> None:
        self.pipe.send(None)
        self.timings = self.receive()
        self.process.join()

    def receive(self) -> Timings:
        try:
            timings: Timings = self.pipe.recv()
        except EOFError:
            sys.exit("scale: a command failed")
        return timings

    def probe(self, pipe: Connection) -> None:
        os.chdir("/")
        os.setgroups([])
        os.setgid(FIRST_ID)
        os.setuid(FIRST_ID)
        self.time("sbatch")
        runs: dict[str, list[Future[float]]] = {command: [] for command in self.commands}
        with ThreadPoolExecutor(max_workers=200) as pool:
            for command in self.commands:
                runs[command].append(pool.submit(self.time, command))
            pipe.send({})
            for command in itertools.cycle(self.commands):
                if pipe.poll(SECONDS_BETWEEN):
                    break
                runs[command].append(pool.submit(self.time, command))
        pipe.send({command: [run.result() for run in each] for command, each in runs.items()})

    def time(self, command: str) -> float:
        job = self.latest if command == "squeue -j" else str(random.randint(1, max(self.last_job, 1)))
        words = SBATCH if command == "sbatch" else [*command.split(), job, "--noheader"]
        began = time.perf_counter()
        run = subprocess.run(words, capture_output=True, text=True)
        milliseconds = (time.perf_counter() - began) * 1000
        has_retired = command == "squeue -j" and "Invalid job id" in run.stderr
        if (run.returncode != 0 and not has_retired) or (command == "sacct -j" and job not in run.stdout):
            raise RuntimeError(f"`{' '.join(words)}` failed: {run.stderr}")
        if command == "sbatch":
            self.latest = run.stdout.strip()
        return milliseconds
