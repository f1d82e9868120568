"""`muster init`, `invite`, `join` and `hosts`, between machines."""

import os
import re
import stat
import subprocess
import time
from datetime import datetime

import pytest
from hardware import Sysroot
from harness import GATE, PATIENCE, until, until_equal

pytestmark = pytest.mark.root


def test_a_pasted_line_adds_a_host_with_its_own_hardware(lab):
    head = lab.init()
    assert "no host" in head.refused("sbatch", "--wrap", "true")
    n1 = lab.join("n1")
    entry = head.hosts()["n1"]
    assert (entry["role"], entry["state"], entry["address"]) == ("compute", "up", n1.machine.address)
    assert entry["cpus"] >= len(os.sched_getaffinity(0))
    assert entry["memory_mib"] == sum(node["memory_mib"] for node in entry["hardware"]["numa_nodes"]) > 0
    sockets, cores, threads = map(int, head.run("sinfo", "-h", "-o", "%z").split(":"))
    assert sockets * cores * threads == entry["cpus"]
    assert head.as_user("alice").run("srun", "sh", "-c", "hostname; whoami") == "n1\nalice"
    assert not (n1.machine.disk / "muster.toml").exists()


def test_join_counts_the_hosts_devices(lab):
    token = lab.init().invite("--uses=2")
    bare, fitted = Sysroot(lab.folder / "bare"), Sysroot(lab.folder / "fitted")
    fitted.add_nvidia(4)
    fitted.add_ipus(2)
    fitted.add_rdma()
    for name, hardware, devices in ("n1", bare, ""), ("n2", fitted, "4 GPUs, 2 IPUs, 1 RDMA port, "):
        said = lab.machine(name).run("muster", "join", "--no-start", token, env=hardware.env)
        assert re.fullmatch(rf"{name} has joined \S+, with {devices}\d+ CPUs?, \d+ NUMA nodes? and \S+ GiB\.", said)


def test_keys_are_private_and_the_store_holds_no_token(lab):
    head = lab.init()
    n1 = lab.join("n1")
    for secret in head.machine.disk / "trust/authority.key", n1.machine.disk / "trust/host.pem":
        assert stat.S_IMODE(secret.stat().st_mode) == 0o600
    assert sorted(path.name for path in (n1.machine.disk / "trust").iterdir()) == ["host.pem"]
    verified = subprocess.run(
        ["openssl", "verify", "-CAfile", head.machine.disk / "trust/authority.crt", n1.machine.disk / "trust/host.pem"],
        capture_output=True,
    )
    assert verified.returncode == 0, verified


def test_init_opens_a_running_cluster_and_keeps_its_jobs(lab):
    head = lab.head = lab.machine("head")
    head.run("muster", "up")
    job = head.submit(GATE)
    head.await_file("up")
    head.run("muster", "init", "--name", "lab")
    written = (head.machine.disk / "muster.toml").read_text()
    lab.join("n1")
    login = lab.join("login", "--role=login").as_user("alice")
    head.open_gate()
    assert head.finish(job) == "COMPLETED|0:0"
    assert sorted(login.run("srun", "-N2", "sh", "-c", "echo $(hostname) $SLURM_CLUSTER_NAME").splitlines()) == [
        "head lab",
        "n1 lab",
    ]
    assert "keeps its certificate authority" in head.run("muster", "init")
    assert (head.machine.disk / "muster.toml").read_text() == written
    assert "--port does not agree" in head.refused("muster", "init", "--port", "9")


def test_the_file_goes_before_what_a_host_finds(lab):
    head = lab.init(
        '[network]\naddress = "192.0.2.1"\nport = 9000\n[[hosts]]\nnames = "gpu[1-2]"\ncpus = 1\ngpus = 2\n'
        '[[partitions]]\nname = "all"\n[[partitions]]\nname = "gpu"\nhosts = "gpu[1-2]"'
    )
    lab.join("gpu1")
    lab.join("other")
    assert head.run("sinfo", "-h", "-p", "gpu", "-o", "%N %c %G") == "gpu1 1 gpu:2"
    assert head.run("sinfo", "-h", "-p", "all", "-o", "%N") == "gpu1,other"
    assert "gpu2, but no compute host has joined" in head.attempt("muster", "reload").stderr


def test_a_token_survives_mail_and_windows(lab):
    token = lab.init().invite("--uses=2")
    wrapped = "\r\n".join(token[i : i + 40] for i in range(0, len(token), 40))
    lab.machine("n1").run("muster", "join", f"\u201c{wrapped.upper()}\u201d")
    (lab.folder / "line.txt").write_text(f"sudo muster join {token}\r\n", encoding="utf-16")
    lab.machine("n2").run("sh", "-c", "muster join - <line.txt")
    assert list(lab.head.hosts()) == ["n1", "n2"]


def test_bad_tokens_are_refused_with_the_cause_logged(lab):
    head = lab.init()
    brief, used = head.invite("--expires=1s"), head.invite()
    made = time.time()
    lab.machine("n1").run("muster", "join", used)
    other = lab.machine("other")
    other.run("muster", "init", "--address", head.machine.address)
    n2 = lab.machine("n2")
    until(lambda: time.time() > made + 1, "the token to expire")
    for token, told, logged in [
        (brief, "expired", "the token expired"),
        (used, "spent", "the token is spent"),
        (other.invite(), "for another cluster", "its token is from another cluster"),
    ]:
        assert told in n2.refused("muster", "join", token)
        head.await_log(f"refused {n2.machine.address}: {logged}")
    assert "cut short" in n2.refused("muster", "join", used[:-3])
    assert list(head.hosts()) == ["n1"]
    assert not (n2.machine.disk / "member.toml").exists()


def test_a_join_that_fails_does_not_spend_the_token(lab):
    head = lab.init()
    lab.join("n1")
    token, n2 = head.invite(), lab.machine("n2")
    assert "muster hosts remove n1" in n2.refused("muster", "join", token, "--name", "n1")
    assert "with sudo" in n2.as_user("alice").refused("muster", "join", token, env={"MUSTER_HOME": lab.folder / "own"})
    assert "is a cluster's controller" in head.refused("muster", "join", token)
    head.kill_daemon()
    assert "TCP port 7817" in n2.refused("muster", "join", token)
    head.run("muster", "up")
    n2.run("muster", "join", token)
    assert "has joined already" in n2.attempt("muster", "join", token).stderr
    assert head.hosts()["n2"]["state"] == "up"


def test_only_admins_invite_and_remove(lab):
    head = lab.init()
    lab.join("n1")
    for command in ["invite"], ["hosts", "remove", "n1"], ["reload"]:
        assert "only an admin" in head.as_user("alice").refused("muster", *command)
    assert "only a login host" in head.refused("muster", "invite", "--admin")
    assert "needs a unit" in head.refused("muster", "invite", "--expires=5")
    assert "no host 'n9'" in head.refused("muster", "hosts", "remove", "n1", "n9")
    assert list(head.hosts()) == ["n1"]


def test_a_removed_host_is_revoked_and_its_job_moves(lab):
    head = lab.init()
    n1 = lab.join("n1")
    old_key = (n1.machine.disk / "trust/host.pem").read_bytes()
    job = head.as_user("alice").submit("test $(hostname) = n2 || exec sleep 1000")
    until(lambda: n1.machine.processes("sleep")[1:], "the job to run")
    lab.join("n2")
    assert "--force" in head.refused("muster", "hosts", "remove", "n1")
    head.run("muster", "hosts", "remove", "n1", "--force")
    assert head.finish(job) == "COMPLETED|0:0"
    until(lambda: not n1.machine.processes("muster-supervis"), "the old attempt to be killed")
    head.restart_daemon()
    assert "its certificate is revoked" in n1.refused("sinfo")
    head.await_log(f"refused n1 at {n1.machine.address}: the host n1 was removed")
    assert list(head.hosts()) == ["n2"]

    n1.run("muster", "join", head.invite())
    assert head.run("srun", "-w", "n1", "hostname") == "n1"
    n1.run("muster", "down")
    (n1.machine.disk / "trust/host.pem").write_bytes(old_key)
    assert "another host has since joined as n1" in n1.refused("muster", "up")


def test_certificates_renew_themselves_and_an_expired_one_is_refused(lab):
    head = lab.init('[network]\naddress = "192.0.2.1"\ncertificate_lifetime = "4s"')
    n1, n2 = lab.join("n1"), lab.join("n2")
    n2.run("muster", "down")

    def expiry(name):
        return datetime.fromisoformat(head.hosts()[name]["certificate_expires"]).timestamp()

    until(lambda: time.time() > expiry("n2") + 1, "the first certificates to expire")
    assert expiry("n1") > time.time()
    n1.restart_daemon()
    assert head.run("srun", "-w", "n1", "hostname") == "n1"
    assert "certificate has expired" in n2.refused("muster", "up")
    head.await_log(f"refused {n2.machine.address}: its certificate has expired")


def test_strangers_get_nothing_and_hold_nobody_up(lab):
    head = lab.init()
    stranger = lab.machine("stranger")
    own = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /OU=host/CN=n1 -keyout k -out c"
    stranger.attempt("sh", "-c", f"{own} && openssl s_client -quiet -connect 192.0.2.1:7817 -key k -cert c")
    head.await_log("its certificate is from another cluster's authority")
    vouch_for_root = r"printf '\2\0\0\0\32\0'"
    stranger.attempt("sh", "-c", f"{vouch_for_root} | openssl s_client -quiet -connect 192.0.2.1:7817")
    head.await_log("it has no host's certificate")

    silent = "ulimit -n 2000; for i in $(seq 1100); do exec {fd}<>/dev/tcp/192.0.2.1/7817; done; " + GATE
    with stranger.start("bash", "-c", silent):
        stranger.await_file("up")
        lab.join("n1")
        stranger.open_gate()
    head.await_log("too many connections that say nothing")
    until_equal(lambda: head.host_state("n1"), "idle")


def test_removing_a_login_host_ends_its_shells(lab):
    head = lab.init()
    lab.join("n1")
    login = lab.join("login", "--role=login").as_user("alice")
    job = login.submit("sleep 1000")
    until(lambda: login.queue("-t", "R"), "the job to run")
    with login.start("srun", "--jobid", job, "sh", "-c", GATE) as step, login.start("salloc", "--hold", "true") as own:
        login.await_file("up")
        until(lambda: "2" in head.queue(), "salloc's job")
        assert "--force" in head.refused("muster", "hosts", "remove", "login")
        head.run("muster", "hosts", "remove", "login", "--force")
        assert step.wait(PATIENCE) != 0 and own.wait(PATIENCE) != 0
    assert head.finish("2").startswith("CANCELLED by 0")
    assert head.queue() == [job]


def test_a_compute_host_that_returns_as_a_login_host_kills_its_old_jobs(lab):
    head = lab.init()
    n1 = lab.join("n1")
    head.submit(GATE)
    head.await_file("up")
    n1.run("muster", "down")
    head.run("muster", "hosts", "remove", "n1", "--force")
    n1.run("muster", "join", head.invite("--role=login"))
    until(lambda: not n1.machine.processes("muster-supervis"), "the old attempt to be killed")


def test_a_copy_of_a_host_is_refused(lab):
    head = lab.init()
    n1, copy = lab.join("n1"), lab.machine("copy")
    copy.run("cp", "-a", n1.machine.disk / "trust", n1.machine.disk / "member.toml", copy.home)
    copy.attempt("muster", "up")
    head.await_log(
        f"refused n1 at {copy.machine.address}: another daemon is connected as n1, from {n1.machine.address}"
    )
    assert head.run("srun", "hostname") == "n1"


def test_a_firewall_before_the_stream_port_is_named(lab):
    head, n1 = lab.init(), lab.machine("n1")
    rule = "type filter hook input priority 0; tcp dport 7818 reject with tcp reset"
    n1.machine.inside.run("nft -f -", f"table inet wall {{ chain in {{ {rule}; }}; }}")
    assert "firewall" in n1.attempt("muster", "join", head.invite()).stderr
    assert "port 7818" in head.hosts()["n1"]["reason"]
    assert "port 7818" in head.run("muster", "doctor", "--cluster")
    n1.run("nft", "delete", "table", "inet", "wall")
    head.run("muster", "doctor", "--cluster")
    until_equal(lambda: head.hosts()["n1"]["reason"], "")


def test_a_new_line_leads_a_host_to_a_controller_that_has_moved(lab):
    head = lab.init('[[hosts]]\nnames = "n[1-2]"\n[[partitions]]\nname = "all"\nhosts = "n[1-3]"')
    n1 = lab.join("n1")
    head.configure("port = 7817", "port = 7900")
    assert "still call the old port" in head.attempt("muster", "reload").stderr
    n1.run("muster", "join", head.invite())
    assert n1.run("sinfo", "-h", "-o", "%N %t") == "n1 idle"
