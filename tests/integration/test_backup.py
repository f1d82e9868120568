"""muster backup and muster restore."""

import hashlib
import json
import os
import shutil
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import pytest
from harness import GATE, Shell, alive, until, until_equal

SEAL_BYTES = 85


def restore(cluster, *flags):
    """Stops the controller, restores `backup`, and starts it again."""
    if (cluster.folder / "daemons/controller.pid").exists():
        cluster.kill_daemons("controller")
    said = cluster.run("muster", "restore", "backup", *flags)
    cluster.start_daemons("controller")
    return said


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"}


def altered(backup, sql, version=1):
    """The backup as another release might have written it."""
    draft = backup.with_name("draft")
    draft.write_bytes(backup.read_bytes()[:-SEAL_BYTES])
    with closing(sqlite3.connect(draft)) as database:
        database.executescript(sql)
    archive = draft.read_bytes()
    return archive + f"\nmuster backup {version:04} {hashlib.sha256(archive).hexdigest()}\n".encode()


def test_a_backup_taken_under_load_has_every_job_that_was_acknowledged(cluster, new_cluster):
    submit = "until [ -e stop ]; do sbatch --parsable --hold --wrap true >>ids; done"
    with cluster.start("sh", "-c", submit) as load:
        cluster.await_file("ids")
        acknowledged = until(lambda: cluster.read("ids").split()[20:], "some jobs")
        cluster.run("muster", "backup", "backup")
        (cluster.folder / "stop").touch()
    assert load.returncode == 0
    assert stat.S_IMODE((cluster.folder / "backup").stat().st_mode) == 0o600
    other = new_cluster()
    other.run("mkdir", "daemons")
    shutil.copy(cluster.folder / "backup", other.folder)
    restore(other)
    assert set(acknowledged) <= set(other.queue())
    assert (other.home / "muster.toml").read_text() == (cluster.home / "muster.toml").read_text()


def test_a_backup_replaces_only_a_backup_and_only_when_told_to(cluster):
    cluster.run("muster", "backup", "backup")
    first = (cluster.folder / "backup").read_bytes()
    assert "add --force" in cluster.refused("muster", "backup", "backup")
    assert "other than a backup" in cluster.refused("muster", "backup", "--force", cluster.home / "state/muster.db")
    assert "not a plain file" in cluster.refused("muster", "backup", "--force", "daemons")
    assert "No such file or directory" in cluster.refused("muster", "backup", "missing/backup")
    assert "name one file" in cluster.refused("muster", "backup")
    assert (cluster.folder / "backup").read_bytes() == first
    cluster.kill_daemons("controller")
    cluster.run("muster", "backup", "--force", "backup")
    assert (cluster.folder / "backup").read_bytes() != first
    assert sorted(os.listdir(cluster.folder)) == ["backup", "daemons", "home"]
    cluster.start_daemons("controller")
    assert cluster.audited_verbs() == ["back", "back"]


@pytest.mark.root
@pytest.mark.skipif(not shutil.which("strace"), reason="strace shows which files are opened")
@pytest.mark.parametrize("owner", ["root", "bob"])
def test_a_draft_is_opened_by_name_again_only_where_nobody_else_could_swap_it(cluster, new_cluster, owner):
    disk = "mount -t tmpfs -o mode=755 none /mnt"
    backup = "strace -o trace -e trace=openat muster backup /mnt/backup"
    cluster.run("unshare", "--mount", "sh", "-ec", f"{disk}; chown {owner} /mnt; {backup}; cp /mnt/* .")
    assert (cluster.read("trace").count('"/mnt/backup.draft') == 1) == (owner == "bob")
    assert not list(cluster.home.glob("state/*draft*"))
    assert "Restored" in new_cluster().run("muster", "restore", cluster.folder / "backup")


def test_with_no_store_there_is_nothing_to_back_up(shell):
    assert "there is no store" in shell.refused("muster", "backup", "backup")
    assert os.listdir(shell.folder) == []


@pytest.mark.root
def test_a_backup_to_a_full_disk_leaves_nothing(cluster):
    cluster.run("sh", "-c", "mkdir small; mount -t tmpfs -o size=16k none small")
    assert "No space left" in cluster.refused("muster", "backup", "small/backup")
    assert os.listdir(cluster.folder / "small") == []
    cluster.run("umount", "small")


@pytest.mark.parametrize("newer_store", ["there", "behind", "damaged", "gone"])
def test_no_job_id_is_used_twice(new_cluster, newer_store):
    cluster = new_cluster().boot(hosts=[])
    kept = cluster.submit("true")
    cluster.run("muster", "backup", "backup")
    for _ in range(2):  # The second time, past the ids that followed the first restore.
        last = int(cluster.submit("true"))
        cluster.kill_daemons("controller")
        if newer_store == "behind":
            (cluster.home / "state/muster.db-wal").unlink()
        elif newer_store == "damaged":
            for path in (cluster.home / "state").glob("muster.db*"):
                path.write_bytes(b"?" * 8192)
        elif newer_store == "gone":
            shutil.rmtree(cluster.home)
        said = restore(cluster)
        assert cluster.queue() == [kept]
        following = int(cluster.submit("true"))
        assert following > last and f"gets the id {following}." in said


def test_the_admin_may_choose_the_next_id_but_not_a_used_one(new_cluster):
    cluster = new_cluster().boot(hosts=[])
    cluster.run("muster", "backup", "backup")
    assert [cluster.submit("true") for _ in range(2)] == ["1", "2"]
    cluster.kill_daemons("controller")
    assert "up to 2 have been used" in cluster.refused("muster", "restore", "backup", "--next-job-id=2")
    backup = cluster.folder / "backup"
    backup.write_bytes(altered(backup, "UPDATE archive SET time = time + 86400000"))
    assert "set the clock" in cluster.refused("muster", "restore", "backup")
    restore(cluster, "--next-job-id=3")
    assert cluster.submit("true") == "3"


def test_nothing_runs_twice_unasked_and_a_job_that_still_runs_goes_on(new_cluster):
    cluster = new_cluster().boot(hosts=["n1"])
    long = cluster.submit("until [ -e step ]; do sleep 0.05; done; srun touch stepped; "
                          "until [ -e end ]; do sleep 0.05; done; srun true")
    short = cluster.submit(f"echo short >>ran; {GATE}")
    waiting = cluster.submit("echo waiting >>ran", f"--dependency=afterany:{short}")
    cluster.await_file("up")
    cluster.run("muster", "backup", "backup")
    cluster.run("touch", "go", "step")
    assert cluster.finish(waiting) == "COMPLETED|0:0"
    until_equal(lambda: cluster.run("sacct", "-nP", "-j", f"{long}.0", "-o", "state"), "COMPLETED")
    cluster.submit("echo $$ >later.pid; sleep 600")
    later = cluster.await_pid("later.pid")

    said = restore(cluster)
    assert "Held 1 job" in said and "Of 2 jobs that ran then" in said
    expected = [f"{long} RUNNING", f"{short} PENDING", f"{waiting} PENDING"]
    until_equal(lambda: sorted(cluster.queue(fields="%i %T")), expected)
    until(lambda: not alive(later), "the job that the backup does not know to be killed")
    cluster.run("touch", "end")
    assert cluster.finish(long) == "COMPLETED|0:0", cluster.output(long)
    assert cluster.queue(fields="%r") == ["JobHeldUser"] * 2
    assert "may have run since" in cluster.run("scontrol", "show", "job", short)
    assert cluster.read("ran") == "short\nwaiting"
    cluster.run("scontrol", "release", short)
    assert cluster.finish(short) == "COMPLETED|0:0"


def test_a_planned_move_holds_nothing(new_cluster):
    cluster = new_cluster().boot(hosts=[])
    job = cluster.submit("echo $WORD", env={"WORD": "moved"})
    cluster.kill_daemons("controller", signal="TERM")
    cluster.run("muster", "backup", "backup")
    shutil.rmtree(cluster.home)
    restore(cluster, "--no-hold")
    cluster.start_daemons("n1")
    assert (cluster.finish(job), cluster.output(job)) == ("COMPLETED|0:0", "moved")


def test_what_is_replaced_is_kept_and_the_audit_log_loses_nothing(new_cluster):
    cluster = new_cluster().boot(hosts=[])
    trust = cluster.home / "trust"
    cluster.run("sh", "-c", f"umask 077; mkdir {trust}; echo old >{trust}/a.key")
    before = files_in(trust) | {cluster.home / "muster.toml": (cluster.home / "muster.toml").read_bytes()}
    cluster.run("muster", "backup", "backup")
    cluster.run("scontrol", "update", "NodeName=n1", "State=DRAIN", "Reason=later")
    cluster.submit("true")
    cluster.run("sh", "-c", f"echo new >{trust}/a.key; touch {trust}/b.key; echo '# new' >>home/muster.toml")
    said = restore(cluster)
    assert all(path.read_bytes() == content for path, content in before.items())
    assert os.listdir(trust) == ["a.key"] and stat.S_IMODE((trust / "a.key").stat().st_mode) == 0o600
    assert cluster.audited_verbs() == ["back", "drain", "restore"]
    (kept,) = (cluster.home / "state").glob("before-restore-*")
    assert str(kept) in said and (kept / "trust/a.key").read_text() == "new\n"
    assert (kept / "muster.toml").read_text().endswith("# new\n")
    with closing(sqlite3.connect(kept / "muster.db")) as database:
        assert database.execute("SELECT id FROM jobs").fetchall() == [(1,)]


@pytest.mark.parametrize("new_machine", [False, True])
def test_joined_hosts_return_and_removed_ones_and_invitations_do_not(new_cluster, new_machine):
    cluster = new_cluster()
    cluster.run("mkdir", "daemons")
    cluster.run("muster", "init", "--address=127.0.0.1", "--port=0", "--no-jobs", "--no-start")
    cluster.start_daemons("controller")

    def invite():
        return cluster.run("muster", "invite").split()[-1]

    def join(name, token):
        host = Shell(cluster.folder / f"daemons/{name}.home", cluster.folder)
        return host.attempt("muster", "join", token, "--name", name, "--port=0", "--no-start").returncode == 0

    assert join("kept", invite()) and join("removed", invite())
    token = invite()
    cluster.run("muster", "backup", "backup")
    cluster.run("muster", "hosts", "remove", "removed")
    assert join("later", invite())
    cluster.kill_daemons("controller")
    if new_machine:
        shutil.rmtree(cluster.home)
    warnings = cluster.attempt("muster", "restore", "backup").stderr
    cluster.start_daemons("controller", "kept")
    hosts = [host["name"] for host in json.loads(cluster.run("muster", "hosts", "--json"))["hosts"]]
    if new_machine:
        assert hosts == ["kept", "removed"] and "kept,removed" in warnings
    else:
        assert hosts == ["kept", "later"] and warnings == ""
    assert not join("uninvited", token)
    assert cluster.batch("echo $SLURMD_NODENAME") == "kept"


def test_a_restore_that_is_refused_changes_nothing(new_cluster):
    cluster = new_cluster().boot(hosts=[])
    cluster.submit("echo needle")
    cluster.run("muster", "backup", "backup")
    assert "muster down" in cluster.refused("muster", "restore", "backup")
    cluster.kill_daemons("controller", signal="TERM")
    before = files_in(cluster.home)
    backup = cluster.folder / "backup"
    whole = backup.read_bytes()
    cases = [
        (b"", "not a backup"),
        (whole[:-1], "cut short"),
        ((cluster.home / "state/muster.db").read_bytes(), "not a backup"),
        (whole.replace(b"needle", b"noodle"), "checksum"),
        (altered(backup, "", version=2), "newer release"),
        (altered(backup, "PRAGMA user_version = 999"), "newer release"),
        (altered(backup, "UPDATE jobs SET record = x'ff'"), "damaged"),
        (altered(backup, "INSERT INTO archived_files VALUES ('trust/../x', 384, '')"), "unknown file"),
    ]
    for content, cause in cases:
        (cluster.folder / "bad").write_bytes(content)
        assert cause in cluster.refused("muster", "restore", "bad")
        assert files_in(cluster.home) == before


def test_a_backup_put_in_the_stores_place_by_hand_is_refused(new_cluster):
    cluster = new_cluster().boot(hosts=[])
    cluster.run("muster", "backup", "backup")
    cluster.kill_daemons("controller", signal="TERM")
    shutil.copy(cluster.folder / "backup", cluster.home / "state/muster.db")
    assert "muster restore" in cluster.refused("musterd", "--controller")


def test_an_older_releases_store_is_backed_up_as_it_is_and_restored_in_todays_format(new_cluster):
    cluster = new_cluster()
    cluster.configure()
    (cluster.home / "state").mkdir()
    with closing(sqlite3.connect(cluster.home / "state/muster.db")) as database:
        database.executescript((Path(__file__).with_name("stores") / "1.sql").read_text())
        cluster.run("muster", "backup", "backup")
        assert database.execute("PRAGMA user_version").fetchone() == (1,)
    restore(cluster)
    assert cluster.record(2, "jobname,state") == "shell|COMPLETED"
    assert cluster.audited_verbs() == ["restore"]
