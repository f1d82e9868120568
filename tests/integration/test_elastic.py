"""Elastic jobs on real daemons. tests/unit/cluster has the rules for their sizes."""

import json

import pytest
from harness import GATE, until, until_equal

WAIT = "until [ -e finish ]; do sleep 0.05 & wait $!; done"
# The lock would be refused if an earlier size were still running.
ANNOUNCE = 'exec 9>lock; flock -n 9 || echo twice >>sizes; echo "size $MUSTER_GPUS"; echo $MUSTER_GPUS >>sizes'


@pytest.fixture
def site(new_cluster):
    return lambda grace="10m": new_cluster().boot_with_gpus('host_lost_wait = "2s"', f'grace = "{grace}"')


def submit(cluster, before="", *flags):
    (cluster.folder / "sizes").touch()
    return cluster.submit(f"{before}\n{ANNOUNCE}\n{WAIT}", "--elastic-gpus=2-8:2", "--elastic-interval=0", *flags)


def await_sizes(cluster, *sizes):
    until_equal(lambda: cluster.read("sizes").split(), [str(size) for size in sizes])


def finish(cluster, job):
    (cluster.folder / "finish").touch()
    assert cluster.finish(job) == "COMPLETED|0:0"


def test_it_shrinks_for_other_work_grows_back_and_each_size_is_recorded(site):
    cluster = site()
    job = submit(cluster, "trap '. $MUSTER_STOP_FILE; echo $stop_cause; exit 1' TERM")
    await_sizes(cluster, 8)
    cluster.submit(GATE, "--gpus=5")
    await_sizes(cluster, 8, 2)
    cluster.await_file("up")
    assert "has 2 of its 2-8:2 GPUs" in cluster.run("muster", "why", job)
    cluster.open_gate()
    await_sizes(cluster, 8, 2, 8)
    finish(cluster, job)

    lines = [line.split(";")[0] for line in cluster.output(job).splitlines() if line != "Terminated"]
    assert lines == [
        "size 8", "muster-n1: the job is being resized, to make room for other work", "resized",
        "size 2", "muster-n1: the job is being resized, to grow to 8 GPUs", "resized",
        "size 8",
    ]
    history = cluster.run("sacct", "-DXnP", "-j", job, "-o", "state,alloctres").splitlines()
    assert [(line.split("|")[0], line.split("gres/gpu=")[1][0]) for line in history] == [
        ("RESIZING", "8"), ("RESIZING", "2"), ("COMPLETED", "8"),
    ]


@pytest.mark.parametrize("flags, signal", [([], "TERM"), (["--signal=B:USR2"], "USR2")])
def test_one_that_ignores_its_signal_is_killed_after_the_grace(site, flags, signal):
    cluster = site(grace="1s")
    job = submit(cluster, f"trap '' TERM; trap 'touch signalled' {signal}", *flags)
    await_sizes(cluster, 8)
    cluster.run("muster", "resize", job, "4")
    await_sizes(cluster, 8, 4)
    assert (cluster.folder / "signalled").exists()
    finish(cluster, job)


def test_a_worker_that_exits_at_its_signal_does_not_cut_anothers_saving_short(site):
    cluster = site()
    (cluster.folder / "worker").write_text(
        'save() { [ $RANK = 0 ] || exit 1; until [ -e go ]; do sleep 0.05; done; touch saved; exit 1; }\n'
        f"trap save USR1; touch up.$RANK; {WAIT}"
    )
    script = "srun --torch bash worker"
    job = cluster.submit(script, "--elastic-gpus=1-2", "--signal=USR1")
    for rank in 0, 1:
        cluster.await_file(f"up.{rank}")
    cluster.run("muster", "resize", job, "1")
    until(lambda: "task 1: Exited" in cluster.output(job), "srun to have heard of it")
    cluster.open_gate()
    cluster.await_file("saved")
    assert "Terminating" not in cluster.output(job) and "first to fail" not in cluster.output(job)


def test_a_crash_in_mid_resize_loses_nothing_and_runs_one_size(site):
    cluster = site()
    job = submit(cluster, "trap 'touch saving; until [ -e saved ]; do sleep 0.05; done; exit 1' TERM")
    await_sizes(cluster, 8)
    other = cluster.submit(GATE, "--gpus=6")
    cluster.await_file("saving")
    assert f"job {job} is being resized" in cluster.run("muster", "why", other)
    assert cluster.record(job, "state") == "RESIZING" and job in cluster.queue("--states=RUNNING")
    cluster.restart_daemons("controller")
    assert "is being resized, to make room" in cluster.run("muster", "why", job)
    cluster.kill_daemons("controller", "n1")
    (cluster.folder / "saved").touch()
    cluster.start_daemons("n1", "controller")
    cluster.await_file("up")
    await_sizes(cluster, 8, 2)
    finish(cluster, job)


def test_a_lost_host_is_one_more_resize(site):
    cluster = site()
    job = submit(cluster)
    await_sizes(cluster, 8)
    cluster.kill_daemons("n2")
    await_sizes(cluster, 8, 4)
    cluster.start_daemons("n2")
    await_sizes(cluster, 8, 4, 8)
    finish(cluster, job)
    assert cluster.output(job).count("size ") == 3


def test_resize_sets_a_ceiling_until_it_is_lifted(site):
    cluster = site()
    job = submit(cluster, "", "--elastic-interval=3600")
    await_sizes(cluster, 8)
    assert "not among the job's sizes, 2-8:2" in cluster.refused("muster", "resize", job, "3")
    assert "not elastic" in cluster.refused("muster", "resize", cluster.submit("true", "--hold"), "2")
    assert json.loads(cluster.run("muster", "resize", "--json", job, "2")) == {"jobs": [job], "gpus": 2}
    await_sizes(cluster, 8, 2)
    cluster.run("muster", "resize", job, "auto")
    await_sizes(cluster, 8, 2, 8)


def test_one_that_fails_by_itself_is_not_run_again(site):
    cluster = site()
    job = cluster.submit("echo ran; exit 3", "--elastic-gpus=1-8")
    assert (cluster.finish(job), cluster.output(job)) == ("FAILED|3:0", "ran")


def test_the_command_line_makes_a_scripts_fixed_request_elastic(site):
    cluster = site()
    (cluster.folder / "script").write_text("#!/bin/sh\n#SBATCH --gres=gpu:1\necho $MUSTER_GPUS $SLURM_GPUS")
    cluster.run("sbatch", "--wait", "--output=out", "--elastic-gpus=a100:1-7:3", "script")
    assert cluster.read("out") == "7 7"


@pytest.mark.parametrize("flags, message", [
    (["--elastic-gpus=9-16"], "Requested node configuration is not available"),
    (["--elastic-gpus=5-8", "--nodes=1"], "Requested node configuration is not available"),
    (["--elastic-gpus=8-2"], "has no sizes"),
    (["--elastic-gpus=0-2"], "has no sizes"),
    (["--elastic-gpus=4"], "give MIN-MAX"),
    (["--elastic-gpus=2-8", "--gpus=2"], "another request for devices"),
    (["--elastic-gpus=2-8", "--no-requeue"], "--no-requeue"),
    (["--elastic-gpus=2-8", "--ntasks=2"], "srun --torch"),
])
def test_what_cannot_be_is_refused(site, flags, message):
    assert message in site().refused("sbatch", *flags, "--wrap=true")
