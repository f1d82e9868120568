"""bench/scale at a tiny size, where it has no targets: that the rig still works, and nothing of how fast."""

import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
TINY = ["--built", "--hosts=4", "--pace=40", "--seconds=1"]

pytestmark = pytest.mark.root


def figures_of(*arguments):
    subprocess.run(["ninja", "-C", ROOT / "build", "scale-rig"], check=True, stdout=subprocess.DEVNULL)
    report = subprocess.check_output([ROOT / "bench/scale", *TINY, *arguments], text=True, timeout=300)
    rows = (line.rsplit(maxsplit=1) for line in report.splitlines())
    return {label: float(figure.replace(",", "")) for label, figure in rows}


def test_the_rig_measures_every_part():
    figures = figures_of("--history=500")
    assert figures["waiting jobs"] == 400
    for label in "sacct -j, quiet: median ms", "GPUs busy, %", "sbatch, during it: 99th percentile ms":
        assert label in figures
    assert "restart until all hosts are back, s" in figures


def test_the_rigs_hosts_come_back_over_tls():
    assert "restart until all hosts are back, s" in figures_of("--tls", "restart")
