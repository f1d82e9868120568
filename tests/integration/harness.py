"""Real daemons and real commands, driven from Python."""

import json
import os
import pwd
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

PATIENCE = 30  # Seconds until a wait counts as failed. Nothing passes by waiting this long.
GATE = "touch up; until [ -e go ]; do sleep 0.05; done"  # A job that says it runs, then waits to be let go.
SLURM_COMMANDS = ["sbatch", "srun", "salloc", "squeue", "sinfo", "scancel", "scontrol", "sacct", "sstat"]
SLURM_COMMANDS += ["sacctmgr", "sshare", "sprio", "sattach"]

CONFIGURATION = """\
[cluster]
name = "cluster"
default_memory_per_cpu = "100M"
confine = {confine}
{settings}

[[hosts]]
names = "n[1-2]"
cpus = 8
memory = "16000M"

[[partitions]]
name = "general"
default = true
"""


def until(condition, what, seconds=PATIENCE):
    """Polls until the condition gives something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


def until_equal(read, expected, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while (value := read()) != expected and time.monotonic() < deadline:
        time.sleep(0.02)
    assert value == expected


def process_status(pid, key):
    """One line of /proc/PID/status, or None if the process is gone."""
    with suppress(FileNotFoundError, ProcessLookupError):
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
        return next(line.split(":", 1)[1].strip() for line in lines if line.startswith(f"{key}:"))


def alive(pid):
    return (process_status(pid, "State") or "Z")[0] not in "ZX"


def supervisor_of(pid):
    """The outermost supervisor process above a job's process."""
    found = None
    while pid > 1:
        if "muster-supervisor".startswith(process_status(pid, "Name")):  # The kernel keeps 15 characters.
            found = pid
        pid = int(process_status(pid, "PPid"))
    assert found, "the process has no supervisor above it"
    return found


def new_folder():
    """A folder that every test user may write to."""
    folder = Path(tempfile.mkdtemp(prefix="", dir=os.environ["CONTAINED_DIR"]))
    folder.chmod(0o1777)
    return folder


@dataclass(frozen=True)
class Shell:
    """Runs commands as one user, in one folder, against the cluster in `home`."""

    home: Path | None
    folder: Path
    user: str | None = None  # None: whoever runs the tests.

    def as_user(self, user):
        return replace(self, user=user)

    def start(self, *command, env=None, **options):
        account = pwd.getpwnam(self.user) if self.user else pwd.getpwuid(os.geteuid())
        environment = {"PATH": os.environ["PATH"], "HOME": account.pw_dir, "DAEMON_DIR": self.folder / "daemons"}
        if self.home:
            environment["MUSTER_HOME"] = self.home
        if self.user:
            groups = os.getgrouplist(self.user, account.pw_gid)
            options |= {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": groups}
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            list(map(str, command)),
            cwd=self.folder,
            env=environment | (env or {}),
            text=True,
            errors="replace",
            **(streams | options),
        )

    def attempt(self, *command, **options):
        with self.start(*command, **options) as process:
            try:
                stdout, stderr = process.communicate(timeout=PATIENCE)
            finally:
                process.kill()
        return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)

    def run(self, *command, **options):
        """The output of a command that must succeed."""
        result = self.attempt(*command, **options)
        assert result.returncode == 0, f"{command} exited {result.returncode}: {result.stderr}"
        return result.stdout.strip()

    def refused(self, *command, **options):
        """The message of a command that must fail, and not by crashing."""
        result = self.attempt(*command, **options)
        assert result.returncode > 0 and result.returncode not in (126, 127, 134, 139), result
        assert result.stderr.strip(), f"{command} failed without saying why"
        return result.stderr

    def submit(self, script, *flags, **options):
        return self.run("sbatch", "--parsable", "--output=%j.out", *flags, "--wrap", script, **options)

    def queue(self, *filters, fields="%i"):
        return self.run("squeue", "--noheader", "--format", fields, *filters).splitlines()

    def record(self, job, fields="state,exitcode"):
        return self.run("sacct", "-X", "-n", "-P", "-j", job, "-o", fields)

    def finish(self, job, seconds=PATIENCE):
        """Waits for the job's end, and returns its state and exit code."""
        until(lambda: job not in self.queue(), f"job {job} to end", seconds)
        return self.record(job)

    def output(self, job):
        return self.read(f"{job}.out")

    def batch(self, script, *flags, **options):
        """The output of a job that must succeed."""
        job = self.submit(script, *flags, **options)
        assert self.finish(job) == "COMPLETED|0:0", self.output(job)
        return self.output(job)

    def audited_verbs(self):
        entries = json.loads(self.run("muster", "audit", "--json"))["entries"]
        return [entry["action"].split()[0] for entry in entries]

    def host_state(self, host):
        return self.run("sinfo", "--noheader", "--nodes", host, "--format", "%t")

    def read(self, name):
        return (self.folder / name).read_text().strip()

    def await_file(self, name):
        until((self.folder / name).exists, f"the file {name}")

    def await_pid(self, name):
        self.await_file(name)
        return int(until(lambda: self.read(name), f"a process id in {name}"))

    def open_gate(self):
        (self.folder / "go").touch()


@dataclass(frozen=True)
class Cluster(Shell):
    """A controller and the hosts n1 and n2, each a process of its own."""

    def configure(self, settings="", confine=False):
        self.run("mkdir", "-p", self.home, "daemons")
        (self.home / "muster.toml").write_text(CONFIGURATION.format(settings=settings, confine=str(confine).lower()))

    def boot(self, settings="", hosts=("n1", "n2"), confine=False):
        self.configure(settings, confine)
        self.start_daemons("controller", *hosts)
        for host in hosts:
            until_equal(lambda: self.host_state(host), "idle")
        return self

    def boot_with_gpus(self, settings="", partition_keys=""):
        """Each host declares four."""
        self.configure(settings)
        path = self.home / "muster.toml"
        gpus = 'cpus = 8\ngpus = [{ type = "a100", count = 4 }]'
        path.write_text(path.read_text().replace("cpus = 8", gpus) + partition_keys)
        self.start_daemons("controller", "n1", "n2")
        for host in "n1", "n2":
            until_equal(lambda: self.host_state(host), "idle")
        return self

    def start_daemons(self, *names):
        for name in names:
            self.run("daemon", "start", name)

    def kill_daemons(self, *names, signal="KILL"):
        for name in names:
            self.run("daemon", "kill", name, signal)

    def restart_daemons(self, *names, signal="KILL"):
        self.kill_daemons(*names, signal=signal)
        self.start_daemons(*names)

    def pid_of(self, name):
        return int(self.read(f"daemons/{name}.pid"))

    def shut_down(self):
        """Ends what would burden later tests. tests/support/contain ends whatever is left."""
        if (self.folder / "daemons/controller.pid").exists():
            self.attempt("scancel", "--full", "--signal=KILL", "--state=RUNNING")
        for pid_file in self.folder.glob("daemons/*.pid"):
            self.attempt("daemon", "kill", pid_file.stem)
        for log in self.folder.glob("daemons/*.log"):  # pytest shows these if the test failed.
            print(f"--- {log.name}", *log.read_text(errors="replace").splitlines()[-20:], sep="\n")
