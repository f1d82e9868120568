"""What a confined job can reach, found by opening device nodes and by running into limits. See tests/guest too."""

import os
import signal
import stat
from pathlib import Path

import pytest

from hardware import Sysroot
from harness import GATE, alive, supervisor_of, until, until_equal

pytestmark = pytest.mark.root

# With no driver behind it, a node that may be opened gives ENXIO, and one that may not gives EPERM.
REACH = """#!/bin/sh
for node in $(find {dev} -type c | sort); do
  case $( (: <"$node") 2>&1) in *"No such device"*) printf '%s ' "${{node##*/}}" ;; esac
done
echo
"""
SHARED = {"nvidiactl", "nvidia-uvm", "nvidia-uvm-tools"}
GREEDY = "dd if=/dev/zero of=/dev/null bs=200M count=1"
VENDOR_VARIABLES = "env | grep -E 'VISIBLE|ORDINAL|ZE_AFF|DEVICE_ORDER' | grep -v ^MUSTER | sort | xargs"


@pytest.fixture
def site(new_cluster):
    """Boots n1 with the devices that `equip` adds to its Sysroot. Gives alice's shell there, and those devices."""

    def boot(equip=lambda machine: [], confine=True, settings="", host_settings=""):
        cluster = new_cluster()
        machine = Sysroot(cluster.folder / "n1")
        devices = equip(machine)
        (cluster.folder / "reach").write_text(REACH.format(dev=machine.folder / "dev"))
        (cluster.folder / "reach").chmod(0o755)
        cluster.configure(settings, bool(confine))
        file = cluster.home / "muster.toml"
        text = file.read_text().replace("cpus = 8", f"cpus = 8\n{host_settings}")
        file.write_text(text.replace("confine = false", "") if confine is None else text)
        cluster.start_daemons("controller")
        cluster.run("daemon", "start", "n1", env=machine.env)
        until_equal(lambda: cluster.host_state("n1"), "idle")
        return cluster.as_user("alice"), devices

    return boot


def names(*devices):
    return {Path(node).name for device in devices for node in device.nodes}


def reached(output):
    return [set(line.split()) for line in output.split("\n")]


def hold(alice, *flags):
    """Starts a job that stays, and gives its id and the ids of its devices."""
    job = alice.submit(f'echo "$MUSTER_DEVICES"; echo $$ >$SLURM_JOB_ID.pid; {GATE}', *flags)
    alice.await_pid(f"{job}.pid")
    return job, alice.output(job).split(",")


def cpus_of(alice, job):
    return os.sched_getaffinity(alice.await_pid(f"{job}.pid"))


def cgroups_of(pid):
    """The folders that are a job's own, in every tree."""
    paths = {line.split(":", 2)[2] for line in Path(f"/proc/{pid}/cgroup").read_text().splitlines()}
    trees = [Path("/sys/fs/cgroup"), *Path("/sys/fs/cgroup").iterdir()]
    own = [path.removesuffix("/batch") for path in paths if path.removesuffix("/batch").endswith(".0")]
    return {folder for tree in trees for path in own if (folder := Path(f"{tree}{path}")).is_dir()}


def restart_agent(alice):
    root = alice.as_user(None)
    root.kill_daemons("n1")
    root.run("daemon", "start", "n1", env={"MUSTER_SYSROOT": str(alice.folder / "n1")})


def test_a_script_and_its_steps_open_their_own_gpus_and_no_others(site):
    alice, gpus = site(lambda machine: machine.add_nvidia(3))
    _, taken = hold(alice, "--gres=gpu:1")
    own = [gpu for gpu in gpus if gpu.id not in taken]
    script = "./reach; srun ./reach; srun --gres=gpu:1 ./reach; srun --gres=none ./reach"
    expected = [names(*own), names(*own), names(own[0]), set()]
    assert reached(alice.batch(script, "--gres=gpu:2")) == [nodes | SHARED for nodes in expected]
    assert reached(alice.run("srun", "./reach")) == [SHARED]


def test_task_prologs_and_epilogs_are_confined_with_their_step(site):
    alice, gpus = site(lambda machine: machine.add_nvidia(2))
    (alice.folder / "hook").write_text("#!/bin/sh\n./reach >>hooks\n")
    (alice.folder / "hook").chmod(0o755)
    output = alice.batch("srun --gres=gpu:1 --task-prolog=./hook --task-epilog=./hook true", "--gres=gpu:2")
    assert reached(alice.read("hooks")) == [names(gpus[0]) | SHARED] * 2, output


def test_a_node_that_appears_later_is_denied_and_other_devices_are_not(site):
    alice, (gpu,) = site(lambda machine: machine.add_nvidia(1))
    job = alice.submit(f"{GATE}; ./reach; head -c 3 /dev/zero | wc -c", "--gres=gpu:1")
    alice.await_file("up")
    known = os.stat(gpu.nodes[0]).st_rdev
    for name, number in (("nvidia7", known + 7), ("nvidia8", os.makedev(195, 8))):
        os.mknod(late := Path(gpu.nodes[0]).with_name(name), stat.S_IFCHR, number)
        late.chmod(0o666)
    alice.open_gate()
    alice.finish(job)
    assert reached(alice.output(job)) == [names(gpu) | SHARED, {"3"}]


@pytest.mark.parametrize("confine", [True, False])
def test_nvidia_gpus_are_numbered_as_the_job_sees_them(site, confine):
    alice, gpus = site(lambda machine: machine.add_nvidia(3), confine)
    _, taken = hold(alice, "--gres=gpu:1")
    own = [place for place, gpu in enumerate(gpus) if gpu.id not in taken]
    first, second = (0, 1) if confine else own
    each = "srun -n2 --gpus-per-task=1 sh -c 'echo $SLURM_PROCID $CUDA_VISIBLE_DEVICES $MUSTER_DEVICES' | sort"
    script = f"{VENDOR_VARIABLES}; {each}; srun -n1 --gres=none {VENDOR_VARIABLES}; echo end"
    assert alice.batch(script, "--gres=gpu:2", "-n2").split("\n") == [
        f"CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES={first},{second}",
        f"0 {first} {gpus[own[0]].id}",
        f"1 {second} {gpus[own[1]].id}",
        "",
        "end",
    ]
    assert (names(*gpus) <= reached(alice.run("srun", "./reach"))[0]) != confine


def test_a_mig_slice_is_named_and_opens_only_its_own_capabilities(site):
    alice, slices = site(lambda machine: machine.add_nvidia(1)[0].slice("1g.10gb", "1g.10gb"))
    variable, nodes = alice.batch("echo $CUDA_VISIBLE_DEVICES; ./reach", "--gres=gpu:1").split("\n")
    (own,) = [each for each in slices if each.id == variable]
    assert set(nodes.split()) == names(own) | SHARED


def test_amd_gpus_and_ipus_are_confined_too(site):
    alice, devices = site(lambda machine: machine.add_amd(2) + machine.add_ipus(2))
    _, taken = hold(alice, "--gres=gpu:1,ipu:1")
    variables, nodes = alice.batch(f"{VENDOR_VARIABLES}; ./reach", "--gres=gpu:1,ipu:1").split("\n")
    assert variables == "ROCR_VISIBLE_DEVICES=0"
    assert set(nodes.split()) == names(*[device for device in devices if device.id not in taken]) | {"kfd"}


def test_shards_share_a_gpu_and_say_how_many_they_are(site):
    alice, gpus = site(lambda machine: machine.add_nvidia(2), host_settings="shards_per_gpu = 4")
    script = "echo $SLURM_SHARDS_ON_NODE $CUDA_VISIBLE_DEVICES; ./reach"
    variables, nodes = alice.batch(script, "--gres=shard:3").split("\n")
    assert variables == "3 0"
    assert set(nodes.split()) - SHARED in [names(gpu) for gpu in gpus]


def test_rdma_stays_open_and_the_nearest_active_ports_are_named(site):
    def equip(machine):
        (gpu,) = machine.add_nvidia(1)
        near, far = machine.add_rdma(2)  # Cards go two to a switch.
        machine.add_rdma(near=gpu)[0].fail()
        return gpu, near, far

    alice, (gpu, near, far) = site(equip)
    show = "sh -c 'echo $NCCL_IB_HCA/$UCX_NET_DEVICES'"
    script = f"{show}; UCX_NET_DEVICES=eth0 srun {show}; srun --gres=none {show}; echo $MUSTER_DEVICES; ./reach"
    *lines, nodes = alice.batch(script, "--gres=gpu:1").split("\n")
    one, both = near.selector, f"{near.selector},{far.selector}"
    assert lines == [f"={one}/{one}", f"={one}/eth0", f"={both}/{both}", f"{gpu.id},{near.id}"]
    assert names(near, far) | {"rdma_cm"} <= set(nodes.split())


def test_jobs_take_the_real_cpus_in_turn_across_a_restart_and_a_suspension(site):
    real = os.sched_getaffinity(0)
    if len(real) < 2:
        pytest.skip("one CPU cannot be divided")
    alice, _ = site()
    first, _ = hold(alice)
    restart_agent(alice)
    second, _ = hold(alice)
    assert len(cpus_of(alice, first)) == len(cpus_of(alice, second)) == 1
    assert cpus_of(alice, first) != cpus_of(alice, second)
    alice.as_user(None).run("scontrol", "suspend", second)
    assert cpus_of(alice, hold(alice)[0]) == cpus_of(alice, second)
    assert alice.run("srun", "-c4", "sh", "-c", "nproc") == str(min(4, len(real)))


def test_a_job_gets_the_cpus_near_its_gpu(site):
    last = max(os.sched_getaffinity(0))

    def equip(machine):
        machine.numa_cpus = [str(last)] * 2
        return machine.add_nvidia(1)

    alice, _ = site(equip)
    assert cpus_of(alice, hold(alice, "--gres=gpu:1")[0]) == {last}


def test_root_confines_by_default_and_a_script_over_its_memory_is_told_the_figures(site):
    alice, _ = site(confine=None)
    job = alice.submit(GREEDY, "--mem=50M")
    assert alice.finish(job).startswith("OUT_OF_MEMORY")
    assert f"StepId={job}.batch: out of memory, with a peak of 50M and the job's limit of 50M" in alice.output(job)
    assert "--mem=100M" in alice.output(job)


def test_a_step_is_held_to_its_own_memory(site):
    alice, _ = site()
    job = alice.submit(f"srun --mem=30M {GREEDY}; srun {GREEDY}", "--mem=400M")
    alice.finish(job)
    assert f"StepId={job}.0: out of memory, with a peak of 30M and the step's limit of 30M" in alice.output(job)
    assert "n1: task 0: Out Of Memory" in alice.output(job)
    states = alice.run("sacct", "-nP", "-j", job, "-o", "jobid,state").split()
    assert {f"{job}.batch|COMPLETED", f"{job}.0|OUT_OF_MEMORY", f"{job}.1|COMPLETED"} <= set(states)


def test_a_step_that_is_too_short_to_be_sampled_has_its_bytes_counted(site):
    alice, _ = site()
    job = alice.submit("srun dd if=/dev/zero of=/dev/null bs=1M count=20")
    alice.finish(job)
    assert alice.run("sacct", "-nP", "-j", f"{job}.0", "-o", "maxdiskwrite").startswith("20.0")


def test_a_notice_reaches_the_script_and_each_step(site):
    alice, (gpu,) = site(lambda machine: machine.add_nvidia(1))
    job = alice.submit(f"srun --error=step.err sh -c '{GATE}'", "--gres=gpu:1", "--no-requeue")
    alice.await_file("up")
    gpu.fail(xid=79)
    alice.finish(job)
    for text in (alice.output(job), alice.read("step.err")):
        assert [line for line in text.splitlines() if line.startswith("muster-n1: ") and "79" in line], text


def test_a_job_cannot_have_more_processes_than_allowed(site):
    alice, _ = site(settings="[jobs]\nmax_processes = 10")
    job = alice.submit("for i in $(seq 30); do sleep 60 & echo $i >count; done")
    alice.finish(job)
    assert "fork" in alice.output(job).lower() and alice.read("count") == "9"


@pytest.mark.parametrize("ending", ["cancelled", "supervisor killed"])
def test_no_cgroup_outlives_a_job(site, ending):
    alice, _ = site()
    job, _ = hold(alice, "--no-requeue")
    script = alice.await_pid(f"{job}.pid")
    folders = cgroups_of(script)
    assert any(list(folder.glob("memory.*max*")) for folder in folders)
    if ending == "cancelled":
        alice.run("scancel", job)
    else:
        os.kill(supervisor_of(script), signal.SIGKILL)
    until(lambda: not alive(script) and not any(folder.exists() for folder in folders), "the cgroups to be removed")


def test_a_job_that_must_be_confined_and_cannot_be_does_not_run(new_cluster):
    cluster = new_cluster("alice").boot(hosts=["n1"], confine=True)
    job = cluster.submit("touch ran")
    until_equal(lambda: cluster.host_state("n1"), "drain")
    reason = cluster.run("sinfo", "--noheader", "--nodes=n1", "--format=%E")
    assert f"job {job}: it cannot be confined: musterd does not run as root" in reason
    assert not (cluster.folder / "ran").exists()


def test_a_personal_cluster_runs_unconfined_and_says_so_once(new_cluster):
    cluster = new_cluster("alice")
    cluster.configure()
    file = cluster.home / "muster.toml"
    file.write_text(file.read_text().replace("confine = false", ""))
    cluster.start_daemons("controller", "n1")
    assert [cluster.batch("echo ran") for _ in range(2)] == ["ran"] * 2
    assert cluster.read("daemons/n1.log").count("jobs run unconfined") == 1
