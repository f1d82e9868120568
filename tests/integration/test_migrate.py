"""muster store migrate, and backups of a store on PostgreSQL."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from harness import GATE

MIGRATE = ("muster", "store", "migrate")


def dump(path):
    with closing(sqlite3.connect(path)) as file:
        return [line for line in file.iterdump() if "sqlite_sequence" not in line]


def move(cluster, settings):
    cluster.kill_daemons("controller", signal="TERM")
    cluster.configure(settings)
    said = cluster.run(*MIGRATE)
    cluster.start_daemons("controller")
    return said


@pytest.fixture
def stopped(new_cluster):
    """On SQLite, with the held job 1."""
    cluster = new_cluster().boot(hosts=())
    cluster.submit("true", "--hold")
    cluster.kill_daemons("controller")
    return cluster


def test_jobs_run_on_through_a_move_there_back_and_there_again(cluster, database):
    ended = cluster.submit("exit 3")
    cluster.finish(ended)
    running = cluster.submit(GATE)
    cluster.await_file("up")
    waiting = cluster.submit("echo $WORD", f"--dependency=afterok:{running}", env={"WORD": "kept"})

    for settings, name in (database.table, "PostgreSQL"), ("", "SQLite"), (database.table, "PostgreSQL"):
        assert f"Moved the cluster to {name}, and verified" in move(cluster, settings)
        assert cluster.queue("--sort=i", fields="%i %t") == [f"{running} R", f"{waiting} PD"]
        assert cluster.record(ended) == "FAILED|3:0"
        assert (cluster.home / "state/muster.db").exists() == (name == "SQLite")

    cluster.open_gate()
    assert (cluster.finish(waiting), cluster.output(waiting)) == ("COMPLETED|0:0", "kept")
    assert cluster.run("sacct", "-XnP", "--duplicates", "-j", running, "-o", "state") == "COMPLETED"  # One attempt.
    assert int(cluster.submit("true")) == int(waiting) + 1


def test_the_original_stays_whole_and_a_round_trip_changes_no_row(stopped, database):
    stopped.configure(database.table)
    stopped.run(*MIGRATE)  # The controller was killed, so job 1 is only in the file's log.
    (original,) = (stopped.home / "state").glob("before-migrate-*")
    assert "Nothing was moved" in stopped.run(*MIGRATE)
    stopped.configure()
    stopped.run(*MIGRATE)
    assert "Nothing was moved" in stopped.run(*MIGRATE)
    assert dump(stopped.home / "state/muster.db") == dump(original)
    assert any(line.startswith('INSERT INTO "jobs"') for line in dump(original))
    assert database.ask("SELECT id FROM muster.jobs") == "1"


def test_no_controller_starts_on_an_empty_or_a_stale_store(stopped, database, new_cluster):
    stopped.configure(database.table)
    assert "muster store migrate" in stopped.refused("musterd", "--controller")
    stopped.run(*MIGRATE)
    stopped.configure()
    assert "store is in PostgreSQL" in stopped.refused("musterd", "--controller")
    stopped.run(*MIGRATE)
    standby = new_cluster()
    standby.configure(database.table)
    assert "has moved out of this database" in standby.refused("musterd", "--controller")


def test_it_is_refused_while_a_controller_runs_here_or_elsewhere(stopped, database, new_cluster):
    stopped.start_daemons("controller")
    stopped.configure(database.table)
    assert "a controller is running" in stopped.refused(*MIGRATE)
    assert "takes a restart" in stopped.refused("muster", "reload")
    stopped.kill_daemons("controller")
    stopped.run(*MIGRATE)
    other = new_cluster().boot(database.table, hosts=())
    assert other.queue() == ["1"]
    stopped.configure()
    assert "is running" in stopped.refused(*MIGRATE)
    assert other.submit("true") == "2"


def test_a_database_that_has_a_store_is_refused(stopped, database, new_cluster):
    other = new_cluster().boot(database.table, hosts=())
    other.submit("true", "--job-name=theirs")
    stopped.configure(database.table)
    assert "has a store already" in stopped.refused(*MIGRATE)
    assert other.queue(fields="%j") == ["theirs"]
    stopped.configure()
    stopped.start_daemons("controller")
    assert stopped.queue() == ["1"]


@pytest.mark.parametrize("there, rename", [(True, 1), (True, 2), (False, 1)])
def test_a_move_that_is_killed_loses_nothing_and_can_be_run_again(stopped, database, there, rename):
    stopped.configure(database.table)
    if not there:
        stopped.run(*MIGRATE)
        stopped.configure()
    kill = f"--inject=/^rename:error=EIO:signal=KILL:when={rename}"
    assert stopped.attempt("strace", "--output=/dev/null", "--trace=/^rename", kill, *MIGRATE).returncode == -9
    assert "muster store migrate" in stopped.refused("musterd", "--controller")
    assert "Moved the cluster" in stopped.run(*MIGRATE)
    stopped.start_daemons("controller")
    assert stopped.queue() == ["1"]


def test_mistakes_are_named(stopped, database, shell):
    assert "there is no store" in shell.refused(*MIGRATE)
    assert not shell.home.exists()
    assert "[store] in muster.toml" in stopped.refused(*MIGRATE, database.target)
    stopped.configure(database.table.replace("dbname=", "dbname=absent_"))
    assert '"absent_test' in stopped.refused(*MIGRATE)
    stopped.configure(database.table.replace("dbname=", "password=hunter2 dbname="))
    said = stopped.refused(*MIGRATE)
    assert "passfile" in said and "hunter2" not in said


def test_a_cluster_on_sqlite_does_not_load_libpq(cluster):
    assert "libpq" not in Path(f"/proc/{cluster.pid_of('controller')}/maps").read_text()


def test_a_libpq_that_cannot_be_loaded_is_named(stopped, database):
    (stopped.folder / "libpq.so.5").touch()
    stopped.configure(database.table)
    assert "libpq5" in stopped.refused(*MIGRATE, env={"LD_LIBRARY_PATH": stopped.folder})


def test_a_backup_of_postgresql_is_restored_and_moved_back(new_cluster, database):
    cluster = new_cluster().boot(database.table, hosts=())
    kept = cluster.submit("true", "--hold")
    cluster.run("muster", "backup", "backup")
    later = cluster.submit("true", "--hold")
    cluster.kill_daemons("controller", signal="TERM")
    cluster.run("muster", "backup", "while-down")

    assert f"job ids up to {later} have been used" in cluster.refused("muster", "restore", "backup", "--next-job-id=2")
    assert "muster store migrate" in cluster.run("muster", "restore", "backup")
    cluster.run(*MIGRATE)
    cluster.start_daemons("controller")
    assert cluster.queue() == [kept]
    assert cluster.audited_verbs() == ["back", "back", "restore"]


def test_a_backup_is_restored_after_the_database_is_lost_but_not_under_another_leader(new_cluster, database):
    cluster = new_cluster().boot(database.table, hosts=())
    kept = cluster.submit("true", "--hold")
    cluster.run("muster", "backup", "backup")
    cluster.kill_daemons("controller", signal="TERM")
    other = new_cluster().boot(database.table, hosts=())
    assert other.queue() == [kept]
    assert "a controller is running" in cluster.refused("muster", "restore", "backup")
    other.kill_daemons("controller", signal="TERM")

    database.ask("DROP SCHEMA muster CASCADE")
    assert "the database is empty" in cluster.refused("musterd", "--controller")
    cluster.run("muster", "restore", "backup")
    cluster.run(*MIGRATE)
    cluster.start_daemons("controller")
    assert cluster.queue() == [kept]
