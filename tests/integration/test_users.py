"""Jobs run as their owner, and are closed to everyone else but admins."""

from dataclasses import replace

import pytest
from harness import GATE, until, until_equal

pytestmark = pytest.mark.root

SCRIPT_SECRET = "secret-in-the-script"
ENVIRONMENT_SECRET = "secret-in-the-environment"

# Each takes a job id. The first word says which state the job must be in for the owner to be allowed it.
CHANGES = {
    "cancel": "running scancel {}",
    "signal": "running scancel --batch --signal=USR1 {}",
    "requeue": "running scontrol requeue {}",
    "suspend": "running scontrol suspend {}",
    "step": "running srun --jobid={} --overlap true",
    "rename": "pending scontrol update JobId={} JobName=changed",
    "hold": "pending scontrol hold {}",
    "release": "held scontrol release {}",
}


@pytest.fixture
def cluster(new_cluster):
    return new_cluster().boot('admins = ["carol"]')


@pytest.fixture
def alice(cluster):
    return cluster.as_user("alice")


@pytest.fixture
def bob(cluster):
    return cluster.as_user("bob")


@pytest.fixture
def secret_job(alice):
    job = alice.submit(f": {SCRIPT_SECRET}; {GATE}", env={"TOKEN": ENVIRONMENT_SECRET})
    alice.await_file("up")
    return job


def job_for(owner, change):
    state, *command = change.split()
    job = owner.submit(GATE, *{"running": [], "pending": ["--begin=now+1hour"], "held": ["--hold"]}[state])
    if state == "running":
        owner.await_file("up")
    return job, [word.format(job) for word in command]


@pytest.mark.parametrize("launcher", ["", "srun"])
def test_a_job_has_its_owners_identity(alice, launcher):
    script = "grep -E '^(Uid|Gid|Groups|CapEff):' /proc/self/status"
    words = alice.batch(f"{launcher} {script}").split()
    assert " ".join(words) == (
        "Uid: 61001 61001 61001 61001 Gid: 61001 61001 61001 61001 Groups: 61001 61100 CapEff: 0000000000000000"
    )


@pytest.mark.parametrize("launch", ["srun sh -c", "sbatch --quiet --wait --output=out --wrap"])
def test_a_job_has_its_submitters_umask_and_limits(alice, launch):
    report = "{ umask; ulimit -Sn; ulimit -Ss; } >seen"
    alice.run("bash", "-c", f"umask 027; ulimit -Sn 321; ulimit -Ss 4444; {launch} '{report}'")
    assert alice.read("seen").split() == ["0027", "321", "4444"]


def test_a_job_inherits_no_descriptor_of_the_daemons(alice):
    assert alice.run("srun", "sh", "-c", "ls /proc/$$/fd; true").split() == ["0", "1", "2"]


def test_output_files_and_their_new_folders_belong_to_the_owner(alice):
    assert alice.finish(alice.submit("true", "--output=logs/out")) == "COMPLETED|0:0"
    assert [(alice.folder / name).owner() for name in ("logs", "logs/out")] == ["alice", "alice"]


@pytest.mark.parametrize("flag", ["--output=closed/file", "--error=link", "--output=closed/new/out", "--input=link"])
def test_paths_are_opened_with_the_owners_rights(cluster, alice, flag):
    cluster.run("sh", "-c", "mkdir -m 700 closed; echo precious >closed/file; ln -s closed/file link")
    job = alice.submit("cat >copy; echo overwritten", flag)
    assert alice.finish(job).startswith("FAILED")
    assert cluster.run("ls", "closed") == "file"
    assert cluster.read("closed/file") == "precious"
    assert not (cluster.folder / "copy").exists()


def test_only_the_owner_and_admins_get_the_script(cluster, bob, secret_job):
    fetch = ("scontrol", "write", "batch_script", secret_job, "-")
    assert SCRIPT_SECRET not in bob.refused(*fetch)
    for user in ("alice", "carol", "root"):
        assert SCRIPT_SECRET in cluster.as_user(user).run(*fetch)


def test_reports_show_others_neither_script_nor_environment(bob, secret_job):
    for command in (["scontrol", "-d", "show", "job"], ["squeue", "-o", "%all"], ["sacct", "-a", "-P", "-o", "ALL"]):
        assert "secret-in" not in bob.run(*command)


def test_the_clusters_files_show_others_neither_script_nor_environment(cluster, bob, secret_job):
    for secret in (SCRIPT_SECRET, ENVIRONMENT_SECRET):
        search = ("grep", "--recursive", "--files-with-matches", secret, cluster.home)
        assert cluster.run(*search)
        assert bob.attempt(*search).stdout == ""


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_another_user_cannot_touch_a_job(alice, bob, change):
    job, command = job_for(alice, change)
    before = alice.queue(fields="%i %T %r %j")
    assert "denied" in bob.refused(*command)
    assert alice.queue(fields="%i %T %r %j") == before


@pytest.mark.parametrize("name", [name for name in CHANGES if name != "step"])
def test_an_admin_can(cluster, alice, name):
    _, command = job_for(alice, CHANGES[name])
    cluster.as_user("carol").run(*command)


def test_cancelling_by_filter_spares_other_users_jobs(alice, bob):
    theirs = alice.submit("true", "--hold", "--job-name=same")
    bob.submit("true", "--hold", "--job-name=same")
    bob.attempt("scancel", "--name=same")
    bob.attempt("scancel", "--user=alice")
    assert alice.queue() == [theirs]


def test_an_owner_cannot_undo_an_admins_hold(cluster, alice):
    job = alice.submit("true", "--begin=now+1hour")
    cluster.as_user("carol").run("scontrol", "hold", job)
    alice.refused("scontrol", "release", job)
    assert alice.queue(fields="%r") == ["JobHeldAdmin"]


def test_only_an_admin_raises_a_running_jobs_time_limit(cluster, alice):
    job = alice.submit(GATE, "--time=10")
    alice.await_file("up")
    extend = ("scontrol", "update", f"JobId={job}", "TimeLimit=20")
    alice.refused(*extend)
    assert alice.queue(fields="%l") == ["10:00"]
    cluster.as_user("carol").run(*extend)
    assert alice.queue(fields="%l") == ["20:00"]


def test_only_an_admin_drains_a_host(cluster, bob):
    drain = ("scontrol", "update", "NodeName=n1", "State=DRAIN", "Reason=test")
    bob.refused(*drain)
    assert bob.host_state("n1") == "idle"
    cluster.as_user("carol").run(*drain)
    assert bob.host_state("n1") == "drain"


@pytest.mark.parametrize("user, joins", [("root", True), ("bob", False)])
def test_only_the_clusters_owner_can_be_an_agent(new_cluster, user, joins):
    cluster = new_cluster().boot(hosts=["n1"])
    # A folder of the user's own, so that it is the controller that refuses and not the file system.
    newcomer = replace(new_cluster(), user=user)
    newcomer.configure()
    newcomer.run("ln", "-s", cluster.home / "muster.sock", newcomer.home)
    with open(newcomer.folder / "log", "w") as log, newcomer.start("musterd", "--agent", "n2", stderr=log) as agent:
        try:
            if joins:
                until_equal(lambda: cluster.host_state("n2"), "idle")
            else:
                until(lambda: "denied" in newcomer.read("log"), "the agent to be refused")
                assert cluster.host_state("n2") != "idle"
        finally:
            agent.kill()


def test_a_job_that_root_submits_for_a_user_has_none_of_roots_groups(cluster):
    assert cluster.batch("id -G", "--uid=alice") == cluster.run("id", "-G", "alice")
