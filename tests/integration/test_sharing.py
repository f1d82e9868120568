"""muster quota, access and usage, and sacctmgr, sshare and sprio, with several users."""

import csv
import json
from datetime import datetime

import pytest
from harness import GATE, until, until_equal

pytestmark = pytest.mark.root

# Alice is in the group research. Bob's main group has no list of members. Carol is in no account.
POLICY = """
[quota]
gpus = 2

[[quota.grant]]
gpus = 4
span = "2d"
accounts = ["vision"]

[[accounts]]
name = "vision"
parent = "science"
groups = ["research"]
qos = ["normal", "high"]
max_time = "2d"
limits.total.gpus = 7
limits.user.jobs = 5

[[accounts]]
name = "science"
shares = 3
sponsors = ["alice"]
description = "All of science"

[[accounts]]
name = "speech"
groups = ["bob"]

[[qos]]
name = "normal"
default = true

[[qos]]
name = "high"
priority = 100
max_time = "1h"
limits.user = { gpus = 4, cpus = 8, memory = "4G", jobs = 3 }
"""


def boot(cluster, policy):
    cluster.configure()
    file = cluster.home / "muster.toml"
    gpus = 'gpus = [{ type = "a100", count = 4 }]'
    file.write_text(file.read_text().replace('memory = "16000M"', f'memory = "16000M"\n{gpus}') + policy)
    cluster.start_daemons("controller", "n1")
    until_equal(lambda: cluster.host_state("n1"), "idle")
    return cluster


@pytest.fixture
def cluster(new_cluster):
    return boot(new_cluster(), POLICY)


@pytest.fixture
def alice(cluster):
    return cluster.as_user("alice")


@pytest.fixture
def bob(cluster):
    return cluster.as_user("bob")


def ask(shell, command, *arguments):
    return json.loads(shell.run("muster", *command.split(), *arguments, "--json"))


def rows(shell, command):
    return shell.run(*command.split()).splitlines()


def running(shell, *flags):
    job = shell.submit(GATE, *flags)
    until_equal(lambda: shell.queue("-j", job, fields="%T"), ["RUNNING"])
    return job


def test_a_grant_brings_jobs_within_the_quota_and_survives_a_restart(cluster, alice, bob):
    running(alice, "--gpus=2")
    second = running(alice, "--gpus=1")
    text = alice.run("muster", "quota")
    assert "alice holds 3 GPUs: 2 within the quota, 1 beyond it." in text
    assert f"job {second}." in text and "Up to 4 GPUs for 2 days are granted at once." in text
    assert {limit["description"]: limit["used"] for limit in ask(alice, "quota")["limits"]}[
        "7 GPUs for all jobs in the account vision"
    ] == 3

    assert "was granted by a rule" in alice.run("muster", "quota", "request", "4", "--for=2d", "--why=a deadline")
    waiting = ask(bob, "quota request --gpus=4 --until=now+1day", "--why=\x1b[2Jmine")
    assert waiting["state"] == "open"
    cluster.restart_daemons("controller")

    standing = ask(bob, "quota --user=alice")
    assert (standing["gpus_within"], standing["jobs_beyond"], standing["accounts"][0]["quota_gpus"]) == (3, [], 4)
    assert r"\x1b[2Jmine" in cluster.run("muster", "quota", "list")
    assert "bob" not in alice.run("muster", "quota", "list")
    assert "only an admin" in bob.refused("muster", "quota", "approve", waiting["id"])
    cluster.run("muster", "quota", "approve", waiting["id"], "--gpus=3")
    assert ask(bob, "quota")["accounts"][0]["quota_gpus"] == 3
    cluster.run("muster", "quota", "revoke", waiting["id"])
    assert ask(bob, "quota")["accounts"][0]["quota_gpus"] == 2

    log = [(e["user"], e["action"].split()[0], e["refusal"] is None) for e in ask(cluster, "audit")["entries"]]
    assert log == [
        ("alice", "take", True),
        ("bob", "approve", False),
        ("root", "approve", True),
        ("root", "revoke", True),
    ]


def test_a_sponsor_lets_someone_in(cluster, alice, bob):
    carol = cluster.as_user("carol")
    assert "carol is in no account" in carol.run("muster", "access")
    carol.refused("sbatch", "--account=vision", "--wrap=true")
    request = ask(carol, "access request vision")["id"]
    assert [each["id"] for each in ask(alice, "access")["requests"]] == [request]
    assert "a sponsor" in bob.refused("muster", "access", "approve", request)
    assert "was granted by alice" in alice.run("muster", "access", "approve", request)
    cluster.restart_daemons("controller")

    assert "vision|carol" in rows(bob, "sacctmgr -nP show assoc format=account,user")
    held = carol.submit("true", "--hold", "--account=vision")
    assert carol.queue(fields="%a") == ["vision"]
    alice.run("muster", "access", "revoke", request, "--why=left the lab")
    assert "left the lab" in carol.run("muster", "access", "list", "--all")
    carol.refused("sbatch", "--account=vision", "--wrap=true")

    carol.attempt("scontrol", "release", held)
    assert carol.queue(fields="%T") == ["PENDING"]
    alice.run("muster", "access", "grant", "carol", "vision")
    assert carol.finish(held) == "COMPLETED|0:0"


def test_usage_counts_every_attempt_and_survives_a_restart(cluster, alice, bob):
    def gpu_seconds(*flags):
        return round(ask(bob, "usage", *flags)["total"]["gpu_hours"] * 3600, 1)

    def raw_usage():
        return int(alice.run("sshare", "-nUP", "--accounts=vision", "--format=RawUsage"))

    job = running(alice, "--gpus=2")
    until(lambda: gpu_seconds() >= 3, "a running job to count")
    alice.run("scontrol", "requeuehold", job)
    until_equal(lambda: alice.queue(fields="%T"), ["PENDING"])
    bob.batch("true")
    before = ask(bob, "usage")["usage"], raw_usage()
    cluster.restart_daemons("controller")
    assert (ask(bob, "usage")["usage"], pytest.approx(raw_usage(), abs=1)) == before

    first, second = before[0]
    assert [(row["user"], row["account"], row["jobs"]) for row in before[0]] == [
        ("alice", "vision", 1),
        ("bob", "speech", 1),
    ]
    assert first["devices"] == [{"kind": "gpu", "type": "a100", "hours": first["gpu_hours"]}]
    times = alice.run("sacct", "-DXnP", "-j", job, "-o", "start,end").splitlines()[0].split("|")
    start, end = map(datetime.fromisoformat, times)
    assert gpu_seconds() == pytest.approx(2 * (end - start).total_seconds(), abs=2)
    assert before[1] == pytest.approx(first["gpu_hours"] * 3600 * 16.5, abs=2)
    assert gpu_seconds("--account=science") == gpu_seconds() > gpu_seconds("--until", times[1]) - 0.1
    assert gpu_seconds("--user=bob") == gpu_seconds("--month=2020-12") == second["gpu_hours"] == 0
    assert rows(bob, "muster usage --by=account")[1].split() == "ACCOUNT JOBS CPU_HOURS GPU_HOURS GPU:A100".split()


def test_without_a_policy_there_is_nothing_to_ask_for(new_cluster):
    alice = boot(new_cluster(), "").as_user("alice")
    assert "has no quota" in alice.run("muster", "quota")
    assert "no quota applies" in alice.refused("muster", "quota", "request", "4", "--for=1d", "--why=x")
    assert "no accounts" in alice.refused("muster", "access", "request", "vision")
    assert rows(alice, "sshare -U --format Account --noheader") == ["root"]

    alice.batch("true", "--account==1+1,é")
    header, row = csv.reader(rows(alice, "muster usage --csv"))
    assert (header[:3], row[:3]) == (["\ufeffuser", "account", "jobs"], ["alice", "'=1+1,é", "1"])


def test_sacctmgr_and_sshare_show_the_policy(alice):
    answers = {
        "sacctmgr -nP show users withassoc format=account,qos where user=alice cluster=cluster": [
            "science|high,normal",
            "vision|high,normal",
        ],
        "sacctmgr -nP show user": ["alice|vision|None", "bob|speech|None"],
        "sacctmgr -nP list user account=speech format=user": ["bob"],
        "sacctmgr -np show account science withcoord": ["science|All of science|science|alice|"],
        "sacctmgr -nP show assoc account=vision format=user,parentname,grptres,maxjobs,maxwall": [
            "|science|gres/gpu=7|5|2-00:00:00",
            "alice|||5|2-00:00:00",
        ],
        "sacctmgr -nP show assoc tree user= format=account,share": ["root|1", " science|3", "  vision|1", " speech|1"],
        "sacctmgr -nP show assoc accounts=science withsubaccounts user=alice format=acct": ["science", "vision"],
        "sacctmgr -nP show qos high format=prio,maxwall,maxtrespu,maxjobspu": [
            "100|01:00:00|cpu=8,gres/gpu=4,mem=4G|3"
        ],
        "sshare -anP -o account,user,rawshares,normshares": [
            "root|||1.000000",
            " science||3|0.750000",
            "  science|alice|1|0.375000",
            "  vision||1|0.375000",
            "   vision|alice|1|0.375000",
            " speech||1|0.250000",
            "  speech|bob|1|0.250000",
        ],
    }
    assert {command: rows(alice, command) for command in answers} == answers


def test_the_lines_that_sacctmgr_suggests_do_the_job(cluster):
    words = "add account robots parent=science fairshare=2 qos=high maxwall=90 grptres=gres/gpu:a100=3,mem=1.5G"
    _, _, *lines = cluster.refused("sacctmgr", "-i", *words.split(), 'description=the "arms"').splitlines()
    with (cluster.home / "muster.toml").open("a") as file:
        print(*lines, sep="\n", file=file)
    cluster.run("muster", "reload")
    assert rows(cluster, "sacctmgr -snP show account robots format=parent,share,qos,maxwall,grptres,descr") == [
        'science|2|high|01:30:00|gres/gpu:a100=3,mem=1.50G|the "arms"'
    ]
    assert "muster access grant carol robots" in cluster.refused("sacctmgr", "add", "user", "carol", "account=robots")


def test_sprio_adds_up_to_the_priority_of_each_eligible_job(alice):
    running(alice, "--cpus-per-task=8")
    alice.submit("true", "--hold")
    plain = alice.submit("true", "--nodelist=n1", "--time=60", "--nice=7")
    urgent = alice.submit("true", "--nodelist=n1", "--time=5", "--qos=high")
    lines = alice.run("sprio", "-h", "--sort=-y", "-o", "%i %Y %N %S %A %F %J %Q").splitlines()
    table = [list(map(int, line.split())) for line in lines]
    assert [(str(row[0]), row[2], row[-1]) for row in table] == [(urgent, 0, 100), (plain, 7, 0)]
    assert all(priority == sum(parts) - nice for _, priority, nice, *parts in table)
    assert rows(alice, "sprio")[0].split() == "JOBID PARTITION PRIORITY SITE AGE FAIRSHARE JOBSIZE QOS".split()
    assert alice.run("sprio", "-wh", "-o", "%i %Q") == "Weights 100"


@pytest.mark.parametrize(
    "command, message",
    {
        "muster quota request 4 --why=x": "needs --for or --until",
        "muster quota request many --for=1d": "not a number of GPUs",
        "muster quota request 4 --for=3": "needs a unit",
        "muster quota deny 1 --gpus=3": "--gpus does not go with",
        "muster quota aprove 1": "did you mean approve?",
        "muster access grant alice": "needs an account",
        "muster usage --month=2027-13": "not a month",
        "muster usage --since=now --until=now-1day": "is empty",
        "muster usage --user=nobody-here": "Invalid user",
        "sacctmgr show qos format=colour": "Unknown field 'colour'",
        "sacctmgr show transactions": "muster audit",
    }.items(),
)
def test_a_bad_command_line_is_refused_with_its_cause(shell, command, message):
    assert message in shell.refused(*command.split())
