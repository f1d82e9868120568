"""From 512 hosts on, commits go by way of a journal, and a second thread reads the scripts of jobs that start."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import until_equal

ABSENT_HOSTS = '[[hosts]]\nnames = "far[1-600]"\nlocal = false\ncpus = 1\nmemory = "1G"\n'


@pytest.fixture
def large(new_cluster):
    return new_cluster().boot(ABSENT_HOSTS, hosts=["n1"])


def submit_and_crash(cluster):
    with ThreadPoolExecutor(4) as pool:
        jobs = sorted(pool.map(lambda _: cluster.submit("true", "--hold"), range(20)), key=int)
    cluster.kill_daemons("controller")
    assert (cluster.home / "state/muster.db-recent").exists()
    return jobs


def test_jobs_get_their_scripts_whether_they_are_new_or_from_before_a_crash(large):
    old = large.submit("echo $WORD >old", "--hold", "--export=ALL,WORD=before")
    large.kill_daemons("controller")
    large.start_daemons("controller")
    large.run("scontrol", "release", old)
    new = large.submit("echo $WORD >new", "--wait", f"--dependency=afterok:{old}", "--export=ALL,WORD=after")
    assert [(large.folder / name).read_text() for name in ("old", "new")] == ["before\n", "after\n"]
    assert large.run("sacct", "-nXP", "-j", f"{old},{new}", "-o", "State").split() == ["COMPLETED"] * 2


def test_a_crash_loses_no_job(large):
    jobs = submit_and_crash(large)
    large.start_daemons("controller")
    assert sorted(large.queue(), key=int) == jobs
    assert int(large.submit("true")) == int(jobs[-1]) + 1


def test_a_commit_that_another_thread_flushes_is_answered_and_outlasts_a_crash(large):
    jobs = [large.submit("true", "--hold") for _ in range(40)]
    large.run("scancel", "--me")
    large.kill_daemons("controller")
    large.start_daemons("controller")
    states = large.run("sacct", "-nXP", "-j", ",".join(jobs), "-o", "State").splitlines()
    assert [state.split()[0] for state in states] == ["CANCELLED"] * 40


@pytest.mark.root
def test_a_user_finds_their_jobs_among_many(large):
    jobs = [large.submit("true", "--hold", f"--job-name={name}") for name in "ba"]
    for _ in range(40):
        large.submit("true", "--hold", "--uid=nobody")
    assert sorted(large.queue("--me"), key=int) == jobs


def test_a_move_to_postgresql_after_a_crash_loses_no_job(large, database):
    jobs = submit_and_crash(large)
    large.configure(ABSENT_HOSTS + database.table)
    large.run("muster", "store", "migrate")
    large.start_daemons("controller")
    assert sorted(large.queue(), key=int) == jobs
    assert not list(large.home.glob("state/muster.db*"))


def test_a_restore_has_the_jobs_of_its_backup_and_none_of_the_journal(large):
    kept = large.submit("true", "--hold")
    large.run("muster", "backup", "backup")
    later = submit_and_crash(large)
    large.run("muster", "restore", "backup")
    large.start_daemons("controller")
    assert large.queue() == [kept]
    assert int(large.submit("true")) > int(later[-1])


def test_the_history_has_at_once_what_has_only_reached_the_journal(large):
    for code in range(1, 6):
        assert large.run("bash", "-c", f"srun bash -c 'exit {code}' 2>/dev/null; echo $?") == str(code)
        assert large.run("sacct", "-nXP", "-o", "ExitCode").splitlines()[-1] == f"{code}:0"
        assert large.record(large.submit("true", "--hold"), "state") == "PENDING"


def test_old_history_is_erased(new_cluster):
    cluster = new_cluster().boot('ended_job_wait = "1s"\nhistory_retention = "1s"\n' + ABSENT_HOSTS, hosts=["n1"])
    job = cluster.submit("true", "--wait")
    until_equal(lambda: cluster.record(job), "")
