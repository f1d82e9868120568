"""Stands in for a DDP training. Its workers meet where PyTorch's would, and on TERM the first one saves the step.

    trainer.py SAMPLES RESULTS

It ends once RESULTS has a file named `finish`.
"""

import os
import signal
import socket
import sys
import time
from collections import Counter
from pathlib import Path

MEETING = os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])
STEP_SECONDS = 0.1


def lead(introduction: str, results: Path) -> None:
    signals = []
    signal.signal(signal.SIGTERM, lambda number, _: signals.append(number))
    with socket.create_server(("", MEETING[1])) as server:
        others = [server.accept()[0].makefile("rw") for _ in range(int(os.environ["WORLD_SIZE"]) - 1)]
    for worker, count in sorted(Counter([introduction, *(other.readline() for other in others)]).items()):
        print(f"{count} workers {worker}", end="")

    checkpoint = results / "checkpoint"
    step = int(checkpoint.read_text()) if checkpoint.exists() else 0
    print(f"{len(others) + 1} workers go on from step {step}", flush=True)
    while True:
        step += 1
        for other in others:
            print(step, file=other, flush=True)
        assert all(int(other.readline()) == step for other in others)
        if signals or (results / "finish").exists():
            break
        time.sleep(STEP_SECONDS)
    checkpoint.write_text(f"{step}\n")
    print(f"saved step {step}", flush=True)


def follow(introduction: str) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # The leader chooses the last step.
    while True:
        try:
            leader = socket.create_connection(MEETING)
            break
        except ConnectionRefusedError:
            time.sleep(STEP_SECONDS)
    leader.sendall(introduction.encode())
    for step in leader.makefile("rb"):
        leader.sendall(step)


def main(samples: Path, results: Path) -> None:
    count = len(samples.read_text().splitlines())
    introduction = f"on {socket.gethostname()} have {count} samples\n"
    if os.environ["RANK"] == "0":
        lead(introduction, results)
    else:
        follow(introduction)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
