"""Found devices are scheduled, and leave and return to service one by one."""

import pytest
from hardware import Sysroot
from harness import GATE, PATIENCE, until, until_equal

# Says which GPU it has, and waits the first time.
TWICE = 'echo $MUSTER_DEVICES >>ran; [ -n "$SLURM_RESTART_COUNT" ] || { ' + GATE + "; exit 1; }"


@pytest.fixture
def site(new_cluster):
    """Boots n1 with two stand-in GPUs."""

    def boot(host_keys="", partition_keys=""):
        cluster = new_cluster()
        machine = Sysroot(cluster.folder / "n1")
        gpus = machine.add_nvidia(2)
        cluster.configure('kill_wait = "1s"')
        path = cluster.home / "muster.toml"
        path.write_text(path.read_text().replace("cpus = 8", "cpus = 8\n" + host_keys) + partition_keys)
        cluster.start_daemons("controller")
        cluster.run("daemon", "start", "n1", env=machine.env)
        until_equal(lambda: cluster.host_state("n1"), "idle")
        return cluster, gpus

    return boot


def out_of_service(cluster):
    return cluster.run("scontrol", "-d", "-o", "show", "node", "n1").split("GresDrain=")[1].split()[0]


def test_a_failing_gpu_leaves_service_alone_and_its_job_moves(site):
    cluster, gpus = site()
    assert cluster.run("sinfo", "-h", "-n", "n1", "-o", "%G") == "gpu:a100:2"
    job = cluster.submit(TWICE, "--gres=gpu:1", "--open-mode=append")
    cluster.await_file("up")
    gpus[0].fail(xid=79)
    assert cluster.finish(job) == "COMPLETED|0:0"
    assert cluster.read("ran").split() == [gpus[0].id, gpus[1].id]
    assert "GPU 0 has failed" in cluster.run("sacct", "-DXnP", "-j", job, "-o", "SystemComment")
    assert "GPU 0 has failed" in cluster.output(job) and "DUE TO DEVICE FAILURE" in cluster.output(job)
    assert cluster.host_state("n1") == "idle"

    cluster.kill_daemons("controller", "n1")
    cluster.start_daemons("controller")
    cluster.run("daemon", "start", "n1", env=gpus[0].root.env)
    until_equal(lambda: cluster.host_state("n1"), "idle")
    assert out_of_service(cluster) == "gpu:a100:1(IDX:0)"
    both = cluster.submit("true", "--gres=gpu:2")
    assert cluster.queue(fields="%r")[0].startswith("ReqNodeNotAvail")
    cluster.run("muster", "gpus", "resume", "n1", "0")
    assert cluster.finish(both) == "COMPLETED|0:0"


def test_a_fault_is_logged_once(site):
    cluster, gpus = site()
    for gpu, state in zip(gpus, ["gpu:a100:1(IDX:0)", "gpu:a100:2(IDX:0-1)"]):
        gpu.fail(xid=79)
        until_equal(lambda: out_of_service(cluster), state)
    assert [cluster.read("daemons/controller.log").count(f"the gpu {gpu.id}: Xid 79") for gpu in gpus] == [1, 1]


def test_a_job_that_dies_of_its_gpu_before_that_is_noticed_is_requeued_too(site):
    cluster, gpus = site()
    job = cluster.submit(TWICE, "--gres=gpu:1")
    cluster.await_file("up")
    gpus[0].fail("lost")
    cluster.open_gate()
    assert cluster.finish(job) == "COMPLETED|0:0"
    gpus[0].recover()
    assert cluster.read("ran").split() == [gpus[0].id, gpus[1].id]


def test_an_applications_own_error_costs_the_gpu_nothing(site):
    cluster, gpus = site()
    job = cluster.submit(TWICE, "--gres=gpu:1")
    cluster.await_file("up")
    gpus[0].fail(xid=31)
    cluster.open_gate()
    assert cluster.finish(job) == "FAILED|1:0"
    assert out_of_service(cluster) == "N/A"


def test_small_jobs_share_one_gpu(site):
    cluster, gpus = site("shards_per_gpu = 4")
    jobs = [
        cluster.submit("echo $MUSTER_DEVICES; srun printenv SLURM_SHARDS_ON_NODE; " + GATE, "--gres=shard:2")
        for _ in range(2)
    ]
    assert cluster.batch("echo $MUSTER_DEVICES", "--gres=gpu:1") == gpus[1].id
    assert cluster.run("sinfo", "-h", "-n", "n1", "-O", "GresUsed:60") == "gpu:a100:1(IDX:0),shard:4"
    assert "4 shards of one GPU at most" in cluster.refused("sbatch", "--gres=shard:5", "--wrap", "true")
    cluster.open_gate()
    for job in jobs:
        assert cluster.finish(job) == "COMPLETED|0:0"
        assert cluster.output(job).split() == [gpus[0].id, "2"]


def test_the_owner_of_idle_gpus_is_warned_and_then_loses_them(site):
    cluster, gpus = site(partition_keys='idle_gpus = { warn_after = "1s", reclaim_after = "2s" }\n')
    gpus[0].set(load=90)
    busy = cluster.submit(GATE, "--gres=gpu:1")
    cluster.await_file("up")
    with cluster.start("salloc", "--gres=gpu:1", "--kill-command", "sleep", "1000") as salloc:
        assert (
            "has left its GPUs idle for 0:01; unless that changes, it will be cancelled"
            in salloc.communicate(timeout=PATIENCE)[1]
        )
    assert cluster.finish("2").startswith("CANCELLED")
    assert cluster.queue() == [busy]
    gpus[0].set(load=0)
    until(lambda: "DUE TO IDLE GPUS" in cluster.output(busy), "the batch job to be ended")
    assert "has left its GPUs idle" in cluster.output(busy)
