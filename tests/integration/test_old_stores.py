"""A store of every format there has been opens whole, and moves to PostgreSQL whole.

stores/record and stores/record-postgresql made them.
"""

import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from harness import until, until_equal

STORES = Path(__file__).with_name("stores")
FORMATS = sorted(path.stem for path in STORES.glob("*.sql"))
DUMPS = sorted(path.stem for path in STORES.glob("*.pgdump"))


def since(first):
    ways = [(name, way) for name in FORMATS for way in ("sqlite", "moved")] + [(name, "dumped") for name in DUMPS]
    return [f"{name}-{way}" for name, way in ways if int(name) >= first]


@pytest.fixture(params=since(1))
def old(request, new_cluster):
    """A cluster on the old store, and the history that it had."""
    name, way = request.param.split("-")
    cluster = new_cluster()
    database = None if way == "sqlite" else request.getfixturevalue("database")
    if way == "dumped":
        database.psql("--single-transaction", "--file", STORES / f"{name}.pgdump")
    else:
        (cluster.home / "state").mkdir(parents=True)
        with closing(sqlite3.connect(cluster.home / "state/muster.db")) as file:
            file.executescript((STORES / f"{name}.sql").read_text())
    if way == "moved":
        cluster.configure(database.table)
        cluster.run("muster", "store", "migrate")
    sendmail = cluster.folder / "sendmail"
    sendmail.write_text(f"#!/bin/sh\ncat >>{cluster.folder}/mail\n")
    sendmail.chmod(0o755)
    settings = f'[notices]\nsendmail = "{sendmail}"\n[scheduling]\nhalf_life = "unlimited"'
    cluster.boot(settings + (database.table if database else ""), hosts=["n1"])
    return cluster, (STORES / f"{name}.txt").read_text().strip()


def test_todays_format_is_among_them(cluster):
    with closing(sqlite3.connect(cluster.home / "state/muster.db")) as database:
        assert str(database.execute("PRAGMA user_version").fetchone()[0]) in set(FORMATS) & set(DUMPS)


def test_the_history_and_the_hosts_read_as_they_did(old):
    cluster, history = old
    fields = history.splitlines()[0].replace("|", ",")
    jobs = ",".join(set(re.findall(r"^\d+", history, re.MULTILINE)))
    assert cluster.run("sacct", "-aDP", "-j", jobs, "-o", fields, env={"TZ": "UTC"}) == history
    assert cluster.run("sinfo", "--noheader", "--list-reasons", "--format=%N %E") == "n2 bad fan"


@pytest.mark.parametrize("old", since(2), indirect=True)  # The first format had neither.
def test_joined_hosts_and_the_audit_log_read_as_they_did(old):
    cluster, _ = old
    hosts = json.loads(cluster.run("muster", "hosts", "--json"))["hosts"]
    assert [(host["name"], host["role"]) for host in hosts if host["admin"]] == [("gate", "login")]
    assert "drain 'n2' with the reason 'bad fan'" in cluster.run("muster", "audit")


@pytest.mark.parametrize("old", since(3), indirect=True)  # The first two formats had neither.
def test_devices_and_usage_read_as_they_did(old):
    cluster, history = old
    devices = json.loads(cluster.run("muster", "top", "--json"))["hosts"][1]["devices"]
    assert [device["reason"] for device in devices] == [None, None, None, "runs hot"]
    job = re.search(r"^(\d+)\|sampled\|", history, re.MULTILINE)[1]
    load = json.loads(cluster.run("muster", "report", job, "--json"))["load"]
    assert {(point["device_load_percent"], point["device_memory_mib"]) for point in load} == {(75, 2048)}


@pytest.mark.parametrize("old", since(4), indirect=True)  # The first three formats had none of these.
def test_grants_reservations_shares_and_notices_read_as_they_did(old):
    cluster, _ = old
    with (cluster.home / "muster.toml").open("a") as file:
        file.write('[quota]\ngpus = 2\n[[accounts]]\nname = "lab"\nmembers = ["root"]\n')
    cluster.restart_daemons("controller")
    (account,) = json.loads(cluster.run("muster", "quota", "--user=nobody", "--json"))["accounts"]
    assert (account["account"], account["quota_gpus"]) == ("lab", 6)
    assert "ReservationName=upgrade StartTime=2099-01-05T" in cluster.run("scontrol", "show", "reservation")
    assert int(cluster.run("sshare", "-anP", "--users=root", "--format=RawUsage").split()[-1]) >= 33
    until(lambda: "Name=mailed Ended" in cluster.read("mail"), "the stored mail")


@pytest.mark.root
@pytest.mark.parametrize("old", since(5), indirect=True)  # The first four formats had none of these.
def test_keys_tokens_and_workspaces_read_as_they_did(old):
    cluster, _ = old
    (key,) = json.loads(cluster.run("muster", "keys", "--json"))["keys"]
    assert (key["label"], cluster.run("muster-ssh", "keys", cluster.home, "root")) == ("alice@laptop", key["key"])
    assert json.loads(cluster.run("muster", "dev", "--no-wait", "--json"))["new"] is False
    assert "nightly" in cluster.run("muster", "token", "list")


@pytest.mark.root
def test_waiting_jobs_run_with_their_scripts_and_environments(old):
    cluster, _ = old
    (array,) = cluster.queue("--name=second", fields="%F")
    cluster.run("scontrol", "release", "JobName=first")
    until_equal(lambda: cluster.record(array), "FAILED|7:0\nFAILED|7:0")
    assert int(cluster.submit("true")) > int(array)
