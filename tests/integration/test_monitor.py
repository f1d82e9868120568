"""Samples get from hosts to users and into the store, whatever happens to the monitors."""

import ctypes
import json
import os
import shutil
import signal
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import pytest
from hardware import Sysroot
from harness import GATE, alive, until, until_equal

PTRACE_SEIZE = 0x4206
HOLD_MEMORY = "python3 -c 'import os; held = b\"x\" * (50 << 20); os.system(\"echo $PPID >pid; {}\")'"


def monitors(cluster, subject):
    agent, found = cluster.pid_of("n1"), []
    for command in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(FileNotFoundError, ProcessLookupError):
            is_one = command.read_bytes().endswith(f"muster-monitor\0{subject}\0".encode())
            if is_one and f"PPid:\t{agent}\n" in command.with_name("status").read_text():
                found.append(int(command.parent.name))
    return found


def host(cluster):
    return json.loads(cluster.run("muster", "top", "--json"))["hosts"][0]


def reasons(cluster):
    return [device["reason"] for device in host(cluster)["devices"]]


def load(cluster, job):
    return json.loads(cluster.run("muster", "report", job, "--json"))["load"]


def await_seconds_of_load(cluster, job, seconds):
    wanted = len(load(cluster, job)) + seconds
    until(lambda: host(cluster) and len(load(cluster, job)) >= wanted, f"more samples of job {job}")


def stored_usage(cluster):
    with closing(sqlite3.connect(cluster.home / "state/muster.db")) as database:
        return [str(job) for (job,) in database.execute("SELECT job FROM usage")]


def start_n1(cluster, env):
    cluster.start_daemons("controller")
    cluster.run("daemon", "start", "n1", env=env)
    until_equal(lambda: cluster.host_state("n1"), "idle")


@pytest.fixture
def rig(new_cluster):
    """A cluster whose n1 has two GPUs."""
    cluster = new_cluster()
    machine = Sysroot(cluster.folder / "n1")
    gpus = machine.add_nvidia(2)
    cluster.configure()
    start_n1(cluster, machine.env)
    return cluster, machine, gpus


@pytest.mark.parametrize("user", [None, pytest.param("alice", marks=pytest.mark.root)], ids=["cgroup", "marks"])
def test_a_steps_processes_are_measured_apart_from_the_script_and_no_monitor_lingers(new_cluster, user):
    cluster = new_cluster(user).boot(hosts=["n1"])
    job = cluster.submit("srun " + HOLD_MEMORY.format("until [ -e go ]; do :; done"))
    cluster.await_pid("pid")

    def mebibytes(step):
        text = cluster.run("sstat", "-nP", "--noconvert", "-j", f"{job}.{step}", "-o", "MaxRSS")
        return int(text.rstrip("K") or 0) / (1024 if text.endswith("K") else 1 << 20)

    until(lambda: mebibytes(0) >= 50, "the step's memory")
    assert 0 < mebibytes("batch") < 50
    until(lambda: host(cluster)["jobs"][0]["cpus_busy"], "the step's load")
    cluster.open_gate()
    assert cluster.finish(job) == "COMPLETED|0:0"
    assert max(point["memory_mib"] for point in load(cluster, job)) >= 50
    until_equal(lambda: monitors(cluster, "jobs") + monitors(cluster, "devices"), [])


@pytest.mark.root
def test_a_confined_jobs_shared_pages_count_once(new_cluster):
    cluster = new_cluster().boot(hosts=["n1"], confine=True)
    program = f'import os; held = b"x" * (50 << 20); os.fork(); os.fork(); os.system("{GATE}")'
    cluster.submit(f"srun python3 -c '{program}'", "--mem=500M")
    until(lambda: any((job["processes"] or 0) >= 12 for job in host(cluster)["jobs"]), "all the job's processes")
    assert 50 <= host(cluster)["jobs"][0]["memory_used_mib"] < 100


def test_a_gpus_use_is_tied_to_its_process_step_and_job_and_outlasts_a_restore(rig):
    cluster, _, gpus = rig
    for gpu in gpus:
        gpu.set(load=40, memory_mib=900)
    job = cluster.submit(f"srun sh -c 'echo $$ >pid; {GATE}'", "--gres=gpu:2")
    pid = cluster.await_pid("pid")
    gpus[0].set(processes={pid: 700, os.getpid(): 200})
    expected = {pid: (f"{job}.0", "sh"), os.getpid(): (None, Path("/proc/self/comm").read_text().strip())}
    until_equal(lambda: {p["pid"]: (p["job"], p["name"]) for p in host(cluster)["devices"][0]["processes"]}, expected)
    await_seconds_of_load(cluster, job, 1)
    cluster.open_gate()
    assert cluster.finish(job) == "COMPLETED|0:0"
    assert "gres/gpuutil=80" in cluster.run("sacct", "-nP", "-j", f"{job}.0", "-o", "TRESUsageInAve")

    before = load(cluster, job)
    assert {point["device_load_percent"] for point in before} == {40}
    cluster.run("muster", "backup", "saved")
    cluster.kill_daemons("n1", "controller", signal="TERM")
    shutil.rmtree(cluster.home / "state")
    cluster.run("muster", "restore", "saved")
    cluster.start_daemons("controller")
    assert load(cluster, job) == before
    assert [device["id"] for device in host(cluster)["devices"]] == [gpu.id for gpu in gpus]


def test_a_running_jobs_usage_outlasts_the_controller(cluster):
    job = cluster.submit(GATE)
    until_equal(lambda: host(cluster) and stored_usage(cluster), [job])
    first = load(cluster, job)[0]
    cluster.restart_daemons("controller")
    await_seconds_of_load(cluster, job, 1)
    assert load(cluster, job)[0] == first


def test_a_query_that_hangs_stalls_neither_jobs_nor_their_samples(rig):
    cluster, machine, _ = rig
    job = cluster.submit(GATE, "--gres=gpu:1")
    cluster.await_file("up")
    machine.hang()
    assert cluster.batch("echo fine") == "fine"
    until_equal(lambda: reasons(cluster), ["a query of the host's devices hangs"] * 2)
    assert [device["load_percent"] for device in host(cluster)["devices"]] == [None, None]
    await_seconds_of_load(cluster, job, 1)
    machine.hang(False)
    until_equal(lambda: reasons(cluster), [None, None])
    cluster.open_gate()
    assert cluster.finish(job) == "COMPLETED|0:0"


def test_an_event_reaches_a_controller_that_was_away_when_its_monitor_died(rig):
    cluster, _, gpus = rig
    cluster.kill_daemons("controller")
    gpus[1].fail(xid=79)
    until(lambda: "Xid 79" in cluster.read("daemons/n1.log"), "the agent to hear of the fault")
    (first,) = monitors(cluster, "devices")
    os.kill(first, signal.SIGKILL)
    until(lambda: set(monitors(cluster, "devices")) - {first}, "another monitor")
    cluster.start_daemons("controller")
    until_equal(lambda: ["Xid 79" in reason if reason else None for reason in reasons(cluster)], [None, True])


@pytest.mark.root
def test_a_monitor_that_will_not_go_has_no_successor_until_it_has(rig):
    cluster, _, _ = rig
    job = cluster.submit(GATE)
    (first,) = monitors(cluster, "devices")
    assert ctypes.CDLL(None).ptrace(PTRACE_SEIZE, first, None, None) == 0  # It stays until its tracer lets go.
    os.kill(first, signal.SIGKILL)
    until(lambda: not alive(first) and all(reasons(cluster)), "the agent to miss it")
    await_seconds_of_load(cluster, job, 4)
    assert monitors(cluster, "devices") == []
    os.waitpid(first, 0)
    until_equal(lambda: reasons(cluster), [None, None])


def test_a_missing_monitor_is_named_and_jobs_run(new_cluster):
    cluster = new_cluster()
    programs = cluster.folder / "bin"
    shutil.copytree(Path(shutil.which("musterd")).parent, programs, symlinks=True)
    (programs / "muster-monitor").rename(programs / "aside")
    cluster.configure()
    start_n1(cluster, {"PATH": f"{programs}:{os.environ['PATH']}"})
    (problem,) = host(cluster)["problems"]
    assert "muster-monitor': No such file" in problem["cause"]
    assert cluster.batch("echo fine") == "fine"
    (programs / "aside").rename(programs / "muster-monitor")
    until_equal(lambda: host(cluster)["problems"], [])


def test_the_monitor_is_not_for_running_by_hand(shell):
    assert "muster devices" in shell.refused("muster-monitor")
