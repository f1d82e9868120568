"""The commands of the guides in docs/, read from the pages and run in their order.

In a `console` block, a line with a prompt is a command: `$` is alice's, `head#` is root's on that machine, and
`alice@login$` is hers on that one. It must succeed and print the lines below it, whole and in that order, among any
others. There, `...` stands for any text, and several blanks count as one.

A comment on the line before a block, which a reader does not see, changes that:

    <!-- not run: REASON -->
    <!-- exits 1 -->            its first command must fail
    <!-- save as FILE -->
    <!-- add to muster.toml -->

`<!-- meanwhile: head# COMMAND -->` stands by itself, and does what the text around it only tells of.
"""

import re
import shutil
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest
from hardware import Sysroot
from harness import PATIENCE, until_equal

DOCS = Path(__file__).parents[2] / "docs"
PART = re.compile(r"^(?:<!-- ([^\n]*) -->\n)?```(\w*)\n(.*?)^```$|^<!-- ([^\n]*) -->$", re.MULTILINE | re.DOTALL)
PROMPT = re.compile(r"(?:(\w+)@)?(\w*)([#$]) (.+)")
# These only look, at what daemons may still be bringing about, so they are repeated until they show it.
LOOKS = re.compile(r"sinfo|squeue|sacct |muster (status|hosts$|gpus$|why|report|doctor)")
# One command's variables reach the next, as in one shell.
SESSION = '. "$1"; [ ! -e "$2" ] || . "$2"; eval "$3"; status=$?; export -p >"$2"; exit $status'


@dataclass
class Command:
    user: str
    host: str
    line: str
    status: int = 0
    shown: list = field(default_factory=list)


@dataclass
class File:
    name: str
    text: str


def commands_in(block):
    commands = []
    for line in block.splitlines():
        if prompt := PROMPT.fullmatch(line):
            user, host, sign, words = prompt.groups()
            commands.append(Command("root" if sign == "#" else user or "alice", host, words))
        else:
            assert commands, f"{line!r} has no prompt, and follows no command"
            commands[-1].shown += [line] if line.strip() else []
    return commands


def steps_in(page):
    """Nothing that looks like a command is passed over without a reason."""
    assert not re.search(r"^(    |\t| +```)", PART.sub("", page), re.MULTILINE), "an indented block would not be run"
    steps = []
    for mark, language, block, alone in PART.findall(page):
        if alone:
            assert alone.startswith("meanwhile: "), f"{alone!r} is not right before a block"
            steps += commands_in(alone.removeprefix("meanwhile: "))
        elif named := re.fullmatch(r"save as (\S+)|add to (muster\.toml)", mark):
            steps.append(File(named[1] or named[2], block))
        elif not re.fullmatch(r"not run: \w.*", mark):
            assert language == "console" and mark in ("", "exits 1"), f"what is to be done with this block?\n{block}"
            first, *others = commands_in(block)
            steps += [replace(first, status=1 if mark else 0), *others]
    assert any(isinstance(step, Command) for step in steps), "the page has no command to run"
    return steps


def first_missing(shown, output):
    printed = (" ".join(line.split()) for line in output.splitlines())
    for line in shown:
        pattern = ".*".join(map(re.escape, " ".join(line.split()).split("...")))
        if not any(re.fullmatch(pattern, candidate) for candidate in printed):
            return line


class Reader:
    """`shell_of` and `env` say where and how a command runs, and `paths` where the page's folders really are."""

    def __init__(self, shell_of, folder, configuration, paths, env):
        self.shell_of, self.folder, self.configuration = shell_of, folder, configuration
        self.paths, self.env = paths, env
        self.invitation = None

    def follow(self, name):
        page = (DOCS / name).read_text()
        page = re.sub("|".join(rf"(?<![\w.]){path}\b" for path in self.paths), lambda m: str(self.paths[m[0]]), page)
        for step in steps_in(page):
            if isinstance(step, Command):
                self.type(step)
            elif step.name == "muster.toml":
                self.configure(step.text)
            else:
                (self.folder / step.name).write_text(step.text)

    def configure(self, text):
        """A file has one [cluster] table, so keys for that go into the one that is there."""
        whole = self.configuration.read_text()
        if text.startswith("[cluster]\n"):
            keys, _, text = text.partition("\n\n")
            whole = whole.replace("[cluster]", keys)
        self.configuration.write_text(f"{whole}\n{text}")

    def type(self, command):
        line = self.invitation if re.fullmatch(r"muster join \w+\.\.\.", command.line) else command.line
        setup = Path(shutil.which("muster")).parents[1] / "share/muster/init/bash"
        variables = self.folder / f".{command.user}@{command.host}"
        deadline = time.monotonic() + PATIENCE
        while True:
            result = self.shell_of(command).attempt(
                "bash", "-c", SESSION, "bash", setup, variables, f"exec 2>&1; {line}", env=self.env(command)
            )
            missing = first_missing(command.shown, result.stdout)
            is_right = result.returncode == command.status and missing is None
            if is_right or not LOOKS.match(line) or time.monotonic() > deadline:
                break
            time.sleep(0.02)
        print(f"{command.user}@{command.host}: {command.line}\n{result.stdout}{result.stderr}")
        assert result.returncode == command.status, f"`{command.line}` exited {result.returncode}"
        assert missing is None, f"`{command.line}` did not print {missing!r}"
        if invited := re.search(r"^muster join \S+$", result.stdout, re.MULTILINE):
            self.invitation = invited[0]


@pytest.mark.parametrize("name", ["user-guide.md", "admin-guide.md", "moving.md"])
def test_each_block_of_a_guide_is_run_or_says_why_not(name):
    """This much needs no root."""
    assert steps_in((DOCS / name).read_text())


@pytest.mark.parametrize(
    "page",
    [
        "Only prose.\n",
        "<!-- not run: it needs a laptop -->\n```console\n$ ssh login\n```\n",
        "```console\n$ sinfo\n```\n<!-- not run: -->\n```console\n$ ssh login\n```\n",
        "```console\n$ sinfo\n```\n```sh\nsqueue\n```\n",
        "```console\n$ sinfo\n```\n\n    squeue\n",
    ],
    ids=["no block", "none to run", "no reason", "no prompt", "indented"],
)
def test_a_page_that_would_go_untested_is_refused(page):
    with pytest.raises(AssertionError):
        steps_in(page)


def test_shown_lines_must_be_printed_whole_and_in_order():
    output = "HOST  STATE\nn1    up\nn2    down\n"
    assert first_missing(["HOST STATE", "n2 ..."], output) is None
    assert first_missing(["n2 down", "n1 up"], output) == "n1 up"
    assert first_missing(["n1"], output) == "n1"


SITE = """\
[cluster]
name = "lab"
confine = false
default_memory_per_cpu = "4G"
ssh_address = "login.example.org"

[[hosts]]
names = "gpu[1-2]"
cpus = 32
memory = "256G"
gpus = [{ type = "a100", count = 4 }]

[[partitions]]
name = "general"
max_time = "2d"
default_time = "1h"

[quota]
gpus = 8

[workspaces]
cpus = 2
memory = "8G"
time = "2d"

[web]
url = "https://hpc.example.org"
"""
MODULES = {"CUDA/11.8": "", "CUDA/12.1": "", "PyTorch/2.3": 'depends_on("CUDA/12.1")'}


@pytest.mark.root
def test_the_user_guide(new_cluster):
    cluster = new_cluster()
    cluster.configure()
    (cluster.home / "muster.toml").write_text(SITE)
    no_devices = {"MUSTER_SYSROOT": cluster.folder / "daemons"}
    for name in "controller", "gpu1", "gpu2":
        cluster.run("daemon", "start", name, env=no_devices)
    until_equal(lambda: cluster.run("sinfo", "-h", "-o", "%t %D"), "idle 2")

    # Two GPUs are free, until bob's job ends and carol's takes all eight.
    bob = cluster.as_user("bob")
    bob.run("muster", "wait", "--until=started", bob.submit("exec sleep 1000", "--gpus=6", "--time=2:20:00"))
    cluster.as_user("carol").submit("exec sleep 1000", "--gpus=8", "--time=8:00:00")

    for name, text in MODULES.items():
        path = cluster.folder / f"modules/{name}.lua"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\n")
    (cluster.folder / "train.py").write_text('print("epoch 1: loss 0.92\\nepoch 2: loss 0.41")\n')
    env = {"HOME": cluster.folder, "MODULEPATH": cluster.folder / "modules"}
    reader = Reader(
        lambda command: cluster.as_user(command.user),
        cluster.folder,
        cluster.home / "muster.toml",
        {"/home/alice": cluster.folder},
        lambda _: env,
    )
    reader.follow("user-guide.md")


def test_the_guide_to_moving(cluster):
    paths = {"/home/alice": cluster.folder}
    Reader(lambda _: cluster, cluster.folder, cluster.home / "muster.toml", paths, lambda _: {}).follow("moving.md")


@pytest.mark.root
def test_the_admin_guide(lab):
    machines = {name: lab.machine(name) for name in ("head", "gpu1", "login")}
    devices = {name: Sysroot(lab.folder / name) for name in machines}
    devices["gpu1"].add_nvidia(4)
    (lab.folder / "backups").mkdir()
    reader = Reader(
        lambda command: machines[command.host].as_user(command.user),
        lab.folder,
        machines["head"].machine.disk / "muster.toml",
        {"/var/lib/muster": lab.network.home, "/data": lab.folder / "data", "/backups": lab.folder / "backups"},
        lambda command: devices[command.host].env,
    )
    reader.follow("admin-guide.md")
