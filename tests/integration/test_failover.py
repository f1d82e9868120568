"""Two controllers on PostgreSQL: on one machine, and then on machines of their own."""

import json
import os
import signal
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import pytest
from database import Server
from harness import GATE, PATIENCE, Cluster, new_folder, until, until_equal
from portal import WEB_SETTINGS, Portal
from test_api import next_event, submit

AWAY = "cannot use its database"


@pytest.fixture
def server():
    """This test's own, to be stopped."""
    made = Server()
    yield made
    made.end()


def boot(cluster, database, start=("pair",), settings=""):
    cluster.configure(settings + database.table)
    cluster.run("daemon", *start)
    cluster.start_daemons("n1", "n2")
    until_equal(lambda: cluster.host_state("n[1-2]"), "idle")
    return cluster


@pytest.fixture
def pair(database, new_cluster):
    return boot(new_cluster(), database)


def status(shell):
    return json.loads(shell.attempt("muster", "status", "--json").stdout)


def controllers(shell):
    return {each["name"]: each["state"] for each in status(shell).get("controllers", [])}


def leader(shell):
    return until(lambda: [name for name, state in controllers(shell).items() if state == "leader"], "a leader")[0]


def await_standby(shell):
    until_equal(lambda: sorted(controllers(shell).values()), ["leader", "standby"])


def replace_leader(pair, fault, meanwhile=lambda: None):
    before = until(lambda: status(pair).get("epoch"), "a leader")
    pair.run("daemon", *(["freeze", "controller"] if fault == "freeze" else ["kill", "controller", fault]))
    meanwhile()
    until(lambda: status(pair).get("epoch", 0) > before, "another leader")


@contextmanager
def load(cluster, may_be_refused=False):
    """Submits jobs from three threads. Then no acknowledged job may be lost, and none be doubled or run twice."""
    done, acknowledged = threading.Event(), {}

    def keep_submitting(thread):
        count = 0
        while not done.wait(0.05):
            name = f"{thread}-{(count := count + 1)}"
            flags = "--parsable", "-o", "/dev/null", "-J", name
            result = cluster.attempt("sbatch", *flags, "--wrap", f"echo {name} >>ran; sleep 0.1")
            if result.returncode == 0:
                acknowledged[name] = result.stdout.strip()
            else:
                assert may_be_refused and "Unable to contact slurm controller" in result.stderr, result.stderr

    def await_progress():
        goal = len(acknowledged) + 6
        until(lambda: len(acknowledged) >= goal or any(each.done() for each in threads), "more submissions")

    with ThreadPoolExecutor() as pool:
        threads = [pool.submit(keep_submitting, name) for name in "abc"]
        try:
            await_progress()
            yield await_progress
            await_progress()
        finally:
            done.set()
    for each in threads:
        each.result()
    until_equal(cluster.queue, [], 2 * PATIENCE)
    lines = cluster.run("sacct", "-X", "-n", "-P", "--duplicates", "-o", "jobname,jobid,state").splitlines()
    records = [line.split("|") for line in lines]
    assert {state for _, _, state in records} == {"COMPLETED"}
    assert acknowledged.items() <= {(name, job) for name, job, _ in records}
    names = sorted(name for name, _, _ in records)
    assert names == sorted(set(names)) == sorted(cluster.read("ran").split())


def test_no_job_is_lost_doubled_or_run_twice_while_leaders_are_frozen_killed_and_stopped(pair):
    with load(pair) as await_progress:
        for fault in "freeze", "KILL", "freeze", "TERM":
            replace_leader(pair, fault)
            await_progress()
            pair.run("daemon", "thaw" if fault == "freeze" else "start", "controller")
            await_standby(pair)
    assert "no longer leading" in pair.read("daemons/first.log") + pair.read("daemons/second.log")


def test_no_job_is_lost_doubled_or_run_twice_while_the_database_restarts_crashes_and_hangs(server, new_cluster):
    pair = boot(new_cluster(), server.first)
    with load(pair, may_be_refused=True) as await_progress:
        for verb in "stop", "crash":
            server.tell(verb)
            server.tell("start")
            await_progress()
        server.tell("freeze")
        until(lambda: AWAY in pair.attempt("squeue").stderr, "commands to be told", 2 * PATIENCE)
        server.tell("thaw")
    await_standby(pair)


def test_no_job_is_lost_doubled_or_run_twice_when_the_databases_replica_is_promoted(server, new_cluster):
    pair = boot(new_cluster(), server.add_replica())
    with load(pair, may_be_refused=True):
        server.tell("crash")
        pair.restart_daemons("second")  # It finds only a replica, and waits.
        until(lambda: "none of its servers takes writes" in pair.read("daemons/second.log"), "it to say why")
        server.tell("promote")
    await_standby(pair)


@pytest.mark.parametrize("start", [["pair"], ["start", "controller"]], ids=["pair", "alone"])
def test_with_the_database_away_jobs_run_on_and_no_host_is_blamed(server, new_cluster, start):
    cluster = boot(new_cluster(), server.first, start, 'host_lost_wait = "6s"')
    job = cluster.submit(f"{GATE}; touch asking; srun echo stepped; exit 7")
    cluster.await_file("up")
    server.tell("stop")
    cluster.open_gate()
    cluster.await_file("asking")
    message = cluster.refused("sbatch", "--wrap", "true")  # It waits for longer than a host is waited for.
    assert AWAY in message
    server.tell("start")
    until(lambda: status(cluster)["up"], "service to resume")
    assert cluster.finish(job) == "FAILED|7:0"
    assert cluster.output(job).endswith("stepped")
    assert cluster.run("sacct", "-X", "-n", "-P", "--duplicates", "-o", "jobid") == job


def test_a_database_that_refuses_a_commit_is_quoted_and_queries_are_still_answered(pair, database):
    held = pair.submit("true", "--hold")
    database.ask("REVOKE INSERT ON muster.submissions FROM muster")
    assert "permission denied for table submissions" in pair.refused("sbatch", "--wrap", "true")
    assert pair.queue() == [held]
    database.ask("GRANT INSERT ON muster.submissions TO muster")
    until(lambda: pair.attempt("scontrol", "release", held).returncode == 0, "changes to be taken again")
    assert pair.finish(held) == "COMPLETED|0:0"
    assert pair.batch("echo $SLURM_JOB_ID") == "2"


def test_a_password_comes_from_its_file_and_is_shown_nowhere(server, new_cluster):
    cluster = new_cluster()
    server.first.ask("ALTER ROLE muster PASSWORD 'hunter2'")
    (server.folder / "data/pg_hba.conf").write_text("local all all scram-sha-256\n")
    server.tell("restart")
    passfile = cluster.folder / "pgpass"
    passfile.touch(0o600)
    passfile.write_text("*:*:*:muster:hunter1\n")
    database = replace(server.first, target=f"{server.first.target} passfile={passfile}")
    cluster.configure(database.table)
    said = cluster.refused("musterd", "--controller")
    assert "password authentication failed" in said
    passfile.write_text("*:*:*:muster:hunter2\n")
    boot(cluster, database)
    said += cluster.batch("env") + cluster.run("scontrol", "show", "config")
    cluster.run("muster", "backup", "backup")
    assert "hunter" not in said
    assert cluster.run("grep", "-rlD", "skip", "hunter", ".") == "./pgpass"


def test_salloc_and_a_waiting_srun_last_through_a_frozen_and_a_killed_leader(pair):
    script = f"{GATE}; srun echo stepped; exit 5"
    with pair.start("salloc", "--nodes=2", "--exclusive", "sh", "-c", script) as salloc:
        pair.await_file("up")
        with pair.start("srun", "echo", "waited") as srun:
            try:
                until(lambda: pair.queue("--states=PENDING"), "srun's job")
                replace_leader(pair, "freeze")
                pair.run("daemon", "thaw", "controller")
                await_standby(pair)
                replace_leader(pair, "KILL")
                pair.open_gate()
                assert (salloc.communicate(timeout=PATIENCE)[0], salloc.returncode) == ("stepped\n" * 2, 5)
                assert (srun.communicate(timeout=PATIENCE)[0], srun.returncode) == ("waited\n", 0)
            finally:
                salloc.kill()
                srun.kill()
    assert [pair.finish(job) for job in "12"] == ["FAILED|5:0", "COMPLETED|0:0"]


def read_message(connection):
    length = connection.recv(4, socket.MSG_WAITALL)
    return length + connection.recv(int.from_bytes(length, "little"), socket.MSG_WAITALL)


@contextmanager
def stand_in(cluster):
    """A shell, and the socket that its commands take for the controller's."""
    shell = replace(cluster, home=new_folder())
    with socket.socket(socket.AF_UNIX) as door:
        door.bind(str(shell.home / "muster.sock"))
        door.listen()
        door.settimeout(PATIENCE)
        yield shell, door


def test_a_frozen_leader_that_wakes_to_a_submission_neither_stores_nor_launches_it(pair):
    with stand_in(pair) as (shell, door), shell.start("sbatch", "--wrap", "echo $SLURM_JOB_ID >>ran"):
        with door.accept()[0] as command:
            submission = read_message(command)
    with socket.socket(socket.AF_UNIX) as old_leader:
        old_leader.connect(str(pair.home / "muster.sock"))
        for job in "12":  # Each time that it is sent, it makes a job.
            old_leader.sendall(submission)
            read_message(old_leader)
            assert pair.finish(job) == "COMPLETED|0:0"
        replace_leader(pair, "freeze", meanwhile=lambda: old_leader.sendall(submission))
        pair.run("daemon", "thaw", "controller")
        await_standby(pair)
    pair.kill_daemons("controller")  # Whoever leads next reads the store anew.
    assert pair.batch("echo $SLURM_JOB_ID") == "3"
    assert pair.read("ran").split() == ["1", "2"]


@contextmanager
def losing_first_answer(cluster, meanwhile):
    """A shell whose first request is carried out, and whose connection then closes in place of the answer."""
    with stand_in(cluster) as (shell, door), ThreadPoolExecutor() as pool:
        (shell.home / "leadership").touch()

        def lose_answer():
            with door.accept()[0] as command, socket.socket(socket.AF_UNIX) as controller:
                controller.connect(str(cluster.home / "muster.sock"))
                controller.sendall(read_message(command))
                read_message(controller)
                meanwhile()
                (shell.home / "muster.sock").unlink()
                (shell.home / "muster.sock").symlink_to(cluster.home / "muster.sock")

        lost = pool.submit(lose_answer)
        yield shell
        lost.result()


def test_a_submission_whose_answer_is_lost_in_a_failover_makes_one_job(pair):
    with losing_first_answer(pair, lambda: pair.kill_daemons("controller")) as shell:
        job = shell.submit("true", "--hold")
    assert pair.queue() == [job] == ["1"]
    pair.start_daemons("controller")
    with losing_first_answer(pair, lambda: pair.kill_daemons("controller")) as shell:
        assert shell.run("srun", "printenv", "SLURM_JOB_ID") == "2"
    assert pair.submit("true", "--hold") == "3"


def test_a_controller_on_sqlite_takes_no_repeat_and_no_standby(cluster: Cluster):
    with losing_first_answer(cluster, lambda: None) as shell:
        assert "check with squeue" in shell.refused("sbatch", "--hold", "--wrap", "true")
    assert cluster.queue() == ["1"]
    cluster.run("muster", "init", "--address=127.0.0.1", "--port=0", "--no-jobs")
    assert "muster store migrate" in cluster.refused("muster", "invite", "--standby")


def test_an_agent_remembers_the_highest_epoch_and_refuses_an_older_leader(pair):
    epoch, file = status(pair)["epoch"], pair.home / "hosts/n1/epoch"
    until_equal(lambda: file.exists() and int(file.read_text()), epoch)
    pair.kill_daemons("n1")
    job = pair.submit("touch ran", "--nodelist=n1")
    file.write_text(f"{epoch + 1}\n")  # As if a later leader had spoken to it.
    pair.start_daemons("n1")
    until(lambda: f"is older than {epoch + 1}" in pair.read("daemons/n1.log"), "the agent to refuse")
    assert not (pair.folder / "ran").exists()
    pair.kill_daemons("controller")
    assert pair.finish(job) == "COMPLETED|0:0"


def test_a_standbys_different_configuration_is_pointed_out(pair):
    def same():
        return all(each["same_configuration"] for each in status(pair)["controllers"])

    assert same()
    ours = pair.home / "muster.toml"
    ours.write_text(ours.read_text().replace("16000M", "17000M"))
    assert "the standby second has another muster.toml" in pair.attempt("muster", "reload").stderr
    assert not same() and "second is ready; its muster.toml is not the leader's" in pair.run("muster", "status")
    (pair.folder / "daemons/second.home/muster.toml").write_text(ours.read_text())
    until(same, "the standby to read its file")
    pair.kill_daemons("controller")
    assert pair.run("scontrol", "ping") == "Slurmctld(primary) at second is UP"
    assert pair.run("sinfo", "-h", "-o", "%m") == "17000"


def add_standby(lab):
    standby = lab.machine("spare")
    line = lab.head.run("muster", "invite", "--standby")
    assert "spare is a standby" in standby.run("bash", "-c", line)
    assert "spent" in lab.machine("late").refused("bash", "-c", line)
    return standby


def signal_musterd(host, number):
    for pid in host.machine.processes("musterd", "muster-control"):
        os.kill(pid, number)


@pytest.mark.root
def test_hosts_sruns_visits_and_the_portal_follow_the_leader_between_machines(database, lab):
    head = lab.init(WEB_SETTINGS + database.table)
    n1, login = lab.join("n1"), lab.join("login", "--role=login")
    assert "key of the cluster's authority" in head.as_user("carol").refused("muster", "invite", "--standby")
    spare = add_standby(lab)
    spare.as_user("carol").run("scontrol", "update", "PartitionName=general", "State=UP")
    assert "denied" in spare.as_user("bob").refused("scontrol", "update", "PartitionName=general", "State=UP")

    alice, piped = login.as_user("alice"), {"stdin": subprocess.PIPE}
    with login.on_its_network(), Portal(login) as portal, alice.start("srun", "cat", **piped) as srun:
        browser = portal.log_in("alice")
        (job,) = until(lambda: alice.queue("--states=RUNNING"), "srun's job")
        with alice.start("muster", "ssh", job, "cat", **piped) as visit, browser.open("GET", "events") as events:

            def check_all_work():
                for each in srun, visit:
                    each.stdin.write("echo\n")
                    each.stdin.flush()
                    assert each.stdout.readline() == "echo\n"
                submitted = submit(browser, lab.folder)
                assert alice.finish(str(submitted)) == "COMPLETED|0:0"
                next_event(events, "reset")

            check_all_work()
            signal_musterd(head, signal.SIGSTOP)
            check_all_work()
            assert leader(alice) == "spare"
            signal_musterd(head, signal.SIGCONT)
            await_standby(head)
            assert head.as_user("bob").run("srun", "--overlap", "hostname") == "n1"
            n1.restart_daemon()
            spare.machine.power_off()
            check_all_work()
            assert leader(alice) == "head"
            visit.stdin.close()
            assert visit.wait(PATIENCE) == 0
        srun.stdin.close()
        assert srun.wait(PATIENCE) == 0
    assert alice.record(job) == "COMPLETED|0:0"


@pytest.mark.root
def test_a_host_beside_the_first_controller_serves_whichever_leads(database, lab):
    head = lab.init(database.table, "--address=192.0.2.1")
    remedy = head.refused("muster", "invite", "--standby")
    assert 'names = "head", local = true, cpus = ' in remedy
    head.configure("local = true", 'local = true\nnames = "head"\ncpus = 2\nmemory = "1G"')
    head.run("muster", "reload")
    spare = add_standby(lab)

    (first,) = head.machine.processes("muster-control")
    os.kill(first, signal.SIGKILL)
    until(lambda: head.machine.processes("muster-control") not in ([], [first]), "musterd to start another")
    await_standby(head)
    if leader(head) == "head":  # The standby may have been slow.
        head.run("muster", "down")
        until_equal(lambda: leader(spare), "spare")
        head.run("muster", "up")
    for host in head, spare:
        assert host.as_user("alice").run("srun", "hostname") == "head"

    head.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "key")
    head.run("muster", "keys", "add", "key.pub")
    key = head.read("key.pub").split()[1].encode()
    until(lambda: key in (head.machine.disk / "access").read_bytes(), "the standby's machine to know the key")
    assert "a standby takes over" in spare.run("muster", "down")
    assert not spare.machine.processes("musterd", "muster-control")
    assert head.as_user("alice").run("srun", "hostname") == "head"
