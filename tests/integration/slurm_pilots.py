"""Partitions backed by real Slurm, used by alice: tests/integration/run --with-slurm slurm_pilots.py

The site's commands are scripts that note each call, and then run Slurm's. A test can put lines of its own between.
"""

import json
import os
import signal
import time
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
from database import Server
from hardware import Sysroot
from harness import GATE, Shell, alive, new_folder, until, until_equal
from test_failover import await_standby, leader

pytestmark = pytest.mark.root

SITE_COMMAND = """\
#!/bin/bash
[[ $* == *--test-only* ]] || {{
  echo "{name} $*" >>{folder}/calls
  [ ! -e {folder}/before-{name} ] || source {folder}/before-{name}
}}
unset SLURM_CLUSTERS  # Slurm would look it up in an accounting database, which this site lacks.
exec /usr/bin/{name} "$@"
"""


@dataclass(frozen=True)
class User(Shell):
    """Has Muster's commands first on PATH, and the site's next."""

    def start(self, *command, env=None, **options):
        programs, _, rest = os.environ["PATH"].partition(":")
        own = {"PATH": f"{programs}:{self.folder}/site:{rest}", "SLURM_CONF": os.environ["SLURM_CONF"]}
        return super().start(*command, env=own | {"TMPDIR": self.folder / "node"} | (env or {}), **options)

    def set_up(self, *flags, **options):
        return self.run("muster", "pilots", "setup", "--cpus=2", "--memory=1G", "--time=20m", *flags, **options)

    def configure(self, old, new):
        path = self.home / "muster.toml"
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
        self.run("muster", "reload")

    def before(self, command, lines):
        (self.folder / f"before-{command}").write_text(lines)

    def calls(self, command):
        return [line for line in self.read("calls").splitlines() if line.startswith(f"{command} ")]

    def slurm(self, command, *arguments):
        return self.run(f"/usr/bin/{command}", *arguments)

    def site_queue(self, fields="%i"):
        return self.slurm("squeue", "--noheader", "--format", fields).splitlines()

    def pilots(self, key="state"):
        return [pilot[key] for pilot in json.loads(self.run("muster", "pilots", "--json"))["pilots"]]

    def reason(self, job):
        return self.queue("--jobs", job, fields="%r")[0]

    def why(self, job):
        return " ".join(self.run("muster", "why", job).split())

    def kill_controller(self):
        pid = int((self.home / "controller.lock").read_text())
        os.kill(pid, signal.SIGKILL)
        until(lambda: not alive(pid), "the controller to die")

    def leftovers(self):
        return [*self.folder.glob("node/muster-pilot-*"), *self.home.glob("pilots/*")]


@pytest.fixture
def alice():
    folder = new_folder()
    user = User(folder / "home", folder, "alice")
    user.run("mkdir", "site", "node")
    user.run("touch", "calls")
    for name in "sbatch", "squeue", "scancel":
        (folder / "site" / name).write_text(SITE_COMMAND.format(name=name, folder=folder))
        (folder / "site" / name).chmod(0o755)
    yield user
    for log in [*user.home.glob("musterd.log"), *user.home.glob("pilots/*/log"), folder / "calls"]:
        print(f"--- {log}", log.read_text(errors="replace"), sep="\n")  # pytest shows these if the test failed.
    user.attempt("muster", "down")
    user.slurm("scancel", "--user=alice")
    until_equal(user.site_queue, [])


@pytest.fixture
def store():
    """A database of this test's own, since alice cannot reach the socket of the shared one."""
    server = Server()
    server.folder.chmod(0o711)
    yield server.first
    server.end()


@pytest.fixture
def spare(store, alice):
    """alice, in the folder of a standby for her cluster."""
    user = replace(alice, home=alice.folder / "spare")
    alice.set_up("--address=127.0.0.1", "--most=1", "--idle-time=1s")
    alice.run("muster", "down")
    with (alice.home / "muster.toml").open("a") as file:
        file.write(store.table)
    alice.run("muster", "store", "migrate")
    alice.run("muster", "up")
    user.run(*alice.run("muster", "invite", "--standby").split(), "--name=spare", "--address=127.0.0.1", "--port=0")
    await_standby(alice)
    yield user
    for log in user.home.glob("musterd.log"):
        print(f"--- {log}", log.read_text(errors="replace"), sep="\n")
    user.attempt("muster", "down")


def test_a_pilot_comes_when_work_waits_and_leaves_nothing_when_it_is_idle(alice):
    told = alice.set_up("--partition=general", "--account=physics", "--gpus=1", "--idle-time=1s")
    assert "may run for 18 minutes, and gets 10 minutes without --time" in told
    assert alice.run("sinfo", "--noheader", "--format=%P %t %N") == "general* idle~ general-cpu[1-4],general-gpu[1-4]"
    assert "general-cpu[1-4] (2 CPUs, 1G)" in alice.refused("sbatch", "--cpus-per-task=3", "--wrap=true")
    assert "the longest --time is 18:00" in alice.refused("sbatch", "--time=19", "--wrap=true")
    assert "4 may run at once" in alice.refused("sbatch", "--nodes=5", "--wrap=true")
    assert alice.read("calls") == ""

    job = alice.submit(GATE)
    alice.await_file("up")
    assert alice.site_queue("%a %P %C %m %l %b") == ["physics general 2 1G 20:00 N/A"]
    assert alice.pilots("jobs") == [1] and alice.pilots("site_job") == alice.site_queue()
    assert "general-cpu1" in alice.run("muster", "hosts")
    assert "would outlast its pilot" in alice.refused("scontrol", "update", f"JobId={job}", "TimeLimit=30")
    (pilot,) = alice.site_queue()
    assert alice.slurm("scontrol", "write", "batch_script", pilot, "-") == '#!/bin/sh\nexec "$@"'
    assert not any("PRIVATE KEY" in path.read_text() for path in alice.home.glob("pilots/*/**/*") if path.is_file())
    alice.open_gate()
    assert alice.finish(job) == "COMPLETED|0:0"

    until_equal(lambda: alice.pilots() + alice.site_queue() + alice.leftovers(), [])
    assert "general-cpu1" not in alice.run("muster", "hosts")
    assert len(alice.calls("sbatch")) == 1 and alice.calls("scancel") == [f"scancel --quiet {pilot}"]
    assert len(alice.calls("squeue")) <= 8  # The gaps double while it is queued, and then none is needed.


def test_no_variable_leaks_between_the_two_schedulers_and_jobs_reach_muster(alice):
    alice.set_up(env={"SBATCH_ARRAY_INX": "1-3", "SQUEUE_NAMES": "none", "CUDA_VISIBLE_DEVICES": "3"})
    script = "env >variables; srun printenv SLURMD_NODENAME; sbatch --wait --quiet --wrap 'touch inner'"
    muster = alice.run("sh", "-c", "command -v muster")
    path = "/usr/bin:/bin"
    job = alice.run(muster, "sbatch", "--parsable", "--output=%j.out", "--wrap", script, env={"PATH": path})
    assert alice.finish(job) == "COMPLETED|0:0" and alice.output(job) == "site-cpu1"
    assert (alice.folder / "inner").exists() and len(alice.site_queue()) == 1
    variables = dict(line.partition("=")[::2] for line in alice.read("variables").splitlines())
    assert variables["SLURM_JOB_ID"] == job and variables["SLURM_CPUS_ON_NODE"] == "1"
    for name in "SLURM_MEM_PER_NODE", "SLURM_CPUS_PER_TASK", "CUDA_VISIBLE_DEVICES", "SBATCH_ARRAY_INX":
        assert name not in variables
    own = Path(muster).resolve().parent
    assert variables["PATH"] == f"{own}:/usr/bin:/bin"
    assert alice.batch("command -v srun", "--export=NONE") == f"{own}/srun"
    assert alice.run(muster, "salloc", "srun", "printenv", "SLURMD_NODENAME", env={"PATH": path}) == "site-cpu1"
    assert alice.run("sinfo", "--noheader", "--format=%G") == "(null)"


def test_setup_keeps_the_account_partition_and_cluster_that_the_users_shell_names(alice):
    for command in "sbatch", "squeue", "scancel":
        alice.before(command, '[ "$SLURM_CLUSTERS" = west ] || exit 9')
    shell = {"SBATCH_ACCOUNT": "physics", "SBATCH_PARTITION": "debug"}
    alice.set_up(env=shell | {"SLURM_CLUSTERS": "west"})
    alice.run("muster", "down")
    alice.run("muster", "up", env={"SBATCH_ACCOUNT": "other", "SLURM_CLUSTERS": "east"})
    assert alice.finish(alice.submit("true", env=shell)) == "COMPLETED|0:0"
    assert alice.site_queue("%a %P") == ["physics debug"]
    assert "Cancelled 1 pilot" in alice.run("muster", "down")


@pytest.mark.parametrize("with_driver", [False, True], ids=["unknown make", "nvidia"])
def test_jobs_get_only_the_gpus_of_their_pilots_allocation(alice, with_driver):
    node = Sysroot(alice.folder / "sysroot")
    found = node.add_nvidia(4) if with_driver else []
    alice.slurm("sbatch", "--partition=debug", "--gres=gpu:1", "--output=/dev/null", "--wrap=sleep 600")
    until_equal(lambda: alice.site_queue("%T"), ["RUNNING"])
    alice.set_up("--partition=debug", "--gpus=2", "--gpu-type=a6000", env=node.env)
    assert "gpu:a6000:2" in alice.refused("sbatch", "--nodes=1", "--gpus=3", "--wrap=true")

    script = f"echo $CUDA_VISIBLE_DEVICES $MUSTER_DEVICES; touch $SLURM_JOB_ID; {GATE}"
    jobs = [alice.submit(script, "--gres=gpu:a6000:1") for _ in range(2)]
    for job in jobs:
        alice.await_file(job)
    given = sorted(alice.output(job).split() for job in jobs)
    assert [number for number, _ in given] == ["1", "2"]
    assert not with_driver or [device for _, device in given] == [found[1].id, found[2].id]
    assert alice.pilots("host") == ["debug-gpu1"]
    assert alice.run("sinfo", "--noheader", "--nodes=debug-gpu1", "--format=%G") == "gpu:a6000:2"


def test_a_pilot_with_gpus_goes_to_the_job_that_needs_them_and_then_makes_way(alice):
    alice.set_up("--gpus=1", "--most=2", "--sbatch-option=--hold")
    alice.submit(GATE, "--array=1-8")
    job = alice.submit("echo $SLURMD_NODENAME", "--gpus=1")
    until_equal(lambda: alice.reason(job), "Pilot:JobHeldUser")
    alice.configure('options = ["--hold"]', "")
    alice.slurm("scontrol", "release", ",".join(alice.pilots("site_job")))
    assert alice.finish(job) == "COMPLETED|0:0" and alice.output(job) == "site-gpu1"
    until_equal(lambda: len(alice.queue("--states=RUNNING")), 4)
    assert alice.pilots("host") == ["site-cpu1", "site-cpu2"]
    assert sum("--gres" in call for call in alice.calls("sbatch")) == 1


def test_a_pilot_that_is_given_a_whole_node_offers_all_of_it(alice):
    alice.set_up("--partition=debug", "--gpus=1", "--gpu-type=a6000", "--sbatch-option=--exclusive", "--most=1")
    alice.submit(f"echo $CUDA_VISIBLE_DEVICES >>given; {GATE}", "--gres=gpu:a6000:1", "--array=1-4")
    alice.await_file("given")
    until_equal(lambda: sorted(alice.read("given").split()), ["0", "1", "2", "3"])
    assert alice.run("sinfo", "--noheader", "--nodes=debug-gpu1", "--format=%c %G") == "8 gpu:a6000:4"
    assert alice.pilots("cpus") + alice.pilots("gpus") == [8, 4]


def test_two_pilots_share_a_node_and_a_job_and_offer_what_the_site_gave(alice):
    alice.before("sbatch", 'set -- "${@/--cpus-per-task=2/--cpus-per-task=3}"')
    alice.set_up("--partition=debug", "--most=2")
    ranks = alice.batch("srun printenv SLURMD_NODENAME | sort", "--nodes=2")
    assert ranks.split() == ["debug-cpu1", "debug-cpu2"] and alice.pilots("node") == ["n1", "n1"]
    assert alice.run("sinfo", "--noheader", "--format=%D %c %m") == "2 3 1024"
    assert alice.run("srun", "echo", "from the login node") == "from the login node"

    job = alice.submit(GATE, "--array=1-20")
    until_equal(lambda: len(alice.queue("--states=RUNNING")), 6)
    until(lambda: "no more than 2 pilots" in alice.why(job), "the job to have that reason")
    assert len(alice.calls("sbatch")) == 2
    assert "Cancelled 2 pilots" in alice.run("muster", "down")
    until_equal(lambda: alice.site_queue() + alice.leftovers(), [])

    alice.open_gate()
    alice.run("muster", "up")
    until_equal(alice.queue, [])
    assert alice.record(job, "state").split() == ["COMPLETED"] * 20


def test_slurms_reason_is_passed_on_and_a_queued_pilot_is_cancelled_when_the_work_goes(alice):
    alice.set_up("--sbatch-option=--hold", "--idle-time=1s")
    job = alice.submit("true")
    until_equal(lambda: alice.reason(job), "Pilot:JobHeldUser")
    (pilot,) = alice.site_queue()
    assert f"Slurm keeps the pilot {pilot} waiting, and gives the reason JobHeldUser" in alice.why(job)
    assert "(JobHeldUser)" in alice.run("muster", "pilots")
    alice.run("scancel", job)
    until_equal(lambda: alice.pilots() + alice.site_queue() + alice.leftovers(), [])


@pytest.mark.parametrize("flags", ["", "--full --signal=KILL", "--batch --signal=KILL"])
def test_the_jobs_of_a_pilot_that_the_site_ends_are_requeued(alice, flags):
    alice.set_up("--most=1")
    script = "[ -z $SLURM_RESTART_COUNT ] || exit 0; {}; echo $$ >$SLURM_JOB_ID; sleep 600 & wait"
    jobs = [alice.submit(script.format(trap)) for trap in ("true", "trap 'exit 3' TERM")]
    shells = [alice.await_pid(job) for job in jobs]
    alice.slurm("scancel", *flags.split(), *alice.pilots("site_job"))
    assert [alice.finish(job) for job in jobs] == ["COMPLETED|0:0"] * 2
    assert not any(map(alive, shells)) and len(alice.calls("sbatch")) == 2
    until_equal(lambda: len(alice.leftovers()), 2)  # Those of the pilot that runs now.


def test_a_pilot_that_would_end_too_soon_gets_only_shorter_jobs_and_is_replaced(alice):
    alice.before("sbatch", 'set -- "${@/--time=00:20:00/--time=5}"')
    alice.set_up("--most=1")
    alice.submit(GATE, "--time=2")
    alice.await_file("up")
    (first,) = alice.pilots("site_job")
    alice.before("sbatch", "")

    long = alice.submit("true")
    alice.batch("true", "--time=2")
    assert "with a time limit of 10 minutes it would outlast the pilots that run" in alice.why(long)
    given = alice.batch("squeue --noheader --job $SLURM_JOB_ID --format %l", "--time=10", "--time-min=1")
    assert 1 <= int(given.partition(":")[0]) < 5
    alice.open_gate()
    assert alice.finish(long) == "COMPLETED|0:0"
    assert first not in alice.pilots("site_job")


def test_setup_shows_the_sites_refusal_and_writes_nothing(alice):
    assert "invalid partition specified: none" in alice.refused("muster", "pilots", "setup", "--partition=none")
    assert "a pilot with GPUs" in alice.refused("muster", "pilots", "setup", "--gpus=9")
    assert "--most" in alice.refused("muster", "pilots", "setup", "--most=many")
    assert "Muster sets --time" in alice.refused("muster", "pilots", "setup", "--sbatch-option=--time=5")
    assert not alice.home.exists()
    assert alice.set_up().splitlines()[-1] == alice.set_up().splitlines()[-1]
    assert "has a partition site already" in alice.refused("muster", "pilots", "setup", "--most=1")


@pytest.mark.parametrize(
    "lines, word, message",
    [
        ('set -- --constraint=none "$@"', "Refused", "Invalid feature specification"),
        ('rm "$(dirname "${*: -3:1}")/member.toml"', "Failed", "member.toml"),
        ('set -- "${@/--time=00:20:00/--time=2}"', "Unfit", "1 minute for jobs"),
    ],
    ids=["refused", "broken", "too short"],
)
def test_trouble_with_pilots_is_shown_and_the_site_is_left_in_peace(alice, lines, word, message):
    alice.before("sbatch", lines)
    alice.set_up("--most=1")
    start = time.monotonic()
    job = alice.submit("true")
    until(lambda: message in (told := alice.run("muster", "pilots")) and "There is no pilot" in told, "the problem")
    until(lambda: "next try at" in alice.run("muster", "pilots"), "the time of the next try")
    until(lambda: alice.reason(job) == f"Pilot:{word}" and message in alice.why(job), "the job to have that reason")
    assert len(alice.calls("sbatch")) <= 1 + (time.monotonic() - start) // 10

    alice.before("sbatch", "")
    alice.run("muster", "reload")
    assert alice.finish(job) == "COMPLETED|0:0"


def test_a_controller_serves_while_sbatch_hangs_and_after_a_crash_finds_that_pilot(alice):
    alice.before("sbatch", '/usr/bin/sbatch --hold "$@" >/dev/null; exec sleep 600')
    alice.set_up()
    job = alice.submit(GATE)
    (pilot,) = until(alice.site_queue, "the site to have a pilot")
    assert alice.pilots() == ["submitting"] and alice.reason(job) == "Pilot:Submitting"
    alice.kill_controller()
    alice.run("muster", "up")
    until_equal(lambda: alice.pilots("site_job"), [pilot])

    alice.slurm("scontrol", "release", pilot)
    alice.await_file("up")
    alice.kill_controller()
    alice.before("squeue", "exec sleep 600")
    alice.run("muster", "up")
    alice.open_gate()
    assert alice.finish(job) == "COMPLETED|0:0" and alice.batch("echo $SLURMD_NODENAME") == "site-cpu1"
    assert len(alice.calls("sbatch")) == 1

    alice.kill_controller()
    alice.before("squeue", "")
    assert "Cancelled 1 pilot" in alice.run("muster", "down")
    until_equal(lambda: alice.site_queue() + alice.leftovers(), [])


def test_while_the_sites_squeue_fails_that_is_shown_and_no_pilot_is_taken_for_lost(alice):
    alice.set_up("--cpus=1", "--most=2")
    first = alice.submit(GATE)
    alice.await_file("up")
    alice.before("squeue", "echo 'slurm_load_jobs error: Socket timed out' >&2; exit 1")
    second = alice.submit("true", "--nodelist=site-cpu2")
    until_equal(lambda: alice.reason(second), "Pilot:SiteAway")
    assert "Socket timed out" in alice.why(second) and "Socket timed out" in alice.run("muster", "pilots")
    alice.before("squeue", "")
    assert alice.finish(second) == "COMPLETED|0:0" and len(alice.calls("sbatch")) == 2
    assert alice.queue(fields="%i %T") == [f"{first} RUNNING"] and not alice.calls("scancel")

    alice.before("squeue", "echo 'Socket timed out' >&2; exit 1")
    assert "pilots may be left at the site: Socket timed out" in alice.refused("muster", "down")
    alice.before("squeue", "")
    assert "Cancelled 2 pilots" in alice.run("muster", "down")


def test_a_pilot_whose_controller_stays_away_ends_with_its_jobs(alice):
    alice.set_up()
    alice.configure("[pilots]\n", '[pilots]\ncontroller_wait = "4s"\n')
    alice.submit("echo $$ >pid; sleep 600")
    shell = alice.await_pid("pid")
    (log,) = alice.pilots("log")
    alice.kill_controller()
    until_equal(alice.site_queue, [])
    assert not alive(shell) and not list(alice.folder.glob("node/muster-pilot-*"))
    assert "has not been reached for 4 seconds" in Path(log).read_text()


def fail_over(alice, spare):
    musterd = int((alice.home / "relay.lock").read_text())
    os.kill(musterd, signal.SIGSTOP)  # Or it would start another controller, which might lead again.
    try:
        alice.kill_controller()
    finally:
        os.kill(musterd, signal.SIGKILL)
    until_equal(lambda: leader(spare), "spare")


def test_a_standby_takes_over_a_running_pilot_and_releases_it_when_its_job_is_done(alice, spare):
    job = alice.submit(f"echo started >>ran; {GATE}; srun echo stepped >>ran")
    alice.await_file("up")
    (pilot,) = alice.site_queue()

    fail_over(alice, spare)
    until_equal(spare.pilots, ["running"])
    assert spare.pilots("site_job") == [pilot] and spare.pilots("jobs") == [1]
    spare.open_gate()
    assert spare.finish(job) == "COMPLETED|0:0" and spare.read("ran").split() == ["started", "stepped"]

    until_equal(lambda: spare.pilots() + spare.site_queue() + alice.leftovers(), [])
    assert len(spare.calls("sbatch")) == 1 and spare.calls("scancel") == [f"scancel --quiet {pilot}"]


def test_a_pilot_that_starts_after_a_failover_finds_the_new_leader(alice, spare):
    fail_over(alice, spare)
    assert spare.finish(spare.submit("true")) == "COMPLETED|0:0"


def test_down_leaves_the_pilots_on_a_dead_leaders_machine_and_cancels_them_on_the_new_leaders(alice, spare):
    alice.submit(GATE)
    alice.await_file("up")
    fail_over(alice, spare)
    until_equal(spare.pilots, ["running"])
    assert "another controller may lead" in alice.run("muster", "down")
    assert alice.calls("scancel") == []
    assert "Cancelled 1 pilot" in spare.run("muster", "down")
    until_equal(alice.site_queue, [])


def test_down_on_the_standby_and_then_on_the_leader_leaves_no_pilot(alice, spare):
    alice.submit(GATE)
    alice.await_file("up")
    spare.run("muster", "down")
    assert alice.calls("scancel") == []
    assert "Cancelled 1 pilot" in alice.run("muster", "down")
