"""`muster ssh`, `muster forward` and `sattach` on one machine. test_openssh.py has them between machines."""

import os
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import GATE, alive, until, until_equal
from terminal import CTRL_C, Terminal

ECHO_SERVER = """
import socket, sys, threading
family, address = (socket.AF_UNIX, sys.argv[1]) if sys.argv[1:] else (socket.AF_INET, ("127.0.0.1", 0))
server = socket.create_server(address, family=family)
print(sys.argv[1] if sys.argv[1:] else server.getsockname()[1], flush=True)
def shout(connection):
    with connection:
        connection.sendall(connection.makefile("rb").read().upper())
while True:
    threading.Thread(target=shout, args=server.accept()[:1]).start()
"""
CLIENT = """
import socket, sys
with socket.create_connection(("localhost", int(sys.argv[1]))) as connection:
    connection.sendall(b"hello")
    connection.shutdown(socket.SHUT_WR)
    print(connection.recv(100).decode())
"""


def started(shell, *flags, script="exec sleep 1000", **options):
    job = shell.submit(script, *flags, **options)
    shell.run("muster", "wait", "--until=started", job)
    return job


def serving(shell, *arguments):
    """A job with a server that answers in capitals, and where that listens."""
    (shell.folder / "server.py").write_text(ECHO_SERVER)
    job = started(shell, script=f"exec python3 server.py {' '.join(arguments)}")
    shell.await_file(f"{job}.out")
    return job, until(lambda: shell.output(job), "the server")


def forwarded_port(forward):
    return forward.stdout.readline().split()[0].rsplit(":", 1)[1]


def test_a_command_has_the_jobs_folder_and_environment_and_leaves_no_step(cluster):
    job = started(cluster, "--job-name=train", env={"RATE": "0.1", "SSH_AUTH_SOCK": "/gone", "TERM": "old"})
    command = 'echo "$SLURM_JOB_ID $PWD $RATE $TERM ${SSH_AUTH_SOCK-none}"'
    for name in [job], ["train"], ["TRAIN"], []:
        output = cluster.run("muster", "ssh", *name, "--", command, env={"RATE": "5", "TERM": "new"})
        assert output == f"{job} {cluster.folder} 0.1 new none"
    assert cluster.run("muster", "ssh", job, "srun", "printenv", "SLURM_STEP_ID") == "0"


def test_streams_are_carried_apart_and_unchanged_and_the_status_is_the_commands(cluster):
    job, content = started(cluster), os.urandom(20_000_000)
    (cluster.folder / "in").write_bytes(content)
    result = cluster.attempt("sh", "-c", f"cat in | muster ssh {job} 'cat; echo apart >&2; exit 9' >out")
    assert (result.returncode, result.stderr, (cluster.folder / "out").read_bytes() == content) == (9, "apart\n", True)
    assert cluster.attempt("muster", "ssh", job, "kill -TERM $$").returncode == 128 + signal.SIGTERM
    assert cluster.run("muster", "ssh", job, "(sleep 0.2; echo late) &") == "late"
    cluster.run("rsync", "--rsh=muster ssh", "in", f"{job}:copy")
    assert (cluster.folder / "copy").read_bytes() == content


def test_a_shell_has_a_terminal_and_hanging_up_ends_only_the_shell(cluster):
    job = started(cluster)
    terminal = Terminal(cluster, "muster", "ssh")
    terminal.type("echo $$ >shell; nohup sleep 600 & echo $! >kept; sh -c 'echo $$ >pid; exec sleep 600'\n")
    sleeper = cluster.await_pid("pid")
    terminal.type(CTRL_C)
    until(lambda: not alive(sleeper), "the command to end")
    terminal.type("tty\n")
    terminal.expect("/dev/pts/")
    terminal.hang_up()
    until(lambda: not alive(cluster.await_pid("shell")), "the shell to end")
    kept = cluster.await_pid("kept")
    assert alive(kept) and cluster.queue() == [job]
    cluster.run("scancel", job)
    until(lambda: not alive(kept), "what was left to end with the job")


def test_a_visit_outlives_the_daemons_and_ends_with_its_job(cluster):
    job = started(cluster, "--nodelist=n1", script=GATE)
    with cluster.start("muster", "ssh", job, "cat", stdin=subprocess.PIPE) as visit:
        for line in "before", "after":
            print(line, file=visit.stdin, flush=True)
            assert visit.stdout.readline() == line + "\n"
            cluster.kill_daemons("n1", "controller")
            cluster.start_daemons("controller", "n1")
        cluster.open_gate()
        assert (visit.wait(30), "the job has ended" in visit.stderr.read()) == (255, True)
    assert cluster.finish(job) == "COMPLETED|0:0"


@pytest.mark.parametrize("kind", ["batch", "allocation"])
def test_a_stopped_job_says_so_and_waits_for_work_to_be_saved_but_not_for_an_idle_shell(new_cluster, kind):
    cluster = new_cluster().boot('kill_wait = "10m"')
    started(cluster) if kind == "batch" else cluster.run("salloc", "--no-shell")
    script = f"trap '{GATE}; touch saved; exit' TERM; touch working; while :; do sleep 0.05; done"
    (cluster.folder / "work").write_text(script)
    terminal = Terminal(cluster, "muster", "ssh", "1")
    terminal.type("sh work\n")
    cluster.await_file("working")
    cluster.run("scancel", "1")
    terminal.expect("CANCELLED AT")
    cluster.await_file("up")
    cluster.open_gate()
    assert (terminal.status(), (cluster.folder / "saved").exists()) == (255, True)
    until_equal(cluster.queue, [])


def test_each_job_has_its_own_tmux(cluster):
    jobs = [started(cluster, "--nodelist=n1") for _ in range(2)]
    for job in jobs:
        cluster.run("muster", "ssh", job, "tmux new -d 'exec sleep 600'")
    servers = [cluster.run("muster", "ssh", job, "tmux display -p '#{pid} #{socket_path}'").split() for job in jobs]
    cluster.run("scancel", jobs[1])
    until_equal(cluster.queue, jobs[:1])
    assert [(alive(pid), os.path.exists(path)) for pid, path in servers] == [(True, True), (False, False)]


def test_a_tilde_and_a_dot_hang_up_on_a_job_that_does_not_answer(cluster):
    job = started(cluster)
    terminal = Terminal(cluster, "muster", "ssh", "-t", job, "exec 3>typed; echo ready; exec cat >&3")
    terminal.expect("ready")
    terminal.type("~/a ~.\n~~.\n")
    until_equal(lambda: cluster.read("typed"), "~/a ~.\n~.")
    cluster.run("scontrol", "suspend", job)
    terminal.type("\n~.")
    assert terminal.status() == 128 + signal.SIGHUP


def test_an_allocation_can_be_entered_and_nothing_starts_before_the_prolog_is_done(new_cluster):
    cluster = new_cluster()
    (cluster.folder / "prolog").write_text(f"#!/bin/sh\ncd {cluster.folder}; {GATE}; touch ready\n")
    (cluster.folder / "prolog").chmod(0o755)
    cluster.boot(f'[jobs]\nprolog = "{cluster.folder}/prolog"')
    cluster.run("salloc", "--no-shell")
    with cluster.start("muster", "ssh", "1", "ls ready; echo $SLURM_JOB_ID") as visit:
        cluster.await_file("up")
        cluster.open_gate()
        assert visit.communicate(timeout=30)[0].split() == ["ready", "1"]


def test_each_refusal_has_its_cause(cluster):
    assert "muster dev" in cluster.refused("muster", "ssh")
    held = cluster.submit("true", "--hold", "--job-name=later")
    assert f"muster why {held}" in cluster.refused("muster", "ssh", "later")
    done = cluster.submit("true")
    cluster.finish(done)
    assert "has ended" in cluster.refused("muster", "ssh", done)
    assert "Invalid job id" in cluster.refused("muster", "ssh", "999")
    first, second = (started(cluster, "--job-name=twin", "--nodelist=n1") for _ in range(2))
    assert "are named twin" in cluster.refused("muster", "ssh", "twine")
    assert "its hosts are n1" in cluster.refused("muster", "ssh", first, "--host=n2")
    assert "name is empty" in cluster.refused("muster", "ssh", "", "true")
    newest = cluster.attempt("muster", "ssh", "twin", "echo $SLURM_JOB_ID")
    assert (newest.stdout.strip(), "the newest of 2 jobs" in newest.stderr) == (second, True)


@pytest.mark.root
def test_nobody_enters_anothers_job_not_even_an_admin_or_root(new_cluster):
    cluster = new_cluster().boot('admins = ["carol"]')
    job = started(cluster.as_user("alice"), "--job-name=dev", script="srun sleep 1000")
    for user in "bob", "carol", None:
        other = cluster.as_user(user)
        for words in ["ssh", job], ["ssh", "--proxy", job], ["ssh", "--choose", job], ["forward", job, "80"]:
            assert "another user's" in other.refused("muster", *words)
        assert "another user's" in other.refused("sattach", f"{job}.0")
        assert "you have no job named" in other.refused("muster", "ssh", "dev")


def test_a_forwarded_port_carries_many_connections_and_their_ends(cluster):
    job, port = serving(cluster)

    def ask(number):
        with socket.create_connection(("localhost", local)) as connection:
            connection.sendall(b"abc" * number)
            connection.shutdown(socket.SHUT_WR)
            return connection.makefile("rb").read() == b"ABC" * number

    with cluster.start("muster", "forward", job, port) as forward:
        local = int(forwarded_port(forward))
        with ThreadPoolExecutor(8) as pool:
            assert all(pool.map(ask, [0, 1, 1000, 1_000_000] * 4))
        assert "in use" in cluster.refused("muster", "forward", job, port, f"--local-port={local}")
        cluster.run("scancel", job)
        assert forward.wait(30) == 0


def test_a_socket_is_reached_on_the_standard_streams_and_a_missing_server_is_named(cluster):
    job, path = serving(cluster, f"{cluster.folder}/app.sock")
    assert cluster.run("sh", "-c", f"printf abc | muster forward --stdio {job} {path}") == "ABC"
    assert "nothing listens on localhost:1 " in cluster.refused("muster", "forward", "--stdio", job, "1")
    assert "is not a port" in cluster.refused("muster", "forward", job, "70000")


@pytest.mark.root
def test_a_forward_serves_only_its_owner_and_reaches_only_the_owners_server(cluster):
    alice, bob = cluster.as_user("alice"), cluster.as_user("bob")
    job, port = serving(alice)
    assert "is another user's" in bob.refused("muster", "forward", "--stdio", started(bob), port)
    with alice.start("muster", "forward", job, port) as forward:
        local = forwarded_port(forward)
        assert alice.run("python3", "-c", CLIENT, local) == "HELLO"
        assert "HELLO" not in bob.attempt("python3", "-c", CLIENT, local).stdout
        assert "a connection of bob was refused" in forward.stderr.readline()
        forward.terminate()


def test_sattach_feeds_one_task_and_leaving_does_not_disturb_the_step(cluster):
    task = "echo ready; while read line; do echo got $line; done"
    with cluster.start("srun", "-N2", "-n3", "-l", "sh", "-c", task, stdin=subprocess.PIPE) as srun:
        assert all("ready" in srun.stdout.readline() for _ in range(3))
        flags = ["--label", "--input-filter=1", "--output-filter=1"]
        with cluster.start("sattach", *flags, "1.0", stdin=subprocess.PIPE) as sattach:
            print("this", file=sattach.stdin, flush=True)
            assert [sattach.stdout.readline() for _ in range(2)] == ["1: ready\n", "1: got this\n"]
            sattach.stdin.close()
            sattach.send_signal(signal.SIGINT)
        output = srun.communicate("that\n", timeout=30)[0]
    assert sorted(output.splitlines()) == ["0: got that", "1: got that", "1: got this", "2: got that"]


def test_a_stalled_sattach_does_not_stall_the_step_and_is_told_what_it_missed(cluster):
    task = f"echo ready; {GATE}; head -c 50000000 /dev/zero"
    job = started(cluster, script=f"srun sh -c '{task}' >/dev/null; touch done; exec sleep 1000")
    cluster.await_file("up")
    with cluster.start("sattach", f"{job}.0") as sattach:
        assert sattach.stdout.readline() == "ready\n"
        cluster.open_gate()
        cluster.await_file("done")
        shown = len(sattach.stdout.buffer.read())
        missed = sum(int(line.split()[-3]) for line in sattach.stderr if "fell behind" in line)
    assert missed > 0 and shown + missed == 50_000_000


def test_sattach_shares_a_steps_terminal(cluster):
    owner = Terminal(cluster, "srun", "--pty", "sh")
    until_equal(lambda: cluster.run("squeue", "--steps", "--noheader", "--format=%i"), "1.0")
    guest = Terminal(cluster, "sattach", "--pty", "1.0")
    guest.type("echo $((6 * 7)); exit 5\n")
    for terminal in owner, guest:
        terminal.expect("42")
        assert terminal.status() == 5
