"""Requests and answers that are large, but within the limits."""

from harness import until_equal


def test_many_single_tasks_are_cancelled_as_one_change(cluster):
    array = cluster.submit("true", "--hold", "--array=0-99999")
    cluster.run("scancel", *(f"{array}_{task}" for task in range(50_000, 70_000)))
    assert cluster.queue() == [f"{array}_[0-49999,70000-99999]"]
    assert int(cluster.submit("true")) == int(array) + 2, "more than one record was split off"


def test_steps_that_overflow_a_page_are_all_listed(cluster):
    job = cluster.submit(f"for i in $(seq 500); do srun -J {'x' * 1000} true; done")
    assert cluster.finish(job, 120) == "COMPLETED|0:0"
    steps = cluster.run("sacct", "-nP", "-j", job, "-o", "jobid").splitlines()
    assert steps == [job, f"{job}.batch", *(f"{job}.{step}" for step in range(500))]


def test_launches_of_a_large_script_wait_for_the_link_and_all_arrive(cluster):
    (cluster.folder / "large.sh").write_text("#!/bin/sh\necho $SLURM_ARRAY_TASK_ID >>ran\n" + "#" * 4_000_000)
    cluster.run("sbatch", "--array=1-16", "--output=/dev/null", "large.sh")
    until_equal(cluster.queue, [])
    assert sorted(map(int, cluster.read("ran").split())) == list(range(1, 17))
