"""Reservations and maintenance windows, on real daemons. tests/conformance has Slurm's layouts and refusals."""

import json

import pytest
from harness import GATE, until_equal


def reserve(cluster, name, *keys):
    return cluster.run("scontrol", "create", "reservation", f"ReservationName={name}", *keys)


def standing(cluster, job):
    return cluster.queue("--jobs", job, fields="%T %r")[0]


def test_only_jobs_that_end_in_time_start_before_maintenance(cluster):
    reserve(cluster, "upgrade", "StartTime=now+1hour", "Duration=2:00:00", "Nodes=ALL", "Flags=MAINT")
    end = cluster.run("sinfo", "-T", "-h").split()[3]
    cluster.restart_daemons("controller")
    long, short = cluster.submit(GATE, "--time=90"), cluster.submit(GATE, "--time=30")
    until_equal(lambda: standing(cluster, short), "RUNNING None")
    assert standing(cluster, long) == "PENDING ReqNodeNotAvail, Reserved for maintenance"
    assert cluster.queue("--start", fields="%i %S") == [f"{long} {end}"]
    assert "n[1-2] for upgrade (maintenance)" in cluster.run("muster", "status")

    cluster.run("scontrol", "delete", "reservation", "upgrade")
    until_equal(lambda: standing(cluster, long), "RUNNING None")
    audit = cluster.run("muster", "audit")
    assert "create the reservation 'upgrade'" in audit and "delete the reservation 'upgrade'" in audit


def test_a_reservation_begins_and_ends_by_itself(cluster):
    reserve(cluster, "brief", "StartTime=now+2", "Duration=0:04", "Nodes=n1", "Flags=MAINT")
    inside = cluster.submit(GATE, "--reservation=brief", "--time=10")
    outside = cluster.submit("true", "--nodelist=n1", "--time=10")
    assert cluster.finish(outside) == "COMPLETED|0:0"
    assert cluster.finish(inside) == "TIMEOUT|0:0"
    assert cluster.record(outside, "start") >= cluster.record(inside, "end")
    assert "had to end with the reservation brief" in cluster.run("muster", "why", inside)
    assert cluster.run("sinfo", "-T") == "No reservations in the system"


def test_one_in_the_file_changes_only_with_the_file(cluster):
    path = cluster.home / "muster.toml"
    plain = path.read_text()
    window = 'name = "repair"\nhosts = "n2"\nstart = "2020-01-01T00:00"\nend = "2099-01-01T00:00"\nmaintenance = true'
    path.write_text(f"{plain}\n[[reservations]]\n{window}\n")
    cluster.run("muster", "reload")
    assert cluster.host_state("n2") == "maint"
    hosts = json.loads(cluster.run("muster", "top", "--json"))["hosts"]
    assert [(host["reservation"], host["maintenance"]) for host in hosts] == [(None, False), ("repair", True)]
    assert "muster.toml" in cluster.refused("scontrol", "delete", "reservation", "repair")
    assert "muster.toml" in cluster.refused("scontrol", "update", "ReservationName=repair", "Duration+=5")
    path.write_text(plain)
    cluster.run("muster", "reload")
    assert cluster.host_state("n2") == "idle"


@pytest.mark.root
def test_it_is_for_its_audience_and_only_admins_change_it(cluster):
    alice, bob = cluster.as_user("alice"), cluster.as_user("bob")
    keys = ["StartTime=now", "Duration=60", "Nodes=n2", "Groups=research"]
    assert "only an admin" in alice.refused("scontrol", "create", "ReservationName=lab", *keys)
    reserve(cluster, "lab", *keys)
    assert "only an admin" in alice.refused("scontrol", "delete", "reservation", "lab")
    assert alice.batch("echo $SLURMD_NODENAME", "--reservation=lab", "--time=5") == "n2"
    assert "reservation" in bob.refused("sbatch", "--reservation=lab", "--time=5", "--wrap=true")
    cluster.run("scontrol", "update", "ReservationName=lab", "Users+=bob")
    assert bob.batch("echo $SLURMD_NODENAME", "--reservation=lab", "--time=5") == "n2"
