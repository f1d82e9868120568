"""Shells over a WebSocket, on the login host and inside jobs."""

import re
import shutil

import pytest
from harness import alive, until
from websocket import ABNF

pytestmark = pytest.mark.root


class Terminal:
    def __init__(self, client, **query):
        self.socket = client.websocket("terminal", **query)

    def ask(self, line):
        """What a line of shell prints. The marks are typed in halves, so that their echo is not taken for them."""
        self.socket.send_binary(f"echo '<''<'\"$({line})\"'>''>'\n".encode())
        screen = b""
        while not (found := re.search(rb"<<(.*)>>", screen, re.DOTALL)):
            kind, data = self.socket.recv_data()
            assert kind == ABNF.OPCODE_BINARY, screen + data
            screen += data
        return found[1].decode()

    def until_closed(self):
        """The output, the text messages and the code with which it closes."""
        messages = {ABNF.OPCODE_BINARY: b"", ABNF.OPCODE_TEXT: b""}
        while (frame := self.socket.recv_frame()).opcode != ABNF.OPCODE_CLOSE:
            messages[frame.opcode] += frame.data
        return *messages.values(), int.from_bytes(frame.data[:2])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.shutdown()


@pytest.fixture(scope="module")
def alice(portal):
    return portal.log_in("alice")


def test_a_shell_is_the_users_own_with_a_size_and_a_status(alice):
    with Terminal(alice, rows=30, columns=100) as terminal:
        assert terminal.ask("echo $(id -un) $(stty size) $TERM é; [ $PWD = ~alice ] || pwd") == (
            "alice 30 100 xterm-256color é"
        )
        terminal.socket.send("size 40 120")
        assert terminal.ask("stty size") == "40 120"
        terminal.socket.send_binary(b"exit 3\n")
        assert terminal.until_closed()[1:] == (b"exit 3", 1000)


def test_a_shell_has_this_musters_commands(alice):
    with Terminal(alice) as terminal:
        assert terminal.ask("command -v sbatch") == shutil.which("sbatch")


def test_a_shell_inherits_no_secret_and_no_descriptor(portal, alice):
    secret = alice.headers["Cookie"].partition("=")[2]
    with Terminal(alice) as terminal:
        seen = terminal.ask("env; cat /proc/$PPID/environ /proc/$PPID/cmdline")
        assert "USER=alice" in seen and secret not in seen
        assert "socket:" not in terminal.ask("ls -l /proc/$$/fd")
    logs = [portal.log, *portal.cluster.folder.glob("daemons/*.log")]
    assert not [log for log in logs if secret in log.read_text()]


def test_closing_the_socket_ends_the_shell(alice):
    with Terminal(alice) as terminal:
        terminal.socket.send_binary(b"trap '' HUP\n")
        pid = int(terminal.ask("echo $$"))
    until(lambda: not alive(pid), "the shell to end")


def test_no_process_outlives_the_login(portal):
    bob = portal.log_in("bob")
    with Terminal(bob) as terminal:
        shell = int(terminal.ask("echo $$"))
        daemon = int(terminal.ask("setsid -f nohup sh -c 'echo $$; exec sleep 600 >/dev/null' 2>/dev/null"))
        assert alive(shell) and alive(daemon)
        bob.post("logout")
        assert bob.request("GET", "apps").status == 401
        until(lambda: not alive(shell) and not alive(daemon), "the login's processes to end")


def test_a_worker_that_dies_is_replaced(portal):
    bob = portal.log_in("bob")
    with Terminal(bob) as terminal:
        worker = int(terminal.ask("echo $PPID"))
        terminal.socket.send_binary(b"kill -9 $PPID\n")
        until(lambda: not alive(worker), "the worker to end")
    until(lambda: bob.request("GET", "apps").status == 200, "another worker")


def test_output_waits_for_the_screen_while_keys_still_work(alice):
    window = 10_000
    with Terminal(alice, window=window) as terminal:
        terminal.socket.send_binary(b"yes\n")
        received = 0
        while received < window:
            received += len(terminal.socket.recv())
        for _ in range(50):  # Each round trip would let more through.
            terminal.socket.ping("there?")
            assert terminal.socket.recv_frame().opcode == ABNF.OPCODE_PONG
        terminal.socket.send_binary(b"\x03")
        terminal.socket.send("shown 1000000")
        while b"$ " not in (data := terminal.socket.recv()):
            terminal.socket.send(f"shown {len(data)}")
        terminal.socket.send("shown 1000000")
        assert terminal.ask("echo back") == "back"


def test_a_long_paste_in_fragments_arrives_whole(alice):
    line = b"x" * 99 + b"\n"
    with Terminal(alice) as terminal:
        terminal.socket.send_binary(b"stty -echo; echo RE''ADY; wc -c; exit\n")
        screen = b""
        while b"READY" not in screen:
            screen += terminal.socket.recv()
        terminal.socket.send_frame(ABNF.create_frame(line * 3000, ABNF.OPCODE_BINARY, fin=0))
        terminal.socket.send_frame(ABNF.create_frame(line * 5 + b"\x04", ABNF.OPCODE_CONT, fin=1))
        assert b"300500" in terminal.until_closed()[0]


@pytest.mark.parametrize(
    "frame, code",
    [
        (b"\x82\x01x", 1002),
        (b"\x80\x81\0\0\0\0x", 1002),
        (b"\x83\x81\0\0\0\0x", 1002),
        (b"\x81\x88\0\0\0\0size 0 0", 1002),
        (b"\x82\xff" + b"\xff" * 8 + b"\0\0\0\0", 1009),
    ],
    ids=["unmasked", "continuation", "opcode", "order", "huge"],
)
def test_a_bad_frame_closes_the_socket(alice, frame, code):
    with Terminal(alice) as terminal:
        terminal.socket.sock.sendall(frame)
        assert terminal.until_closed()[2] == code


def test_bad_requests_start_no_shell(alice):
    assert "WebSocket" in alice.request("GET", "terminal").error["cause"]
    assert "rows" in alice.request("GET", "terminal", rows=0).error["cause"]
    assert "--help" in alice.request("GET", "terminal", job="--help").error["cause"]


def test_a_shell_inside_a_job_is_for_its_owner_and_ends_with_the_login(portal):
    shell = portal.shell("alice")
    job = shell.submit("sleep 600")
    until(lambda: job in shell.queue("--states=RUNNING"), "the job to start")
    with Terminal(portal.log_in("bob"), job=job) as intruder:
        assert intruder.until_closed()[1] not in (b"", b"exit 0")

    alice = portal.log_in("alice")
    with Terminal(alice, job=job, rows=33, columns=99) as terminal:
        assert terminal.ask("echo $SLURM_JOB_ID $(stty size)") == f"{job} 33 99"
        pid = int(terminal.ask("echo $$"))
        alice.post("logout")
        until(lambda: not alive(pid), "the shell in the job to end")
    assert job in shell.queue("--states=RUNNING")
    shell.run("scancel", job)
