"""The store: its version, its single owner, and a full disk."""

import errno
import os
import sqlite3
from contextlib import closing

import pytest
from harness import GATE, alive, until


def store_files(cluster):
    return {path.name: path.read_bytes() for path in (cluster.home / "state").iterdir()}


@pytest.fixture
def stopped_cluster(cluster):
    cluster.submit("true", "--hold")
    cluster.kill_daemons("n1", "n2", "controller", signal="TERM")
    return cluster


def test_a_store_from_a_newer_release_is_refused_untouched(stopped_cluster):
    with closing(sqlite3.connect(stopped_cluster.home / "state/muster.db")) as database:
        database.execute("PRAGMA user_version = 9999")
    before = store_files(stopped_cluster)
    assert "newer" in stopped_cluster.refused("musterd", "--controller")
    assert "newer" in stopped_cluster.refused("muster", "up")
    assert store_files(stopped_cluster) == before


def test_a_file_that_is_no_store_is_refused_untouched(stopped_cluster):
    (stopped_cluster.home / "state/muster.db").write_text("not a database\n" * 1000)
    before = store_files(stopped_cluster)
    assert "muster.db" in stopped_cluster.refused("musterd", "--controller")
    assert store_files(stopped_cluster) == before


def test_a_second_controller_is_refused_and_disturbs_nothing(cluster):
    first = str(cluster.pid_of("controller"))
    assert first in cluster.refused("musterd", "--controller")
    assert cluster.read("home/controller.lock") == first
    assert cluster.batch("echo served") == "served"


def test_a_second_agent_for_a_host_is_refused_and_disturbs_nothing(cluster):
    job = cluster.submit(GATE, "-w", "n1")
    cluster.await_file("up")
    cluster.refused("musterd", "--agent", "n1")
    cluster.open_gate()
    assert cluster.finish(job) == "COMPLETED|0:0"


@pytest.fixture
def small_disk(new_cluster):
    cluster = new_cluster()
    cluster.home.mkdir()
    cluster.run("mount", "-t", "tmpfs", "-o", "size=16m,mode=755", "small", cluster.home)
    yield cluster.boot()
    cluster.shut_down()
    cluster.run("umount", "--lazy", cluster.home)


def fill_disk(cluster):
    """Takes all free space, then submits until the store's own slack is gone too. Returns the ids acknowledged."""
    with pytest.raises(OSError) as full, open(cluster.home / "ballast", "wb", buffering=0) as ballast:
        while True:
            ballast.write(bytes(65536))
    assert full.value.errno == errno.ENOSPC

    acknowledged = []
    for _ in range(1000):
        result = cluster.attempt("sbatch", "--parsable", "--hold", "--wrap", f": {os.urandom(20000).hex()}")
        if result.returncode != 0:
            assert "full" in result.stderr or "space" in result.stderr
            assert result.stdout == ""
            return acknowledged
        acknowledged.append(result.stdout.strip())
    pytest.fail("more was acknowledged than the disk can hold")


def free_disk(cluster):
    (cluster.home / "ballast").unlink()


@pytest.mark.root
def test_a_full_disk_refuses_new_jobs_keeps_old_ones_and_recovers(small_disk):
    cluster = small_disk
    acknowledged = [cluster.submit("echo kept", "--hold"), *fill_disk(cluster)]
    assert sorted(cluster.queue()) == sorted(acknowledged)

    free_disk(cluster)
    later = until(lambda: cluster.attempt("sbatch", "--parsable", "--hold", "--wrap=true").stdout, "a job to be taken")
    cluster.restart_daemons("controller")
    assert sorted(cluster.queue()) == sorted([*acknowledged, later.strip()])
    cluster.run("scontrol", "release", acknowledged[0])
    assert cluster.finish(acknowledged[0]) == "COMPLETED|0:0"


@pytest.mark.root
def test_a_job_that_ends_on_a_full_disk_keeps_its_exit_code(small_disk):
    cluster = small_disk
    job = cluster.submit(f"echo $$ >pid; echo ran >>runs; {GATE}; exit 7")
    pid = cluster.await_pid("pid")
    follower = cluster.submit("echo ran >>runs", f"--dependency=afternotok:{job}")
    fill_disk(cluster)
    cluster.open_gate()
    until(lambda: not alive(pid), "the job's script to end")

    free_disk(cluster)
    assert cluster.finish(job) == "FAILED|7:0"
    assert cluster.finish(follower) == "COMPLETED|0:0"
    assert cluster.read("runs").split() == ["ran", "ran"]
