"""`muster doctor`, and hosts that are drained while they fail a check."""

import json
import os
import platform
import resource
import shlex
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
from hardware import Sysroot
from harness import GATE, alive, process_status, until, until_equal
from hung_mount import hung_mount

QUICK = '[checks]\ninterval = "1s"\n'
needs_fuse = pytest.mark.skipif(not os.access("/dev/fuse", os.W_OK), reason="a hung mount is made with /dev/fuse")


def with_mounts(setup):
    """The start of a command that runs after `setup`, in a mount namespace of its own."""
    return ["unshare", "--mount", "sh", "-ec", f'{setup}\nexec "$@"', "sh"]


def checks_in(result):
    report = json.loads(result.stdout)
    checks = {check["name"]: f"{check['result']}: {check['found']}" for check in report["checks"]}
    failed = [check for check in report["checks"] if check["result"] == "fail"]
    assert result.returncode == bool(failed) != report["fit"], result
    assert all(check["remedy"] for check in failed)
    return checks


def examine(shell, requirements, *flags, before=(), **options):
    """Each check's result by its name, with no cluster."""
    (shell.folder / "site.toml").write_text("[[requirements]]\n" + requirements)
    return checks_in(shell.attempt(*before, "muster", "doctor", "--config=site.toml", "--json", *flags, **options))


def write(path, text, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)
    return path


def script(path, body):
    return write(path, f"#!/bin/sh\n{body}\n", 0o755)


def reason(cluster, host):
    return cluster.run("sinfo", "--noheader", "--nodes", host, "--format", "%E")


def stuck_processes():
    """Checks that have been killed, and cannot die."""
    stuck = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(TypeError):  # It ended while we looked.
            killed = int(process_status(pid, "ShdPnd"), 16) & 0x100
            if killed and process_status(pid, "Name") == "muster-admin" and process_status(pid, "State")[0] == "D":
                stuck.append(pid)
    return stuck


def test_with_nothing_required_the_clock_and_cgroups_are_still_checked(shell):
    lines = shell.run("muster", "doctor").splitlines()[1:]
    assert [line.split()[1] for line in lines] == ["architecture", "os", "clock", "cgroups"]
    assert not shell.home.exists()


def test_a_failure_has_a_line_with_its_remedy(shell):
    text = '[[requirements]]\r\narchitecture = "mips64"\r\n'
    (shell.folder / "site.toml").write_text(text, encoding="utf-16")
    result = shell.attempt("muster", "doctor", "--config", "site.toml")
    assert result.returncode == 1
    assert f"FAIL  architecture  {platform.machine()}, but mips64 is required; add it to" in result.stdout


def test_bad_input_is_refused(shell):
    write(shell.folder / "site.toml", '[[requirements]]\nfolder = "/data"\n')
    assert "line 2: unknown key 'folder'" in shell.refused("muster", "doctor", "--config=site.toml")
    assert "line 2: unknown key 'folder'" in shell.refused("muster", "config", "check", "site.toml")
    assert "No such file" in shell.refused("muster", "doctor", "--config=absent.toml")
    assert "not a role" in shell.refused("muster", "doctor", "--role=gpu")
    assert "does not go with" in shell.refused("muster", "doctor", "--cluster", "--config=site.toml")
    assert "no cluster is up" in shell.refused("muster", "doctor", "--cluster")


def test_requirements_go_by_role_and_host(shell):
    site = 'role = "compute"\nfolders = ["/absent"]\n[[requirements]]\nhosts = "lab[1-2]"\nos = "plan9"'
    compute = examine(shell, site, "--host=n1")
    assert compute["folder /absent"].startswith("fail") and compute["os"].startswith("pass")
    login = examine(shell, site, "--host=lab2", "--role=login")
    assert "folder /absent" not in login and login["os"].startswith("fail")


def test_a_joined_host_goes_by_its_membership_and_misses_its_controller(shell):
    lines = ['cluster = "c"', 'controller = "head"', "controller_port = 1", 'name = "front"', 'role = "login"']
    write(shell.home / "member.toml", "\n".join(lines))
    assert examine(shell, 'hosts = "front"\nrole = "login"\nos = "plan9"')["os"].startswith("fail")
    assert checks_in(shell.attempt("muster", "doctor", "--json"))["requirements"].startswith("fail: Unable to contact")


@pytest.mark.skipif(not shutil.which("dpkg-query"), reason="this is not a host with dpkg")
def test_packages_by_dpkg(shell):
    checks = examine(shell, 'packages = ["bash >= 4", "dpkg < 1.10", "no-such-package"]')
    assert checks["package bash"] == "pass: " + shell.run("dpkg-query", "-Wf", "${Version}", "bash")
    assert checks["package dpkg"].endswith("but dpkg < 1.10 is required")
    assert checks["package no-such-package"] == "fail: not installed"


@pytest.mark.root
def test_another_os_and_its_packages_by_rpm(shell):
    write(shell.folder / "release", 'NAME="Rocky Linux"\nID="rocky"\nID_LIKE="rhel fedora"\nVERSION_ID="8.9"\n')
    answer = "installed openssl 1:1.1.1k-9.el8\npackage rsync is not installed"
    script(shell.folder / "bin/rpm", f"echo '{answer}'; exit 1")
    rocky = with_mounts("mount --bind release /etc/os-release; PATH=$PWD/bin:$PATH")
    checks = examine(shell, 'os = ["debian >= 12", "rocky 8"]\npackages = ["openssl >= 3", "rsync"]', before=rocky)
    assert checks["os"] == "pass: rocky 8.9"
    assert checks["package openssl"] == "fail: 1:1.1.1k-9.el8, but openssl >= 3 is required"
    assert checks["package rsync"] == "fail: not installed"
    assert examine(shell, 'os = "rocky >= 8.10"', before=rocky)["os"].startswith("fail")


def test_runtime_sdk_and_conda(shell):
    script(shell.folder / "bin/podman", "echo podman version 4.3.1")
    write(shell.folder / "cuda/version.json", '{"cuda": {"name": "CUDA SDK", "version": "12.10.1"}}')
    site = f'container_runtime = "podman >= 5"\nsdk = ["cuda >= 12.2", "rocm"]\nconda_home = "{shell.folder}/conda"'
    environment = {"PATH": f"{shell.folder}/bin:{os.environ['PATH']}"}
    environment |= {"CUDA_HOME": shell.folder / "cuda", "ROCM_PATH": shell.folder / "rocm"}
    checks = examine(shell, site, env=environment)
    assert checks["container runtime podman"] == "fail: 4.3.1, but podman >= 5 is required"
    assert checks["sdk cuda"] == "pass: 12.10.1"
    assert checks["sdk rocm"].startswith("fail: not in")
    assert checks["conda home"].startswith("fail: there is no bin/conda")
    script(shell.folder / "conda/bin/conda", "")
    assert examine(shell, site, env=environment)["conda home"].startswith("pass")

    write(shell.folder / "rocm/.info/version", "6.1.2-119\n")
    script(shell.folder / "poplar/bin/popc", "echo POPLAR version 3.0.0")
    popc = f"{shell.folder}/poplar/bin/popc"
    by_path = {
        ("cuda", " 12"): "pass: 12.10.1",
        ("rocm", ">=6, <7"): "pass: 6.1.2-119",
        ("poplar/bin/popc", " >= 3.1"): f"fail: 3.0.0, but {popc} >= 3.1 is required",
        ("poplar", ""): "fail: the folder holds neither CUDA nor ROCm",
        ("absent", ""): "fail: there is no such file or folder",
    }
    checks = examine(shell, "sdk = " + json.dumps([f"{shell.folder}/{path}{bound}" for path, bound in by_path]))
    assert [checks[f"sdk {shell.folder}/{path}"] for path, _ in by_path] == list(by_path.values())


@pytest.mark.root
def test_driver_and_rdma_port(shell):
    write(shell.folder / "module/nvidia/version", "535.104.05\n")
    write(shell.folder / "class/infiniband/mlx5_0/ports/1/state", "1: DOWN\n")
    write(shell.folder / "class/infiniband/mlx5_1/ports/1/state", "4: ACTIVE\n")
    sysfs = with_mounts("mount --bind module /sys/module; mount --bind class /sys/class")

    checks = examine(shell, 'driver = ["nvidia >= 535", "amdgpu"]', before=sysfs)
    assert checks["driver nvidia"] == "pass: 535.104.05"
    assert checks["driver amdgpu"] == "fail: the kernel module is not loaded"
    for keys, result in {
        "": "pass: port 1 of mlx5_1 is ACTIVE",
        ', device = "mlx5_0"': "fail: port 1 of mlx5_0 is DOWN, not ACTIVE",
        ', device = "mlx5_1", port = 2': "fail: mlx5_1 has no port 2",
        ', device = "mlx4_0"': "fail: there is no device mlx4_0",
    }.items():
        assert examine(shell, f'rdma = {{ buffer = "1M"{keys} }}', before=sysfs)["rdma"] == result


def test_drivers_and_ports_are_sought_where_devices_are(shell):
    machine = Sysroot(shell.folder / "stand-in")
    machine.add_nvidia(1)
    machine.add_rdma()
    checks = examine(shell, 'driver = "nvidia"\nrdma = { buffer = "1M" }', env=machine.env)
    assert checks["driver nvidia"] == "pass: 550.54.15"
    assert checks["rdma"] == "pass: port 1 of mlx5_0 is ACTIVE"


@pytest.mark.skipif(0 <= resource.getrlimit(resource.RLIMIT_MEMLOCK)[1] < 2 << 20, reason="2 MiB cannot be locked here")
def test_the_buffer_is_locked_as_an_ordinary_user_even_by_root(shell):
    limited = ["prlimit", f"--memlock=0:{2 << 20}"]
    assert examine(shell, 'rdma = { buffer = "2M" }', before=limited)["locked memory"].startswith("pass")
    refusal = "fail: an ordinary user cannot lock 1G: the limit is 2048 KiB"
    assert examine(shell, "rdma = true", before=limited)["locked memory"] == refusal


@pytest.mark.root
def test_cgroups_are_a_warning_unless_required(shell):
    assert examine(shell.as_user("alice"), "")["cgroups"].startswith("warn")
    assert examine(shell.as_user("alice"), "cgroups = true")["cgroups"].startswith("fail")


@pytest.mark.root
def test_the_admins_access_is_tried_as_the_admin(shell):
    shared = shell.folder / "shared"
    shared.mkdir(0o755)
    site = f'admin = "alice"\nadmin_uid = 61001\nfolders = [{{ path = "{shared}", access = "rwx" }}]'
    checks = examine(shell, site)
    assert checks["admin alice"] == "pass: uid 61001"
    assert checks[f"folder {shared}"] == "fail: alice cannot write in it: Permission denied"

    shutil.chown(shared, group="research")
    shared.chmod(0o775)
    assert examine(shell, site)[f"folder {shared}"].startswith("pass")
    assert [(path.name, path.owner()) for path in shared.iterdir()] == [(".muster-filesystem", "alice")]
    assert examine(shell.as_user("bob"), site)[f"folder {shared}"].endswith("not tried as alice")
    read_only = with_mounts("mount --bind -o ro shared shared")
    assert examine(shell, site, before=read_only)[f"folder {shared}"].endswith("Read-only file system")

    assert examine(shell, 'admin = "bob"\nadmin_uid = 7')["admin bob"] == "fail: uid 61002, but 7 is required"
    assert examine(shell, 'admin = "dave"')["admin dave"] == "fail: there is no such account"


@pytest.mark.root
def test_filesystem_types_and_distinct_mounts(shell):
    here = shell.folder
    for name in ("data", "old", "shared/results"):
        (here / name).mkdir(parents=True)
    (here / "results").symlink_to("shared/results")
    table = [f"2 1 0:0 / {here}/data rw - nfs4 files:/data rw", f"3 1 0:0 / {here}/old rw - nfs files:/old rw,vers=3"]
    write(here / "table", "\n".join(["1 0 0:0 / / rw - ext4 /dev/sda1 rw", *table]))
    stand_in = with_mounts(
        f"mount -t tmpfs none /proc; mkdir /proc/self; cp table /proc/self/mountinfo\n"
        f"ln -s {shlex.quote(shutil.which('muster'))} /proc/self/exe"
    )
    site = f"""folders = [{{ path = "{here}/data", type = "nfs4" }}, {{ path = "{here}/old", type = "nfs4" }},
                          {{ path = "{here}/results", apart_from = "{here}/shared" }}]"""
    checks = examine(shell, site, before=stand_in)
    assert checks[f"folder {here}/data"].startswith("pass: nfs4 from files:/data")
    assert checks[f"folder {here}/old"].endswith("but nfs4 is required")
    assert checks[f"folder {here}/results"].startswith(f"fail: on the same mount as {here}/shared")
    apart = with_mounts("mount -t tmpfs none shared/results")
    assert examine(shell, site, before=apart)[f"folder {here}/results"].startswith("pass: tmpfs")


def test_a_health_script_is_ended_at_its_limit_with_its_children(shell):
    health = script(shell.folder / "health", f"sleep 600 & echo $! >{shell.folder}/child; wait")
    site = f'[checks]\nhealth = "{health}"\nhealth_time_limit = "1s"'
    assert examine(shell, site)["health"] == "fail: no answer within 1s"
    until(lambda: not alive(shell.await_pid("child")), "the script's child to end")

    script(health, "sleep 600 &")
    assert examine(shell, site.replace("1s", "1m"))["health"].startswith("pass")
    health.write_text("#!/bin/sh\r\n")
    assert examine(shell, site)["health"].startswith("fail: cannot run")


def test_a_failing_host_starts_drained_and_returns_by_itself(new_cluster):
    cluster = new_cluster()
    fault = write(cluster.folder / "n1.fault", "GPU 3 is lost \033[31m\n")
    health = script(cluster.folder / "health", f"! cat {cluster.folder}/$SLURMD_NODENAME.fault")
    cluster.configure(f'[checks]\ninterval = "1h"\nretry = "1s"\nhealth = "{health}"')
    cluster.start_daemons("controller")
    job = cluster.submit("true", "--nodelist=n1")
    cluster.start_daemons("n1", "n2")
    until_equal(lambda: cluster.host_state("n1"), "drain")
    assert reason(cluster, "n1") == r"health: GPU 3 is lost \x1b[31m (exit status 1)"
    assert "n1 fails a check" in cluster.refused("scontrol", "update", "NodeName=n1", "State=RESUME")

    cluster.restart_daemons("controller", "n1")
    report = cluster.attempt("muster", "doctor", "--cluster")
    assert report.returncode == 1 and "FAIL  n1: health" in report.stdout and "\033" not in report.stdout
    assert cluster.queue(fields="%T") == ["PENDING"]

    fault.unlink()
    assert cluster.finish(job) == "COMPLETED|0:0"
    assert reason(cluster, "n1") == "none"


def test_a_reload_brings_new_requirements_at_once(cluster):
    cluster.configure('[[requirements]]\nhosts = "n2"\npackages = "no-such-package"')
    cluster.run("muster", "reload")
    until_equal(lambda: cluster.host_state("n2"), "drain")
    assert cluster.host_state("n1") == "idle"
    assert checks_in(cluster.attempt("muster", "doctor", "--json", "--host=n2"))["clock"].startswith("pass: within 5s")
    cluster.configure()
    cluster.run("muster", "reload")
    until_equal(lambda: cluster.host_state("n2"), "idle")


def test_a_round_that_dies_fails_the_host_and_takes_its_script_along(new_cluster):
    cluster = new_cluster()
    health = script(cluster.folder / "health", f"cd {cluster.folder}; [ -e go ] && exit; echo $$ >pid; sleep 600")
    cluster.configure(f'[checks]\nhealth = "{health}"')
    cluster.start_daemons("controller", "n1")
    doctor = running = cluster.await_pid("pid")
    while (parent := int(process_status(doctor, "PPid"))) != cluster.pid_of("n1"):
        doctor = parent
    os.kill(doctor, 9)
    until_equal(lambda: reason(cluster, "n1"), "checks: muster-admin ended without a result")
    until(lambda: not alive(running), "the script to end")
    cluster.open_gate()
    cluster.run("muster", "doctor", "--cluster")
    assert cluster.host_state("n1") == "idle"


@pytest.mark.root
@needs_fuse
def test_a_hung_mount_fails_a_check_and_hangs_nothing(new_cluster):
    cluster = new_cluster()
    data = cluster.folder / "data"
    data.mkdir()
    rounds = cluster.folder / "rounds"
    health = script(cluster.folder / "health", f"echo >>{rounds}")
    cluster.boot(f'{QUICK}time_limit = "1s"\nhealth = "{health}"\n[[requirements]]\nfolders = ["{data}"]', ["n1"])
    job = cluster.submit(GATE)
    cluster.await_file("up")

    with hung_mount(data):
        until_equal(lambda: reason(cluster, "n1"), f"folder {data}: no answer within 1s")
        stuck = until(stuck_processes, "the check to be stuck")
        cluster.run("srun", f"--jobid={job}", "--overlap", "true")
        cluster.open_gate()
        assert cluster.finish(job) == "COMPLETED|0:0"

        cluster.restart_daemons("n1")
        before = rounds.stat().st_size
        until(lambda: rounds.stat().st_size >= before + 2, "two more rounds")
        assert stuck_processes() == stuck and len(stuck) == 1
        assert checks_in(cluster.attempt("muster", "doctor", "--json"))[f"folder {data}"] == "fail: no answer within 1s"
    until_equal(lambda: cluster.host_state("n1"), "idle")
    assert not stuck_processes()


@pytest.mark.root
def test_a_copy_of_a_folder_and_another_uid_are_found_out(new_cluster):
    cluster = new_cluster()
    shared = cluster.folder / "shared"
    shared.mkdir()
    shared.chmod(0o777)
    cluster.boot(f'[[requirements]]\nadmin = "alice"\nfolders = ["{shared}"]', ["n1"])
    cluster.run("srun", "true")  # So n1 has been checked, and is the reference.
    cluster.run("cp", "-a", "shared", "copy")
    write(cluster.folder / "passwd", Path("/etc/passwd").read_text().replace("alice:*:61001", "alice:*:61009"))
    astray = with_mounts("mount --bind copy shared; mount --bind passwd /etc/passwd")

    checks = checks_in(cluster.attempt(*astray, "muster", "doctor", "--json"))
    assert checks[f"folder {shared}"].startswith("fail: not the same as on n1")
    assert checks["admin alice"] == "fail: not the same as on n1: uid 61009 here, uid 61001 there"

    cluster.run(*astray, "daemon", "start", "n2")
    until_equal(lambda: cluster.host_state("n2"), "drain")
    assert reason(cluster, "n2").endswith("uid 61001 there (and 1 more)")
    assert cluster.host_state("n1") == "idle"
    result = cluster.as_user("bob").attempt("muster", "doctor", "--cluster", "--json")
    assert result.returncode == 1 and "only an admin" in result.stderr
    assert {host["host"]: host["fit"] for host in json.loads(result.stdout)["hosts"]} == {"n1": True, "n2": False}

    cluster.restart_daemons("n2")
    until_equal(lambda: cluster.host_state("n2"), "idle")

    # A new marker is seen by one host first, and must not leave it drained.
    (shared / ".muster-filesystem").unlink()
    cluster.run("scontrol", "update", "NodeName=n2", "State=DRAIN", "Reason=look")
    cluster.run("scontrol", "update", "NodeName=n2", "State=RESUME")
    until((shared / ".muster-filesystem").exists, "a new marker")
    until(lambda: cluster.as_user("bob").attempt("muster", "doctor").returncode == 0, "the hosts to agree")
    until_equal(lambda: cluster.host_state("n[1-2]"), "idle")


@pytest.mark.root
def test_hosts_that_differ_from_the_majority_are_shown(new_cluster):
    cluster = new_cluster().boot('[[hosts]]\nnames = "n3"\ncpus = 1\nmemory = "1G"')
    write(cluster.folder / "release", "ID=plan9\nVERSION_ID=4\n")
    cluster.run(*with_mounts("mount --bind release /etc/os-release"), "daemon", "start", "n3")
    until_equal(lambda: cluster.host_state("n3"), "idle")
    assert "DIFF  os: plan9 4 on n3; most compute hosts (2) have " in cluster.run("muster", "doctor", "--cluster")
    (difference,) = json.loads(cluster.run("muster", "doctor", "--cluster", "--json"))["differences"]
    assert [value["hosts"] for value in difference["values"]] == [["n1", "n2"], ["n3"]]


def test_hosts_that_join_are_checked_by_their_role(new_cluster):
    cluster = new_cluster()
    data = cluster.folder / "data"
    cluster.run("mkdir", "home", "daemons")
    site = f'{QUICK}[[hosts]]\nnames = "n1"\ncpus = 9999\n[[requirements]]\nrole = "compute"\nfolders = ["{data}"]\n'
    write(cluster.home / "muster.toml", site)
    cluster.run("muster", "init", "--address=127.0.0.1", "--port=0", "--no-jobs", "--no-start")
    cluster.start_daemons("controller")
    hosts = {}
    for name, role in {"n1": "compute", "front": "login"}.items():
        hosts[name] = replace(cluster, home=cluster.folder / f"daemons/{name}.home")
        line = cluster.run("muster", "invite", f"--role={role}").split()
        hosts[name].run(*line, f"--name={name}", "--port=0", "--no-start")
        cluster.start_daemons(name)

    until_equal(lambda: cluster.host_state("n1"), "drain")
    assert reason(cluster, "n1").startswith(f"folder {data}: cannot reach")
    checks = checks_in(hosts["n1"].attempt("muster", "doctor", "--json"))
    assert checks[f"folder {data}"].startswith("fail")
    assert checks["declared size"].startswith("warn: muster.toml declares 9999 CPUs")
    assert checks["cgroups"].endswith("(as musterd last found)")
    assert "front, a login host, against the controller's" in hosts["front"].run("muster", "doctor")

    data.mkdir()
    until_equal(lambda: cluster.host_state("n1"), "idle")
    lines = cluster.run("muster", "doctor", "--cluster").splitlines()
    problem, summary = [line for line in lines if "cgroups" not in line]
    assert problem.startswith("WARN  n1: declared size") and summary == "2 hosts, 0 failing, 0 differences."

    cluster.kill_daemons("controller")
    assert checks_in(hosts["n1"].attempt("muster", "doctor", "--json"))["requirements"].startswith("fail")


@pytest.mark.root
def test_a_closed_mount_point_with_nothing_mounted_drains_its_host(new_cluster):
    cluster = new_cluster()
    cluster.run("install", "-d", "-o", "alice", "shared")
    cluster.run("install", "-d", "-m", "0", "bare")
    cluster.boot(f'[[requirements]]\nadmin = "alice"\nfolders = ["{cluster.folder}/shared"]', ["n1"])
    cluster.run(*with_mounts("mount --bind bare shared"), "daemon", "start", "n2")
    until_equal(lambda: cluster.host_state("n2"), "drain")
    assert "not the same as on n1: no readable marker" in reason(cluster, "n2")
    assert cluster.host_state("n1") == "idle"


@pytest.mark.root
def test_with_no_admin_a_user_is_not_taken_for_the_daemons(new_cluster):
    cluster = new_cluster()
    data = cluster.folder / "data"
    data.mkdir(0o755)
    cluster.boot(f'[[requirements]]\nfolders = [{{ path = "{data}", access = "rwx" }}]', ["n1"])
    found = checks_in(cluster.as_user("bob").attempt("muster", "doctor", "--json"))[f"folder {data}"]
    assert found.startswith("warn") and found.endswith("not tried as root")


def test_the_controllers_machine_is_checked_as_what_it_is_in_the_cluster(shell):
    site = '[[requirements]]\nhosts = "box"\nos = "plan9"\n[[requirements]]\nrole = "compute"\nfolders = ["/absent"]\n'
    write(shell.home / "muster.toml", site + '[[hosts]]\nnames = "box"')
    assert checks_in(shell.attempt("muster", "doctor", "--json"))["os"].startswith("fail")
    write(shell.home / "muster.toml", site)
    shell.run("muster", "init", "--address=127.0.0.1", "--port=0", "--no-jobs", "--no-start")
    assert ", a login host, " in shell.run("muster", "doctor")
    assert "folder /absent" in checks_in(shell.attempt("muster", "doctor", "--json", "--role=compute"))


@pytest.mark.root
def test_a_health_script_runs_only_as_the_daemons_user(shell):
    health = script(shell.folder / "health", "id -un; exit 1")
    write(shell.home / "muster.toml", f'[checks]\nhealth = "{health}"')
    shutil.chown(shell.home, "alice")
    assert checks_in(shell.attempt("muster", "doctor", "--json"))["health"] == "fail: alice (exit status 1)"
    assert checks_in(shell.as_user("bob").attempt("muster", "doctor", "--json"))["health"] == "warn: not tried"
