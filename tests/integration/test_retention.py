"""history_retention deletes old history, and nothing that is still in use."""

import sqlite3
from contextlib import closing

from harness import GATE, until_equal


def stored(cluster):
    with closing(sqlite3.connect(cluster.home / "state/muster.db")) as database:
        columns = {"jobs": "id", "runs": "id", "steps": "job", "submissions": "id"}
        return [sorted({row[0] for row in database.execute(f"SELECT {c} FROM {t}")}) for t, c in columns.items()]


def test_old_jobs_go_whole_and_an_array_stays_until_its_last_task_is_old(new_cluster):
    cluster = new_cluster().boot('ended_job_wait = "1s"\nhistory_retention = "1s"', hosts=["n1"])
    array = cluster.submit(f"[ $SLURM_ARRAY_TASK_ID = 0 ] || {{ {GATE}; }}", "--array=0-1")
    until_equal(lambda: cluster.record(array, "state"), "COMPLETED\nRUNNING")
    assert cluster.run("sbatch", "--parsable", "--wait", "--wrap", "srun true") == "3"
    until_equal(lambda: stored(cluster), [[1, 2], [], [1, 2], [1]])
    assert cluster.record(3) == ""
    assert "there is no job 3" in cluster.refused("sbatch", "--dependency=afterok:3", "--wrap", "true")
    cluster.open_gate()
    until_equal(lambda: stored(cluster), [[], [], [], []])
    cluster.restart_daemons("controller")
    assert cluster.submit("true") == "4"


def test_a_setting_made_later_reaches_earlier_history(new_cluster):
    cluster = new_cluster().boot('ended_job_wait = "1s"', hosts=["n1"])
    cluster.batch("true")
    until_equal(lambda: cluster.queue("--states=all"), [])
    assert stored(cluster) == [[1], [1], [1], [1]]
    cluster.configure('history_retention = "1s"')
    cluster.run("muster", "reload")
    until_equal(lambda: stored(cluster), [[], [], [], []])
