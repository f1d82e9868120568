"""How far the controller takes each kind of host at its word. carol is an admin."""

import struct

import pytest
from harness import GATE, until

pytestmark = pytest.mark.root

DRAIN = ["scontrol", "update", "NodeName=n1", "State=DRAIN", "Reason=test"]


def send_raw(host, socket, body):
    """Sends one message to a socket of the host's own daemon, and returns the answer."""
    script = (
        "import socket, sys; s = socket.socket(socket.AF_UNIX); s.connect(sys.argv[1]);"
        "s.sendall(bytes.fromhex(sys.argv[2])); print(s.recv(4096))"
    )
    return host.run("/usr/bin/python3", "-c", script, host.home / socket, (struct.pack("<I", len(body)) + body).hex())


def field(number, body):
    return bytes([number << 3 | 2, len(body)]) + body


def test_a_login_host_vouches_for_anyone_but_root(lab):
    head = lab.init()
    lab.join("n1")
    login = lab.join("login", "--role=login")
    assert login.as_user("alice").batch("id -un; id -Gn") == "alice\nalice research"
    assert "does not vouch for root" in login.refused("sbatch", "--wrap", "true")
    head.await_log("refused root on login: Access/permission denied: the login host login does not vouch for root")
    assert login.run("sinfo", "-h", "-o", "%N") == "n1"
    assert login.queue() == []


def test_a_connection_is_used_again_and_each_command_is_vouched_for_anew(lab):
    lab.init()
    lab.join("n1")
    login = lab.join("login", "--role=login")

    def connections_made():
        names, counts = (line.split() for line in login.run("grep", "^Tcp:", "/proc/net/snmp").splitlines())
        return int(counts[names.index("ActiveOpens")])

    before = connections_made()
    for user in ["alice", "bob"] * 10:
        job = login.as_user(user).submit("true", "--hold")
        assert login.run("squeue", "-h", "-j", job, "-o", "%u") == user
    assert "does not vouch for root" in login.refused("sbatch", "--wrap", "true")
    assert connections_made() - before < 20  # Of 41 commands. One may come before the last is seen to have ended.


def test_a_command_cannot_end_itself_and_name_the_next_user(lab):
    lab.init()
    login = lab.join("login", "--role=login")
    assert send_raw(login.as_user("alice"), "muster.sock", b"") == "b''"


def test_admins_have_their_rights_only_on_a_login_host_invited_for_them(lab):
    head = lab.init()
    lab.join("n1")
    plain, trusted = lab.join("login", "--role=login"), lab.join("desk", "--role=login", "--admin")
    assert "invited with --admin" in plain.as_user("carol").refused(*DRAIN)
    head.await_log("refused carol on login")
    assert "only an admin" in trusted.as_user("alice").refused(*DRAIN)
    assert "does not vouch for root" in trusted.refused(*DRAIN)
    assert head.host_state("n1") == "idle"
    trusted.as_user("carol").run(*DRAIN)
    assert head.host_state("n1") == "drain"


def test_a_compute_host_vouches_only_for_users_with_a_job_there(lab):
    head = lab.init()
    n1, n2 = lab.join("n1"), lab.join("n2")
    job = head.as_user("alice").submit(GATE, "-w", "n1")
    head.await_file("up")
    assert n1.as_user("alice").batch("whoami", "-w", "n2") == "alice"
    for host, user in (n1, "bob"), (n2, "alice"):
        for command in ["sbatch", "--wrap", "true"], ["scancel", job], ["srun", "--jobid", job, "--overlap", "true"]:
            assert f"{user} has no job on the compute host" in host.as_user(user).refused(*command)
        head.await_log(f"refused {user} on {host.machine.name}: Access/permission denied: {user} has no job")
    assert head.queue(fields="%i %T") == [f"{job} RUNNING"]


def test_nobody_is_an_admin_on_a_compute_host(lab):
    head = lab.init()
    n1, n2 = lab.join("n1"), lab.join("n2")
    victim = head.as_user("alice").submit("true", "--hold")
    head.as_user("carol").submit(GATE, "-w", "n1")
    roots = head.submit(GATE, "-w", "n1")
    until(lambda: len(head.queue("-t", "R")) == 2, "both jobs to run")
    for caller in n1, n1.as_user("carol"):
        for command in (
            DRAIN,
            ["scancel", victim],
            ["scontrol", "write", "batch_script", victim, "-"],
            ["muster", "invite"],
        ):
            assert "denied" in caller.refused(*command)
    head.await_log("n1 does not carry an admin's rights")
    assert "root may not submit" in n1.refused("sbatch", "--wrap", "true")
    assert n1.run("srun", "--jobid", roots, "--overlap", "hostname") == "n1"
    assert "only in the jobs there" in n2.refused("srun", "--jobid", roots, "--overlap", "true")
    assert victim in head.queue()


def test_no_user_passes_for_a_hosts_agent(lab):
    head = lab.init()
    n1 = lab.join("n1")
    hello = b"\x08\x01" + field(2, field(14, field(1, b"n1")))
    for caller in n1, n1.as_user("alice"), head:
        assert "own musterd" in send_raw(caller, "muster.sock", hello)
    assert "host n1 is lost" not in head.log()


def test_a_steps_streams_need_the_controllers_pass(lab):
    head = lab.init("", "--name=cluster")
    n1 = lab.join("n1")
    with head.as_user("alice").start("srun", "-w", "head", "sh", "-c", GATE) as srun:
        head.await_file("up")
        attach = field(1, b"\x08\x01") + field(4, b"x" * 32)  # Job 1, step 0.
        answer = send_raw(n1, "streams.sock", field(1, field(1, b"head")) + field(2, attach))
        head.open_gate()
        assert srun.wait() == 0
    assert "has not given this step to that srun" in answer
