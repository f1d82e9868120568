"""Jobs in containers, on real Podman and real Apptainer."""

import json
import os
import pwd
import signal
import subprocess
import tarfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from hardware import Sysroot
from harness import GATE, PATIENCE, Shell, alive, new_folder, until, until_equal
from images import apptainer_folder, build_image, publish
from test_terminal import CTRL_C, Terminal

pytestmark = pytest.mark.root
on_both = pytest.mark.parametrize("runtime", ["podman", "apptainer"])
HASH_OF_SECRET = "$2b$04$DNSly3Y.589S1ttrrAW7HOvLNMnhMIVeDhS/qOTyvMv/FmKEfFjcW"  # bcrypt("secret")


@dataclass(frozen=True)
class User(Shell):
    """Has an image cache of its own, and the runtimes in its PATH."""

    path: str = ""

    def start(self, *command, env=None, **options):
        own = {"PATH": self.path, "MUSTER_CONTAINER_CACHE": self.folder}
        return super().start(*command, env=own | (env or {}), **options)

    @property
    def cache(self):
        return self.folder / f"muster-containers-{pwd.getpwnam(self.user).pw_uid}"

    def processes(self):
        return set(subprocess.run(["pgrep", "-u", self.user], capture_output=True).stdout.split())


@pytest.fixture(scope="module")
def image():
    entry = '#!/bin/sh\necho "welcome, $COLOUR"\nexport ENTERED=yes\nexec "$@"\n'
    settings = {"Env": ["PATH=/bin", "COLOUR=red & 'blue'"], "WorkingDir": "/opt", "Entrypoint": ["/bin/entry"]}
    return f"--container-image={build_image(new_folder() / 'image.tar', {'bin/entry': entry}, **settings)}"


@pytest.fixture
def site(new_cluster):
    """Boots a cluster, and gives alice's shell. `before` goes before the command that starts n1."""

    def boot(runtime="podman", confine=False, env=None, before=(), user="alice"):
        cluster = new_cluster()
        choice = f'container_runtime = "{runtime}"' if runtime else ""
        cluster.configure(f'kill_wait = "1s"\n[jobs]\n{choice}', confine)
        cluster.start_daemons("controller")
        cluster.run(*before, "daemon", "start", "n1", env=env)
        until_equal(lambda: cluster.host_state("n1"), "idle")
        path = os.environ["PATH"] + ("" if runtime == "podman" else f":{apptainer_folder()}")
        return User(cluster.home, cluster.folder, user, path)

    return boot


def shared(user):
    return [f"--container-mounts={user.folder}:/shared", "--container-workdir=/shared", "--mem=500M"]


@on_both
def test_a_task_runs_in_the_image_as_its_user_with_its_streams_and_status(site, image, runtime):
    alice = site(runtime)
    (alice.folder / "input").write_text("from stdin\n")
    script = "cat /etc/image - ; id -un; echo $$ $SLURM_TASK_PID; echo oops >&2; exit 7"
    with open(alice.folder / "input") as stdin:
        result = alice.attempt("srun", image, "sh", "-c", script, stdin=stdin)
    *lines, pids = result.stdout.splitlines()
    assert (result.returncode, lines) == (7, ["test", "from stdin", "alice"]), result.stderr
    assert len(set(pids.split())) == 1
    assert "importing image" in result.stderr and "oops" in result.stderr

    again = alice.attempt("srun", image, "sh", "-c", "kill -SEGV $$")
    assert again.returncode == 128 + signal.SIGSEGV and "import" not in again.stderr
    assert "execve(): python: No such file or directory (in the container)" in alice.refused("srun", image, "python")


@on_both
def test_variables_entrypoint_identity_mounts_and_namespaces_follow_pyxis(site, image, runtime):
    alice = site(runtime)

    def inside(script, *flags, **env):
        return alice.run("srun", image, *flags, "sh", "-c", script, env={"COLOUR": "green", "OWN": "a\nb"} | env)

    assert inside('echo "$COLOUR|$OWN|$ENTERED|$PATH"').replace("\n", " ").startswith("red & 'blue'|a b||/bin")
    assert inside("echo $COLOUR", "--container-env=COLOUR") == "green"
    entered = alice.attempt("srun", image, "--container-entrypoint", "--container-entrypoint-log", "env")
    assert "ENTERED=yes" in entered.stdout.splitlines() and "welcome, red" in entered.stderr
    assert inside("pwd") == ("/opt" if runtime == "podman" else "/")

    Path(pwd.getpwnam("alice").pw_dir, "note").write_text("mine")
    assert inside("ls ~; rm -r /opt; mkdir /opt; ls /opt; echo written >/etc/image; cat /etc/image") == "written"
    script = "id -u; cat /etc/image /root/note; chown 42 /etc/image"
    assert inside(script, "--container-mount-home", PYXIS_CONTAINER_REMAP_ROOT="1") == "0\ntest\nmine"

    mounts = [f"--container-mounts=.:/a/b,{alice.folder}:/frozen:ro", "--container-mounts=tmpfs:/fast"]
    script = "for folder in /a/b /frozen /fast /etc /tmp; do touch $folder/new 2>/dev/null; echo $?; done"
    assert inside(script, *mounts, "--container-readonly").split() == ["0", "1", "0", "1", "0"]
    assert (alice.folder / "new").owner() == "alice"

    script = "for kind in net ipc uts; do readlink /proc/self/ns/$kind; done"
    hosts = set(alice.run("sh", "-c", script).split())
    assert set(inside(script).split()) == hosts
    assert not set(inside(script, "--container-unshare=net,ipc,uts").split()) & hosts


def test_tasks_share_a_container_and_jobs_share_one_import(site, image):
    alice = site()
    script = "touch /opt/old/$SLURM_PROCID; until [ $(ls /opt/old | wc -l) = 3 ]; do sleep 0.05; done"
    jobs = [alice.start("srun", "-n3", image, "sh", "-c", script) for _ in range(2)]
    errors = [job.communicate(timeout=PATIENCE)[1] for job in jobs]
    assert [job.returncode for job in jobs] == [0, 0], errors
    assert "".join(errors).count("importing image") == 1


@on_both
def test_a_script_gets_each_signal_once_and_a_kill_leaves_nothing(site, image, runtime):
    alice = site(runtime)
    before = alice.processes()
    script = "trap 'echo USR1 >>heard' USR1; trap 'echo TERM >>heard' TERM; echo $$ >pid; while :; do sleep 0.05; done"
    job = alice.submit(script, image, *shared(alice))
    pid = alice.await_pid("pid")
    for count, flags in enumerate([["--batch", "--signal=USR1"], ["--full", "--signal=TERM"]], 1):
        alice.run("scancel", *flags, job)
        until(lambda: (alice.folder / "heard").exists() and len(alice.read("heard").split()) >= count, "the signal")
    assert alice.read("heard").split() == ["USR1", "TERM"]
    alice.run("scancel", job)
    assert alice.finish(job).startswith("CANCELLED")
    assert not alive(pid) and alice.processes() <= before
    assert not [*alice.cache.glob("stage/*"), *alice.cache.glob("containers/*")]
    assert str(alice.cache) not in Path("/proc/self/mounts").read_text()


def test_a_terminal_works_and_salloc_passes_its_flags_on(site, image):
    alice = site()
    terminal = Terminal(alice, "salloc", image, *shared(alice), "srun", "--pty", "sh")
    terminal.type("sh -c 'echo $$ >pid; exec sleep 600'\n")
    sleeper = alice.await_pid("pid")
    terminal.type(CTRL_C)
    until(lambda: not alive(sleeper), "the command to end")
    terminal.type("echo $(cat /etc/image)-$(tty); exit 3\n")
    terminal.expect("test-/dev/console")
    assert terminal.status() == 3


def test_a_variable_turns_a_switch_off_and_yields_to_a_scripts_line(site, image):
    alice = site()
    assert "Read-only" in alice.refused("salloc", image, "--container-readonly", "srun", "touch", "/new")
    (alice.folder / "job").write_text(f"#!/bin/sh\n#SBATCH {image}\ncat /etc/image\n")
    alice.run("sbatch", "--wait", "--output=out", "job", env={"PYXIS_CONTAINER_IMAGE": "./none.sqsh"})
    assert alice.read("out") == "test"


def test_a_named_container_is_kept_joined_and_saved(site, image):
    alice = site()
    named = "--container-name=box"
    assert "no container named 'box'" in alice.refused("srun", named, "true")
    alice.run("srun", image, named, "sh", "-c", "echo kept >/etc/image")
    assert "exists already" in alice.refused("srun", image, f"{named}:create", "true")
    assert "is not running" in alice.refused("srun", f"{named}:exec", "true")

    job = alice.submit(GATE, named, *shared(alice))
    alice.await_file("up")
    alice.run("srun", f"--jobid={job}", f"{named}:exec", "touch", "/shared/go")
    assert alice.finish(job) == "COMPLETED|0:0"

    saving = alice.attempt("srun", "-n2", named, "--container-save=box.sqsh", "sh", "-c", "exit 4")
    assert saving.returncode == 4 and saving.stderr.count("saved the container") == 1, saving.stderr
    alice.batch("touch /more", "--container-image=./box.sqsh", "--container-save=more.sqsh")
    script = "cat /etc/image /more; pwd; echo $COLOUR"
    assert alice.run("srun", "--container-image=more.sqsh", "sh", "-c", script) == "kept\n/opt\nred & 'blue'"


@on_both
def test_images_of_every_form_run_and_a_changed_file_is_imported_again(site, runtime):
    alice = site(runtime)

    def content(name):
        return alice.run("srun", f"--container-image=./{name}", "cat", "/etc/image")

    for text in ("first", "second"):
        build_image(alice.folder / "a:docker.tar", {"etc/image": text}, docker=True)
        assert content("a:docker.tar") == text
    with tarfile.open(build_image(alice.folder / "oci.tar")) as archive:
        archive.extractall(alice.folder / "layout")
    assert content("layout") == "test"
    alice.run("sh", "-c", "mkdir own && tar -xOf ./a:docker.tar layer.tar | tar -xC own && mksquashfs own a.sqsh")
    subprocess.run(["cp", "-r", "own", "roots"], cwd=alice.folder, check=True)
    assert [content(name) for name in ("own", "roots", "a.sqsh")] == ["second"] * 3
    assert not list(alice.cache.glob("work/*"))


def test_a_sif_file_chooses_apptainer_and_podman_refuses_it(site):
    alice = site(runtime="")
    build_image(alice.folder / "image.tar", Env=["PATH=/bin", "COLOUR=red"])
    alice.run("apptainer", "build", "image.sif", "oci-archive:image.tar")
    flag = f"--container-image={alice.folder}/image.sif"
    assert alice.run("srun", flag, "sh", "-c", "echo $COLOUR") == "red"
    assert "apptainer is missing" in alice.refused("srun", flag, "true", env={"PATH": os.environ["PATH"]})
    assert "podman cannot run a SIF file" in site().refused("srun", flag, "true")


def test_a_users_own_podman_lends_its_images_and_takes_the_flags_for_the_jobs_devices(site):
    machine = Sysroot(new_folder() / "machine")
    machine.add_amd(2)
    bob = site(user="bob", env=machine.env)
    until(lambda: "gpu" in bob.run("sinfo", "-h", "-n", "n1", "-o", "%G"), "the GPUs")
    build_image(bob.folder / "image.tar", docker=True)
    env = {"XDG_RUNTIME_DIR": bob.folder / "r", "XDG_DATA_HOME": bob.folder / "data"}
    bob.run("mkdir", "-m700", "r")
    bob.run("srun", "podman", "load", "--input=image.tar", env=env)
    assert bob.run("srun", "--container-image=localhost/test:1", "cat", "/etc/image", env=env) == "test"
    assert "'localhost/other:1'" in bob.refused("srun", "--container-image=localhost/other:1", "true", env=env)

    podman = "podman --cgroup-manager=cgroupfs --runtime=runc run --rm --pull=never --network=none"
    script = f"{podman} $(muster devices --container-args) localhost/test:1 sh -c 'probe /dev/kfd /dev/dri/*'"
    assert bob.run("srun", "--gpus=1", "sh", "-c", script, env=env | machine.env).split() == ["allowed"] * 2


@pytest.fixture
def registry(shell):
    """On the loopback of a network of its own. Gives its storage, and the command that enters that network."""
    (shell.folder / "passwords").write_text(f"robot:{HASH_OF_SECRET}\n")
    settings = {
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": str(shell.folder)}},
        "http": {"addr": "127.0.0.1:5000"},
        "auth": {"htpasswd": {"realm": "test", "path": "passwords"}},
    }
    (shell.folder / "registry.json").write_text(json.dumps(settings))
    script = "ip link set lo up && exec docker-registry serve registry.json >log 2>&1"
    with shell.start("unshare", "--net", "sh", "-c", script) as server:
        shell.await_file("log")
        until(lambda: "listening on" in shell.read("log"), "the registry")
        yield shell.folder, ["nsenter", f"--target={server.pid}", "--net"]
        server.kill()


@on_both
def test_a_registrys_image_is_pulled_once_with_progress_and_on_request_again(site, registry, runtime):
    storage, enter = registry
    alice = site(runtime, before=enter)
    (alice.folder / "registries.conf").write_text('[[registry]]\nlocation = "127.0.0.1:5000"\ninsecure = true\n')
    alice.run("mkdir", "-p", "own/.config/enroot")
    (alice.folder / "own/.config/enroot/.credentials").write_text("machine 127.0.0.1 login robot password secret\n")
    env = {"HOME": alice.folder / "own", "CONTAINERS_REGISTRIES_CONF": alice.folder / "registries.conf"}
    env |= {"APPTAINER_NO_HTTPS": "1"}

    def pull(name="robot@127.0.0.1:5000#lab/tool:1", **more):
        return alice.attempt("srun", f"--container-image={name}", "cat", "/etc/image", env=env | more)

    publish(storage, "lab/tool", "1", {"etc/image": "old"})
    first = pull()
    assert first.stdout == "old", first.stderr
    assert ("Copying blob" if runtime == "podman" else "INFO:") in first.stderr
    publish(storage, "lab/tool", "1", {"etc/image": "new"})
    cached = pull("127.0.0.1:5000/lab/tool:1")
    assert (cached.stdout, cached.stderr) == ("old", "")
    assert pull(MUSTER_CONTAINER_REFRESH="1").stdout == "new"
    assert "cannot import image '127.0.0.1:5000/lab/none:latest'" in pull("127.0.0.1:5000#lab/none").stderr
    assert "no password for 'eve'" in pull("eve@127.0.0.1:5000#lab/tool:2").stderr


def write_nvidia_spec(machine, gpus):
    """As nvidia-ctk writes one."""
    folder = machine.folder
    (folder / "libcuda.so.550").write_text("driver\n")
    hook = folder / "hook"
    hook.write_text(
        "#!/usr/bin/python3\nimport json, os, sys\nbundle = json.load(sys.stdin)['bundle']\n"
        "os.symlink(sys.argv[1], json.load(open(bundle + '/config.json'))['root']['path'] + sys.argv[2])\n"
    )
    hook.chmod(0o755)
    entries = "".join(
        f"- containerEdits:\n    deviceNodes:\n    - path: /dev/nvidia{n}\n    env:\n    - HAS_{n}=1\n  name: \"{n}\"\n"
        for n in range(len(gpus))
    )
    (folder / "etc/cdi").mkdir(parents=True)
    (folder / "etc/cdi/nvidia.yaml").write_text(
        f"---\ncdiVersion: 0.7.0\ncontainerEdits:\n  hooks:\n  - args:\n    - hook\n    - libcuda.so.550\n"
        f"    - /opt/libcuda.so.1\n    hookName: createContainer\n    path: {hook}\n  mounts:\n"
        f"  - containerPath: /opt/libcuda.so.550\n    hostPath: {folder}/libcuda.so.550\n    options: [ro, bind]\n"
        f"devices:\n{entries}kind: nvidia.com/gpu\n"
    )


@on_both
@pytest.mark.parametrize("user", ["alice", "root"])
def test_a_confined_container_opens_its_own_devices_and_no_others(site, image, runtime, user):
    machine = Sysroot(new_folder() / "machine")
    gpus = machine.add_nvidia(3)
    machine.add_rdma()
    write_nvidia_spec(machine, gpus)
    owner = site(runtime, confine=True, env=machine.env, user=user)
    until(lambda: "gpu" in owner.run("sinfo", "-h", "-n", "n1", "-o", "%G"), "the GPUs")
    owner.submit(f"echo $MUSTER_DEVICES >taken; {GATE}", "--gpus=1")
    owner.await_file("up")
    mine = [gpu.id not in owner.read("taken") for gpu in gpus]

    script = (
        "probe /dev/nvidia0 /dev/nvidia1 /dev/nvidia2 /dev/nvidiactl /dev/infiniband/uverbs0 "
        "/dev/host0 /dev/host1 /dev/host2; "
        "cat /opt/libcuda.so.1; echo $CUDA_VISIBLE_DEVICES ${HAS_0:-0} ${HAS_1:-0} ${HAS_2:-0}"
    )
    expected = ["allowed" if own else "absent" for own in mine] + ["allowed"] * 2
    # A node that the user brings in is still the cgroup's to refuse.
    expected += ["allowed" if own else "denied" for own in mine] + ["driver", "0,1", *(str(int(own)) for own in mine)]
    nodes = ",".join(f"{gpu.nodes[0]}:/dev/host{n}" for n, gpu in enumerate(gpus))
    flags = ["--gpus=2", "--mem=500M", image, f"--container-mounts={nodes}"]
    assert owner.run("srun", *flags, "sh", "-c", script).split() == expected
    assert owner.batch(script, *flags).split() == expected
    assert owner.run("srun", *flags[1:], "probe", "/dev/nvidia1", "/dev/host1").split() == ["absent", "denied"]
    owner.open_gate()


def test_what_is_missing_or_wrong_is_named(site, image):
    alice = site()
    (alice.folder / "notes.tar").write_text("no image")
    for flags, message in [
        (["--container-image=./none.sqsh"], "none.sqsh': cannot read it: No such file"),
        (["--container-image=./notes.tar"], "it is no squashfs, SIF, OCI or Docker image"),
        ([image, "--container-mounts=/none:/data"], "cannot mount '/none'"),
        ([image, "--container-workdir=/none"], "cannot enter '/none' in the container"),
        ([image, "--container-save=/none/a.sqsh"], "cannot write '/none/a.sqsh'"),
    ]:
        assert message in alice.refused("srun", *flags, "true")
    assert "Invalid --container-mounts" in alice.refused("sbatch", image, "--container-mounts=data", "--wrap=true")
    assert "no effect without --container-image" in alice.attempt("srun", "--container-readonly", "true").stderr
    held = alice.attempt("sbatch", "--hold", "--container-image=./none.sqsh", "--wrap=true")
    assert held.returncode == 0 and "does not exist on this host" in held.stderr

    alice = site("apptainer")
    refusal = alice.refused("srun", image, "--container-mounts=/tmp:/data:noexec", "true")
    assert "apptainer cannot mount '/data' with noexec" in refusal


@on_both
def test_a_preempted_job_reads_its_stop_file_and_its_container_does_not_linger(site, image, runtime):
    alice = site(runtime)
    with open(alice.home / "muster.toml", "a") as configuration:
        configuration.write('grace = "10m"\n[[partitions]]\nname = "owners"\ntier = 2\n')
    alice.as_user(None).run("muster", "reload")
    script = """trap 'cat "$MUSTER_STOP_FILE" >seen; exit' TERM; touch up; while :; do sleep 0.05 & wait $!; done"""
    alice.submit(script, image, "--no-requeue", *shared(alice))
    alice.await_file("up")
    alice.batch("true", "--partition=owners", "--exclusive")
    assert 'stop_cause="preempted"' in alice.read("seen")
