"""The site's prolog and epilog, and each job's scratch folder."""

import os
import signal
import stat
import subprocess
from pathlib import Path

import pytest
from harness import GATE, PATIENCE, alive, supervisor_of, until, until_equal

# Site scripts start in the cluster's working folder. These say that they run, and wait to be let go.
WAITING_PROLOG = "echo $$ >prolog.pid; until [ -e prolog.go ]; do sleep 0.05; done; touch prolog.done"
WAITING_EPILOG = "echo $$ >epilog.pid; until [ -e epilog.go ]; do sleep 0.05; done; echo ended >>epilog.done"

# The test run's cgroup is not alice's, so her own cluster tracks jobs without one.
as_each_kind_of_daemon = pytest.mark.parametrize("user", [None, pytest.param("alice", marks=pytest.mark.root)])


@pytest.fixture
def site(new_cluster):
    """Boots a cluster with these scripts, and with a scratch folder."""

    def boot(user=None, hosts=("n1",), settings="", **scripts):
        cluster = new_cluster(user)
        lines = ['kill_wait = "1s"', "[jobs]", f'scratch = "{cluster.folder}/scratch"', settings]
        for key, text in scripts.items():
            path = cluster.folder / key
            path.write_text(f"#!/bin/sh\ncd {cluster.folder}\n{text}\n")
            path.chmod(0o755)
            lines.append(f'{key} = "{path}"')
        return cluster.boot("\n".join(lines), hosts)

    return boot


def reason(cluster, host="n1"):
    until(lambda: cluster.host_state(host).startswith("drain"), f"{host} to be drained")
    return cluster.run("sinfo", "--noheader", "--nodes", host, "--format=%E")


def variables(cluster, name):
    return dict(line.split("=", 1) for line in cluster.read(name).splitlines())


def scratch_contents(cluster):
    return sorted(os.listdir(cluster.folder / "scratch"))


def touch(cluster, *names):
    for name in names:
        (cluster.folder / name).touch()


def test_the_scripts_run_on_each_host_with_slurms_variables_and_none_of_the_jobs(site):
    cluster = site(hosts=("n1", "n2"), prolog="env >$SLURMD_NODENAME.before", epilog="env >$SLURMD_NODENAME.after")
    job = cluster.submit("srun true; exit 3", "-N2", "--comment=a $b", env={"BASH_ENV": "/trap", "SLURM_TRAP": "1"})
    assert cluster.finish(job) == "FAILED|3:0"
    for host in ("n1", "n2"):
        before, after = variables(cluster, f"{host}.before"), variables(cluster, f"{host}.after")
        assert not {"BASH_ENV", "SLURM_TRAP", "HOME", "DAEMON_DIR"} & (before.keys() | after.keys())
        assert (before["SLURM_SCRIPT_CONTEXT"], after["SLURM_SCRIPT_CONTEXT"]) == ("prolog_slurmd", "epilog_slurmd")
        expected = {
            "SLURM_JOB_ID": job,
            "SLURM_JOB_UID": str(os.geteuid()),
            "SLURM_JOB_NODELIST": "n[1-2]",
            "SLURM_JOB_COMMENT": "a $b",
            "SLURM_JOB_WORK_DIR": str(cluster.folder),
            "SLURM_JOB_STDOUT": f"{cluster.folder}/{job}.out",
            "SLURM_TMPDIR": f"{cluster.folder}/scratch/{job}",
        }
        assert expected.items() <= before.items() & after.items()
    last = variables(cluster, "n1.after")
    assert (last["SLURM_JOB_EXIT_CODE"], last["SLURM_JOB_EXIT_CODE2"]) == ("768", "3:0")


def test_a_step_and_its_input_wait_for_the_prolog_across_an_agents_restart(site):
    cluster = site(prolog=WAITING_PROLOG)
    with cluster.start("srun", "sh", "-c", "ls prolog.done; cat", stdin=subprocess.PIPE) as srun:
        srun.stdin.write("early\n")
        srun.stdin.flush()
        cluster.await_pid("prolog.pid")
        until(lambda: cluster.queue("--steps"), "the step")
        cluster.restart_daemons("n1")
        touch(cluster, "prolog.go")
        assert srun.communicate("late\n", timeout=PATIENCE)[0] == "prolog.done\nearly\nlate\n"
    assert srun.returncode == 0


@as_each_kind_of_daemon
def test_a_job_cancelled_in_its_prolog_never_starts_but_both_scripts_finish(site, user):
    cluster = site(user, prolog=WAITING_PROLOG, epilog="ls prolog.done >epilog.saw")
    job = cluster.submit("touch ran")
    cluster.await_pid("prolog.pid")
    with cluster.start("srun", "--jobid", job, "touch", "ran") as srun:
        until(lambda: f"{job}.0" in cluster.queue("--steps"), "the step")
        cluster.run("scancel", job)
        assert srun.wait(PATIENCE) != 0
    assert cluster.queue(fields="%T") == ["COMPLETING"]
    touch(cluster, "prolog.go")
    assert cluster.finish(job).startswith("CANCELLED")
    assert cluster.read("epilog.saw") == "prolog.done"
    assert not (cluster.folder / "ran").exists()
    assert (cluster.host_state("n1"), scratch_contents(cluster)) == ("idle", [])


@as_each_kind_of_daemon
def test_a_job_suspended_in_its_prolog_starts_when_it_is_resumed(site, user):
    cluster = site(user, prolog=WAITING_PROLOG)
    job = cluster.submit("ls resumed")
    prolog = cluster.await_pid("prolog.pid")
    cluster.run("scontrol", "suspend", job)
    touch(cluster, "prolog.go")
    until(lambda: not alive(prolog), "the prolog to end")
    assert cluster.queue(fields="%T") == ["SUSPENDED"]
    touch(cluster, "resumed")
    cluster.run("scontrol", "resume", job)
    assert cluster.finish(job) == "COMPLETED|0:0"


def test_a_failed_prolog_drains_its_host_and_the_job_goes_elsewhere(site):
    prolog = '[ $SLURMD_NODENAME = n2 ] || { seq 9999; printf "no \\033[1mGPU" >&2; exit 4; }'
    cluster = site(prolog=prolog, epilog="echo $SLURMD_NODENAME >>epilogs")
    job = cluster.submit("echo $SLURMD_NODENAME >>ran")
    why = reason(cluster)
    assert why.startswith(f"job {job}: the prolog '{cluster.folder}/prolog' exited with status 4: ...")
    assert why.endswith("9999 / no \\x1b[1mGPU")
    cluster.start_daemons("n2")
    assert cluster.finish(job) == "COMPLETED|0:0"
    assert (cluster.read("ran"), cluster.read("epilogs")) == ("n2", "n1\nn2")


def test_srun_says_that_the_prolog_failed(site):
    cluster = site(prolog=f"{WAITING_PROLOG}; echo no licence; exit 1")
    with cluster.start("srun", "touch", "ran") as srun:
        cluster.await_pid("prolog.pid")
        supervisor = supervisor_of(cluster.await_pid("prolog.pid"))
        until(lambda: len(Path(f"/proc/{supervisor}/task/{supervisor}/children").read_text().split()) == 2, "the step")
        touch(cluster, "prolog.go")
        assert "exited with status 1: no licence" in srun.communicate(timeout=PATIENCE)[1]
    assert srun.returncode != 0 and not (cluster.folder / "ran").exists()


@pytest.mark.parametrize("script", ["prolog", "epilog"])
def test_an_overrun_kills_all_that_the_script_started(site, script):
    text = "setsid sleep 600 & echo $! >child.pid; echo mounting; sleep 600"
    cluster = site(settings=f'{script}_time_limit = "1s"', **{script: text})
    job = cluster.submit("true", "--no-requeue")
    assert reason(cluster).endswith(f"ran over its {script}_time_limit of 1 s: mounting")
    assert not alive(cluster.await_pid("child.pid"))
    assert cluster.finish(job).startswith({"prolog": "NODE_FAIL", "epilog": "COMPLETED"}[script])
    assert scratch_contents(cluster) == []


def test_a_script_that_cannot_run_is_explained(site):
    cluster = site(prolog="true")
    path = cluster.folder / "prolog"
    cases = [
        (b"#!/usr/bin/env sh\r\ntrue\r\n", 0o755, "saved with Windows line ends"),
        ("#!/bin/sh\n".encode("utf-8-sig"), 0o755, "saved with a byte-order mark"),
        ("#!/bin/sh\n".encode("utf-16"), 0o755, "saved with UTF-16"),
        (b"true\n", 0o755, "start it with a line such as #!/bin/sh"),
        (b"#!/no/shell\n", 0o755, "bad interpreter(/no/shell)"),
        (b"#!/bin/sh\n", 0o644, "not executable"),
        (None, None, "cannot find it: No such file"),
    ]
    for content, mode, cause in cases:
        path.unlink()
        if content:
            path.write_bytes(content)
            path.chmod(mode)
        job = cluster.submit("true", "--no-requeue")
        assert cause in reason(cluster)
        assert cause in cluster.record(job, "systemcomment")
        cluster.run("scontrol", "update", "NodeName=n1", "State=RESUME")


def test_the_host_stays_held_until_the_epilog_has_ended(site):
    cluster = site(epilog=WAITING_EPILOG)
    first = cluster.submit("true", "--exclusive")
    second = cluster.submit("cat epilog.done", "--exclusive")
    cluster.await_pid("epilog.pid")
    cluster.restart_daemons("n1")
    until_equal(lambda: cluster.queue("-j", second, fields="%T %r"), ["PENDING Resources"])
    touch(cluster, "epilog.go")
    assert [cluster.finish(first), cluster.finish(second)] == ["COMPLETED|0:0"] * 2
    assert cluster.output(second) == "ended"


@as_each_kind_of_daemon
def test_a_daemon_that_the_prolog_starts_is_there_for_the_epilog(site, user):
    cluster = site(user, prolog="sleep 600 & echo $! >daemon.pid", epilog="cat /proc/$(cat daemon.pid)/status >saw")
    cluster.batch("true")
    assert "State:" in cluster.read("saw") and alive(cluster.await_pid("daemon.pid"))
    os.kill(cluster.await_pid("daemon.pid"), signal.SIGKILL)


@pytest.mark.parametrize("agent_is_down", [False, True])
def test_the_clean_up_is_still_done_when_the_supervisor_dies(site, agent_is_down):
    cluster = site(epilog=f'ls "$SLURM_TMPDIR" >saw; {WAITING_EPILOG}')
    job = cluster.submit(f'touch "$TMPDIR/work"; echo $$ >job.pid; {GATE}', "--no-requeue")
    script = cluster.await_pid("job.pid")
    if agent_is_down:
        cluster.kill_daemons("n1")
    os.kill(supervisor_of(script), signal.SIGKILL)
    if agent_is_down:
        cluster.start_daemons("n1")
    cluster.await_pid("epilog.pid")
    assert not alive(script) and cluster.read("saw") == "work"
    cluster.submit("touch other")  # The agent is not waiting for the epilog.
    cluster.await_file("other")
    touch(cluster, "epilog.go")
    assert cluster.finish(job).startswith("NODE_FAIL")
    until_equal(lambda: (cluster.host_state("n1"), scratch_contents(cluster)), ("idle", []))


def test_a_jobs_result_outlives_a_supervisor_that_dies_in_the_epilog(site):
    cluster = site(epilog=WAITING_EPILOG)
    job = cluster.submit("echo once >>ran; exit 5")
    first = cluster.await_pid("epilog.pid")
    os.kill(supervisor_of(first), signal.SIGKILL)
    until(lambda: cluster.await_pid("epilog.pid") != first, "the epilog to run again")
    assert not alive(first)
    touch(cluster, "epilog.go")
    assert cluster.finish(job) == "FAILED|5:0"
    assert (cluster.read("ran"), cluster.read("epilog.done"), scratch_contents(cluster)) == ("once", "ended", [])


def test_an_epilog_that_always_takes_its_supervisor_down_drains_the_host(site):
    cluster = site(epilog="kill -KILL $PPID")
    assert cluster.finish(cluster.submit("true")) == "COMPLETED|0:0"
    assert "its supervisor died twice" in reason(cluster)


def test_tmpdir_is_the_scratch_folder_unless_the_user_chose_one(site):
    cluster = site()
    show = "printenv TMPDIR SLURM_TMPDIR MUSTER_SCRATCH"
    scratch = f"{cluster.folder}/scratch"
    assert cluster.batch(show, env={"TMPDIR": "/tmp"}).split() == [f"{scratch}/1"] * 3
    assert cluster.batch(show, env={"TMPDIR": "/big"}).split() == ["/big"] + [f"{scratch}/2"] * 2
    assert cluster.batch(f"TMPDIR=$TMPDIR/part srun {show}").split() == [f"{scratch}/3/part"] + [f"{scratch}/3"] * 2
    cluster.batch(f"sbatch --wait --output=5.out --wrap '{show}'")
    assert cluster.output(5).split() == [f"{scratch}/5"] * 3


def test_hosts_that_share_a_scratch_folder_keep_it_until_the_last_is_done(site):
    cluster = site(hosts=("n1", "n2"), epilog=f"[ $SLURMD_NODENAME = n1 ] || {{ {WAITING_EPILOG}; }}")
    job = cluster.submit("srun sh -c 'touch $TMPDIR/$SLURMD_NODENAME'", "-N2")
    cluster.await_pid("epilog.pid")
    until_equal(lambda: cluster.host_state("n1"), "idle")
    assert sorted(os.listdir(cluster.folder / "scratch" / job)) == ["n1", "n2"]
    touch(cluster, "epilog.go")
    assert cluster.finish(job) == "COMPLETED|0:0"
    assert scratch_contents(cluster) == []


@as_each_kind_of_daemon
def test_scratch_is_removed_whatever_it_holds_and_no_link_is_followed(site, user):
    cluster = site(user)
    cluster.batch(
        """mkdir precious; touch precious/data; home=$PWD; cd $TMPDIR
        ln -s $home/precious link; mkfifo pipe; mkdir -p locked/inner; touch locked/inner/file
        chmod 0 locked/inner; chmod 500 locked; mkdir -p $(printf 'deep/%.0s' $(seq 700)); chmod 500 ."""
    )
    assert (cluster.host_state("n1"), scratch_contents(cluster)) == ("idle", [])
    assert (cluster.folder / "precious/data").exists()


@pytest.mark.root
def test_scratch_is_the_users_own_whatever_had_its_name(site):
    cluster = site(prolog='touch "$SLURM_TMPDIR/staged"')
    scratch = cluster.folder / "scratch"
    cluster.run("install", "-d", "-m", "1777", scratch)
    cluster.as_user("bob").run("sh", "-c", "mkdir bobs scratch/2 scratch/.2.hosts; touch scratch/2/data")
    cluster.as_user("bob").run("ln", "-s", cluster.folder / "bobs", "scratch/1")
    for _ in range(2):
        assert cluster.as_user("alice").batch('stat -c "%U %a %F" $TMPDIR; ls $TMPDIR') == "alice 700 directory\nstaged"
    bobs = cluster.folder / "bobs"
    assert (bobs.owner(), stat.S_IMODE(bobs.stat().st_mode), os.listdir(bobs)) == ("bob", 0o755, [])
    assert [name.split("-")[0] for name in scratch_contents(cluster)] == [".2.hosts.found", "1.found", "2.found"]
    assert list(scratch.glob("2.found-*/data"))


@pytest.mark.root
def test_a_mount_left_in_scratch_is_not_entered(site):
    cluster = site(prolog="at=$SLURM_TMPDIR/mounted; mkdir data $at; touch data/set; mount --bind data $at")
    job = cluster.submit("touch $TMPDIR/work")
    assert f"something is mounted on '{cluster.folder}/scratch/{job}/mounted'" in reason(cluster)
    cluster.run("umount", f"scratch/{job}/mounted")
    assert os.listdir(cluster.folder / "data") == ["set"]
    assert os.listdir(cluster.folder / "scratch" / job) == ["mounted"]


def test_a_scratch_folder_in_which_anyone_can_rename_is_refused(site):
    cluster = site()
    cluster.run("install", "-d", "-m", "777", "scratch")
    cluster.submit("true")
    assert "give it mode 755 or 1777" in reason(cluster)
    assert scratch_contents(cluster) == []


@pytest.mark.root
def test_a_scratch_folder_that_a_user_owns_is_refused(site):
    cluster = site()
    cluster.run("install", "-d", "-m", "1777", "-o", "bob", "scratch")
    cluster.submit("true")
    assert "belongs to bob" in reason(cluster)
    assert scratch_contents(cluster) == []


def test_a_job_completes_during_its_epilog_and_keeps_its_result_if_the_host_is_then_lost(site):
    cluster = site(epilog=WAITING_EPILOG)
    job = cluster.submit("exit 3")
    cluster.await_file("epilog.pid")
    until_equal(lambda: cluster.queue(fields="%T"), ["COMPLETING"])
    cluster.kill_daemons("n1")
    until(lambda: cluster.host_state("n1").endswith("*"), "the host to be missed")
    cluster.run("scontrol", "update", "NodeName=n1", "State=DOWN", "Reason=lost")
    assert cluster.finish(job) == "FAILED|3:0"
    touch(cluster, "epilog.go")
