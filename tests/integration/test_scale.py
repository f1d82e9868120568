"""What only large clusters use, and bench/scale at a tiny size, where it has no targets."""

import json
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
TINY = ["--built", "--hosts=4", "--pace=40", "--busy-pace=20", "--seconds=1"]


def figures_of(*arguments):
    subprocess.run(["ninja", "-C", ROOT / "build", "scale-rig"], check=True, stdout=subprocess.DEVNULL)
    report = subprocess.check_output([ROOT / "bench/scale", *TINY, *arguments], text=True, timeout=300)
    rows = (line.rsplit(maxsplit=1) for line in report.splitlines())
    return {label: float(figure.replace(",", "")) for label, figure in rows}


@pytest.mark.root
def test_the_rig_measures_every_part():
    figures = figures_of("--history=500")
    assert figures["waiting jobs"] == 400
    for label in "sacct -j, quiet: median ms", "GPUs busy, %", "sbatch, during it: 99th percentile ms":
        assert label in figures
    assert "restart until all hosts are back, s" in figures


@pytest.mark.root
def test_the_rigs_hosts_come_back_over_tls():
    assert "restart until all hosts are back, s" in figures_of("--tls", "restart")


def test_an_immediate_job_gets_a_free_host_of_a_large_cluster_between_other_passes(cluster):
    with (cluster.home / "muster.toml").open("a") as file:
        file.write('[[hosts]]\nnames = "m[1-5000]"\ncpus = 1\nmemory = "1G"\n')
    cluster.run("muster", "reload")
    for minutes in range(1, 201):  # Each is a line of its own, which makes a pass and its pause long.
        cluster.submit("sleep 1000", "--nodelist=n2", "--exclusive", f"--time={minutes}")
    for _ in range(10):
        cluster.run("sh", "-c", "sbatch -w n2 --wrap true && srun --immediate -w n1 true")


def test_commands_show_every_host_of_a_cluster_that_takes_several_pages(cluster):
    with (cluster.home / "muster.toml").open("a") as file:
        file.write('[[hosts]]\nnames = "m[1-1200]"\ncpus = 1\nmemory = "1G"\n')
    cluster.run("muster", "reload")
    names = [f"m{number}" for number in range(1, 1201)] + ["n1", "n2"]
    assert cluster.run("sinfo", "--noheader", "--Node", "--format=%N").split() == names
    assert [host["name"] for host in json.loads(cluster.run("muster", "hosts", "--json"))["hosts"]] == names
    assert [host["name"] for host in json.loads(cluster.run("muster", "top", "--json"))["hosts"]] == names
