#!/usr/bin/env python3
"""Trains a small network with DDP, and comes to the same weights however often its number of workers changes."""

import argparse
import os
import signal
import threading
import time
from pathlib import Path

import torch  # type: ignore[import]
import torch.distributed as dist  # type: ignore[import]
from torch.nn.parallel import DistributedDataParallel  # type: ignore[import]

GLOBAL_BATCH = 96
FEATURES = 8


def batch_of(step: int) -> tuple[torch.Tensor, torch.Tensor]:
    """The whole batch. It depends on the step alone, so a restart needs no state of a data loader."""
    inputs = torch.randn(GLOBAL_BATCH, FEATURES, generator=torch.Generator().manual_seed(step))
    return inputs, inputs.sin().sum(dim=1, keepdim=True)


def save(path: Path, step: int, model: torch.nn.Module, optimizer: torch.optim.Optimizer) -> None:
    """A crash at any moment leaves either the old checkpoint or the new one."""
    draft = path.with_suffix(".draft")
    with draft.open("wb") as file:
        torch.save({"step": step, "model": model.state_dict(), "optimizer": optimizer.state_dict()}, file)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def restore(path: Path, model: torch.nn.Module, optimizer: torch.optim.Optimizer) -> int:
    if not path.exists():
        return 0
    state = torch.load(path, map_location="cpu")
    model.load_state_dict(state["model"])
    optimizer.load_state_dict(state["optimizer"])
    return int(state["step"])


def train(options: argparse.Namespace, device: torch.device) -> bool:
    """Returns whether it has come to the last step."""
    rank, workers = dist.get_rank(), dist.get_world_size()
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(FEATURES, 32), torch.nn.Tanh(), torch.nn.Linear(32, 1)).to(device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    done = restore(options.checkpoint, model, optimizer)
    parallel = DistributedDataParallel(model)
    told_to_stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: told_to_stop.set())
    if rank == 0:
        print(f"{workers} workers go on from step {done}", flush=True)

    for step in range(done + 1, options.steps + 1):
        inputs, targets = (part[rank::workers].to(device) for part in batch_of(step))
        # DDP takes the mean over workers. This makes it the mean over samples, even if the parts are unequal.
        loss = (parallel(inputs) - targets).square().sum() * workers / GLOBAL_BATCH
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        time.sleep(options.pause)

        # The signal reaches each worker at another moment, and they must all stop after the same step.
        news = torch.tensor([told_to_stop.is_set(), loss.item() / workers], device=device)
        dist.all_reduce(news)
        stopping = bool(news[0] > 0)
        if rank == 0 and (stopping or step % options.save_every == 0 or step == options.steps):
            save(options.checkpoint, step, model, optimizer)
            print(f"step {step} saved, with a loss of {news[1]:.4f}", flush=True)
        if stopping:
            return bool(step == options.steps)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=3000)
    parser.add_argument("--save-every", type=int, default=200, metavar="STEPS")
    parser.add_argument("--pause", type=float, default=0, metavar="SECONDS", help="added to each step, to watch it")
    parser.add_argument("--checkpoint", type=Path, default=Path("checkpoint.pt"))
    options = parser.parse_args()

    torch.set_default_dtype(torch.float64)
    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    finished = train(options, device)
    dist.barrier()  # Rank 0 may still be saving.
    dist.destroy_process_group()
    return 0 if finished else 128 + signal.SIGTERM


if __name__ == "__main__":
    # Gloo's threads outlive the group, and abort if they free a tensor while Python shuts down.
    os._exit(main())
