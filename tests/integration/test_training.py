"""What a distributed training is told: where to meet, its ranks, and its CPUs and GPUs."""

import os
import socket

import pytest
from harness import GATE

MEETING = "echo $MASTER_ADDR $MASTER_PORT $PET_MASTER_PORT $PET_NNODES $PET_NODE_RANK $PET_NPROC_PER_NODE"


@pytest.fixture
def site(new_cluster):
    return new_cluster().boot_with_gpus()


def each_task(cluster, script, *flags, **options):
    lines = cluster.run("srun", "--label", *flags, "sh", "-c", script, **options).splitlines()
    return [line.split(":", 1)[1].strip() for line in sorted(lines)]


def test_the_script_and_its_step_meet_at_the_same_place(site):
    script, *tasks = site.batch(f"{MEETING}; srun sh -c '{MEETING}' | sort", "--gpus=6").splitlines()
    port = script.split()[1]
    assert [script, *tasks] == [f"127.0.0.1 {port} {port} 2 {rest}" for rest in ("0 4", "0 4", "1 2")]


def test_a_standalone_torchrun_is_not_made_to_wait_for_others(site):
    assert each_task(site, "echo $PET_NNODES $PET_NODE_RANK # torchrun --standalone", "-N2") == ["1 0", "1 0"]


def test_a_port_is_free_and_no_other_jobs_or_steps(site):
    with socket.create_server(("", 25001)):  # The one that job 1 tries first.
        both = f"srun --overlap sh -c 'echo $MASTER_PORT >one; {GATE}' & until [ -e up ]; do sleep 0.05; done;"
        site.submit(both + "srun --overlap printenv MASTER_PORT >two; touch both; wait")
        site.await_file("both")
        ports = {site.read("one"), site.read("two"), site.batch("printenv MASTER_PORT"), "25001"}
    assert len(ports) == 4


def test_the_users_value_wins_and_an_enclosing_jobs_does_not(site):
    assert each_task(site, MEETING, env={"MASTER_ADDR": "head", "MASTER_PORT": "9"}) == ["head 9 9 1 0 1"]
    inner = f"sbatch --quiet --wait --output=inner --gpus=1 --wrap '{MEETING} ${{RANK-none}}'"
    (site.folder / "outer").write_text(f'[ "$RANK" != 3 ] || {{ echo $MASTER_PORT; {inner}; }}')
    outer_port = site.run("srun", "--torch", "--gpus=4", "sh", "outer")
    _, port, _, *shape = site.read("inner").split()
    assert port != outer_port and shape == ["1", "0", "1", "none"]


@pytest.mark.parametrize("inside_a_job", [False, True])
def test_torch_starts_a_worker_for_each_gpu(site, inside_a_job):
    show = "echo $RANK $LOCAL_RANK $WORLD_SIZE $SLURMD_NODENAME $CUDA_VISIBLE_DEVICES"
    if inside_a_job:
        lines = site.batch(f"srun --torch sh -c '{show}' | sort", "--gpus=6").splitlines()
    else:
        lines = each_task(site, show, "--torch", "--gpus=6")
    assert lines == [f"{i} {i} 6 n1 0,1,2,3" for i in range(4)] + [f"{i + 4} {i} 6 n2 0,1" for i in range(2)]


def test_the_first_failure_is_named_last_with_its_gpu(site):
    message = site.refused("srun", "--torch", "--gpus=8", "sh", "-c", '[ "$RANK" != 6 ] || exit 3; exec sleep 1000')
    last = "srun: error: the first to fail was rank 6 on n2, GPU 2 (a100): Exited with exit code 3"
    assert message.splitlines()[-1] == last


@pytest.mark.parametrize("binding, visible", [
    ("single:2", ["0", "0", "1"]),
    ("per_task:2", ["0,1", "2,3", "0,1"]),
    ("map_gpu:3*2,1", ["3", "3", "1"]),
    ("mask_gpu:0x5,8", ["0,2", "3", "0,2"]),
    ("none", ["0,1,2,3"] * 3),
    ("closest", ["0,1,2,3"] * 3),  # Declared GPUs are near to no CPU.
])
def test_gpu_binding(site, binding, visible):
    assert each_task(site, "echo $CUDA_VISIBLE_DEVICES", "-n3", "-N1", "--gpus=4", f"--gpu-bind={binding}") == visible


def test_a_job_hands_its_gpu_binding_to_its_steps(site):
    flags = "-n2", "-N1", "--gpus=2", "--gpu-bind=single:1"
    assert site.batch("srun printenv CUDA_VISIBLE_DEVICES | sort", *flags).split() == ["0", "1"]


def test_cpu_binding(cluster):
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        pytest.skip("binding shows only on a machine with two CPUs")
    first, second = map(str, cpus[:2])

    def bound(binding):
        return each_task(cluster, "taskset -cp $$ | sed 's/.*: //'", "-N1", "-n2", f"--cpu-bind={binding}")

    assert bound("rank") == [first, second]
    assert bound(f"map_cpu:{second},{first}") == [second, first]
    assert bound(f"mask_cpu:{1 << cpus[1]:#x}") == [second, second]
    assert len(set(bound("threads"))) == 2 and len(set(bound("none"))) == 1
    told = cluster.attempt("srun", "--cpu-bind=verbose,rank", "true")
    assert told.stderr.strip() == f"cpu-bind: n1, task 0: CPUs {first}"


@pytest.mark.parametrize("flag, message", [
    ("--cpu-bind=map_cpu:8000", "CPU binding outside of job step allocation"),
    ("--cpu-bind=corse", "use none, threads, cores"),
    ("--gpu-bind=map_gpu:1", "names GPU 1, and the step has 1 here"),
    ("--gpu-bind=single:0", "single:TASKS"),
])
def test_a_binding_that_cannot_be_is_refused(site, flag, message):
    assert message in site.refused("srun", "--gpus=1", flag, "touch", "ran")
    assert not (site.folder / "ran").exists()


def test_a_packed_step_fills_a_host_first(cluster):
    script = "srun -n5 --distribution=block,Pack printenv SLURMD_NODENAME | sort"
    assert cluster.batch(script, "-N2", "--mincpus=4").split() == ["n1"] * 4 + ["n2"]


def test_the_arbitrary_distribution_gives_each_host_just_its_tasks(cluster):
    (cluster.folder / "hosts").write_bytes("\ufeffn2*3\r\nn1\r\n".encode())
    ranks = "srun -l printenv SLURMD_NODENAME | sort | xargs"
    script = f"echo $SLURM_JOB_CPUS_PER_NODE; {ranks}; srun -N2 -n2 printenv SLURMD_NODENAME | sort | xargs"
    output = cluster.batch(script, "--distribution=arbitrary", "--nodefile=hosts", "--cpus-per-task=2")
    assert output.splitlines() == ["2,6", "0: n2 1: n2 2: n2 3: n1", "n1 n2"]


@pytest.mark.parametrize(
    "step, hosts", [("-n2", "n2 n1"), ("-n1 --exclude=n2", "n1"), ("-n4 --overcommit", "n1 n1 n2 n2")]
)
def test_a_step_follows_its_jobs_list_if_it_can(cluster, step, hosts):
    script = f"srun -l {step} printenv SLURMD_NODENAME | sort | cut -d' ' -f2 | xargs"
    assert cluster.batch(script, "--distribution=arbitrary", "--nodelist=n2,n1,n2") == hosts


@pytest.mark.parametrize(
    "flags, hosts",
    [([], "n1 n2 n1 n2"), (["--ntasks-per-node=3"], "n1 n1 n1 n2 n2 n2"), (["-n2", "-m", "block"], "n1 n2")],
)
def test_a_host_file_gives_way_to_options_that_lay_out_the_tasks(cluster, flags, hosts):
    (cluster.folder / "hosts").write_text("n[1,2]*2")
    script = f"cd /; srun -l {' '.join(flags)} printenv SLURMD_NODENAME | sort | cut -d' ' -f2 | xargs"
    assert cluster.batch(script, *flags, env={"SLURM_HOSTFILE": "hosts"}) == hosts
    assert "SLURM_HOSTFILE" in cluster.refused("srun", *flags, "true", env={"SLURM_HOSTFILE": "absent"})


@pytest.mark.parametrize("edit", ["NumNodes=1", "NumTasks=2", "ReqNodeList=n1"])
def test_an_edit_may_not_contradict_the_list(cluster, edit):
    job = cluster.submit("true", "--hold", "--distribution=arbitrary", "--nodelist=n2,n1,n2")
    assert "has 3 tasks on n[1-2]" in cluster.refused("scontrol", "update", f"JobId={job}", edit)


@pytest.mark.parametrize(
    "flags, cause",
    [
        ([], "needs a host for each task, and has 0 hosts"),
        (["-n3", "-w", "n1,n2"], "needs a host for each task, and has 2 hosts"),
        (["-N2", "-w", "n1,n1"], "lists 1 node, and --nodes differs"),
        (["-w", "n1,n9"], "there is no host"),
        (["-c3", "-w", "n1,n2,n1,n1"], "Requested node configuration is not available"),
    ],
)
def test_a_list_that_cannot_be_followed_is_refused(cluster, flags, cause):
    assert cause in cluster.refused("srun", "--distribution=arbitrary", *flags, "true")
