"""Real PyTorch across machines. `scripts/test training` installs it and names this file."""

import os
import re
import shutil
from pathlib import Path

import pytest
from harness import until

pytestmark = pytest.mark.root

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/elastic"
TOOLS = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "muster-clients/bin"
SETTINGS = 'host_lost_wait = "1s"\nkill_wait = "1s"\nconfine = false\n[[hosts]]\nnames = "n[1-2]"\ncpus = 8\n'
SETTINGS += 'memory = "16G"\ngpus = 4'
NETWORK = {"GLOO_SOCKET_IFNAME": "eth0"}  # The machines' names do not resolve.
SLOW = 300  # Eight copies of PyTorch load on two cores.
LARGEST_DIFFERENCE = """import torch
a, b = (torch.load(name) for name in ("checkpoint.pt", "plain.pt"))
assert a["step"] == b["step"] == 600
print(max((a["model"][key] - b["model"][key]).abs().max().item() for key in a["model"]))"""


@pytest.fixture
def hosts(lab):
    lab.init(SETTINGS)
    shutil.copytree(EXAMPLE, lab.folder, dirs_exist_ok=True)
    return {name: lab.join(name) for name in ("n1", "n2")}


def test_the_example_shrinks_grows_loses_a_host_and_ends_with_the_same_weights(lab, hosts):
    head = lab.head
    python = lab.folder / "python"
    python.write_text(f'#!/bin/sh\nexec {TOOLS}/python "$@" --pause="$(cat pause)"\n')
    python.chmod(0o755)
    (lab.folder / "pause").write_text("0.5")
    flags = "--parsable", "--output=out", "--elastic-interval=0"
    job = head.run("sbatch", *flags, "train.sbatch", "--steps=600", "--save-every=2", env=NETWORK | {"PYTHON": python})

    def runs():
        text = head.read("out") if (lab.folder / "out").exists() else ""
        return [(int(size), int(step)) for size, step in re.findall(r"(\d) workers go on from step (\d+)\nstep", text)]

    def await_sizes(*sizes):
        until(lambda: tuple(size for size, _ in runs()) == sizes, f"the sizes {sizes}", SLOW)

    await_sizes(8)
    other = head.submit("until [ -e go ]; do sleep 0.05; done", "--gpus=6")
    await_sizes(8, 2)
    assert head.record(other, "state") == "RUNNING"
    head.open_gate()
    await_sizes(8, 2, 8)
    (lab.folder / "pause").write_text("0")
    hosts["n2"].machine.power_off()
    assert head.finish(job, SLOW) == "COMPLETED|0:0", head.read("out")

    sizes, steps = zip(*runs())
    assert sizes == (8, 2, 8, 4) and steps[0] < steps[1] < steps[2] < steps[3] < 600
    plain = head.submit(f"srun --torch {TOOLS}/python train.py --steps=600 --checkpoint=plain.pt", "-G1", env=NETWORK)
    assert head.finish(plain, SLOW) == "COMPLETED|0:0", head.output(plain)
    assert float(head.run(TOOLS / "python", "-c", LARGEST_DIFFERENCE)) < 1e-10


def test_torchrun_needs_no_flags_even_on_unequal_hosts(lab, hosts):
    (lab.folder / "ranks.py").write_text(
        "import os, torch, torch.distributed as d\n"
        "d.init_process_group('gloo')\n"
        "total = torch.tensor(d.get_rank() + 1)\n"
        "d.all_reduce(total)\n"
        "os.write(1, f\"rank {d.get_rank()} {os.environ['SLURMD_NODENAME']} {total.item()}\\n\".encode())\n"
        "d.destroy_process_group()\n"
        "os._exit(0)\n"  # As examples/elastic/train.py does.
    )
    job = lab.head.submit(f"srun {TOOLS}/torchrun ranks.py", "--gpus=5", env=NETWORK)
    assert lab.head.finish(job, SLOW) == "COMPLETED|0:0", lab.head.output(job)
    ranks = sorted(line for line in lab.head.output(job).splitlines() if line.startswith("rank "))
    assert ranks == [f"rank {rank} n{1 + rank // 4} 15" for rank in range(5)]
