"""Clients that send nonsense, stall or flood. A frame is a 4-byte little-endian length and a Protocol Buffers body."""

import random
import socket
import struct
import subprocess
from contextlib import ExitStack, suppress

import pytest
from harness import PATIENCE, alive, process_status


def frame(body):
    return struct.pack("<I", len(body)) + body


MALFORMED = {
    "empty body": frame(b""),
    "huge length": b"\xff\xff\xff\xff",
    "cut short": frame(b"\x0a\x03abc")[:-2],
    "endless varint": frame(b"\x08" + b"\xff" * 20),
    "field longer than its message": frame(b"\x0a\xff\xff\xff\xff\x07abc"),
    "unknown wire type": frame(b"\x0f\x00"),
    "another protocol": b"GET / HTTP/1.1\r\n\r\n",
    "noise": b"".join(frame(random.Random(seed).randbytes(seed)) for seed in range(1, 200)),
}


def connect(cluster):
    client = socket.socket(socket.AF_UNIX)
    client.settimeout(PATIENCE)
    client.connect(str(cluster.home / "muster.sock"))
    return client


def captured_request(shell, *command):
    """What a real command sends, heard by a stand-in for the controller."""
    shell.home.mkdir()
    with socket.socket(socket.AF_UNIX) as listener:
        listener.settimeout(PATIENCE)
        listener.bind(str(shell.home / "muster.sock"))
        listener.listen()
        with shell.start(*command) as client, listener.accept()[0] as connection, connection.makefile("rb") as stream:
            (length,) = struct.unpack("<I", stream.read(4))
            body = stream.read(length)
            client.kill()
    return frame(body)


def send_and_await_close(cluster, data):
    with connect(cluster) as client, suppress(ConnectionError):
        client.sendall(data)
        client.shutdown(socket.SHUT_WR)
        while client.recv(65536):
            pass


def flood(client, request):
    """Sends up to 20,000 requests and reads no reply, until the controller stops listening."""
    client.settimeout(1)
    with suppress(TimeoutError, ConnectionError):
        for _ in range(200):
            client.sendall(request * 100)


def peak_mib(cluster):
    return int(process_status(cluster.pid_of("controller"), "VmHWM").split()[0]) / 1024


def assert_serving(cluster):
    assert cluster.batch("srun echo served") == "served"
    assert alive(cluster.pid_of("controller"))


@pytest.mark.parametrize("data", MALFORMED.values(), ids=MALFORMED)
def test_a_malformed_message_changes_nothing(cluster, data):
    send_and_await_close(cluster, data)
    assert cluster.submit("true") == "1", "a job id was spent"
    assert_serving(cluster)


def test_a_malformed_message_is_answered_with_the_cause(cluster):
    with connect(cluster) as client:
        client.sendall(MALFORMED["endless varint"])
        assert b"message" in client.recv(65536)


def test_a_submission_damaged_in_any_byte_does_no_harm(cluster, shell):
    request = captured_request(shell, "sbatch", "--hold", "--export=NONE", "--wrap=true")
    with connect(cluster) as client:
        client.sendall(request)
        client.recv(1)
    assert cluster.queue(fields="%r") == ["JobHeldUser"]

    # With no hosts, a job that lost its hold or gained another command still cannot run.
    cluster.kill_daemons("n1", "n2")
    for index in range(4, len(request)):
        for bits in (0x01, 0x40, 0x80):
            send_and_await_close(cluster, request[:index] + bytes([request[index] ^ bits]) + request[index + 1 :])
    cluster.restart_daemons("controller")
    cluster.run("scancel", "--state=PENDING")
    assert cluster.queue() == []


def test_clients_that_stall_mid_message_hold_nobody_up_and_cost_little(cluster):
    with ExitStack() as stalled:
        for _ in range(100):
            stalled.enter_context(connect(cluster)).sendall(struct.pack("<I", 4 * 2**20) + b"\x0a")
        assert_serving(cluster)
        assert peak_mib(cluster) < 100


def test_a_client_that_floods_and_never_reads_holds_nobody_up_and_costs_little(cluster, shell):
    for _ in range(100):  # Each reply is then far larger than its request.
        cluster.submit("true", "--hold")
    with connect(cluster) as client:
        flood(client, captured_request(shell, "squeue"))
        assert_serving(cluster)
        assert peak_mib(cluster) < 100


@pytest.mark.root
def test_one_user_cannot_take_every_connection(new_cluster):
    cluster = new_cluster()
    cluster.boot().run("prlimit", f"--pid={cluster.pid_of('controller')}", "--nofile=5000:5000")
    hoard = """
import resource, socket, sys
resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
held = [socket.socket(socket.AF_UNIX) for _ in range(3000)]
for client in held:
    client.connect(sys.argv[1])
print("holding", flush=True)
sys.stdin.read()
"""
    bob = cluster.as_user("bob")
    with ExitStack() as hoarders:
        for _ in range(2):
            hoarder = bob.start("/usr/bin/python3", "-c", hoard, cluster.home / "muster.sock", stdin=subprocess.PIPE)
            assert hoarders.enter_context(hoarder).stdout.readline() == "holding\n"
        assert_serving(cluster.as_user("alice"))


def test_an_srun_whose_output_is_not_read_holds_nobody_up(cluster):
    with cluster.start("srun", "-w", "n1", "sh", "-c", "touch up; exec yes") as client:
        cluster.await_file("up")
        assert cluster.run("srun", "-w", "n1", "echo", "served") == "served"
        client.kill()
