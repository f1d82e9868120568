"""What a user is told when a job cannot run, or an option cannot act."""


def test_a_job_whose_output_cannot_be_opened_keeps_the_cause(cluster):
    job = cluster.run("sbatch", "--parsable", "--output=/dev/null/log", "--wrap=true")
    assert cluster.finish(job).startswith("FAILED")
    assert "/dev/null/log" in cluster.record(job, "SystemComment")
    assert "SystemComment=n1: " in cluster.run("scontrol", "show", "job", job)


def test_submitting_to_a_partition_that_is_down_warns(cluster):
    cluster.run("scontrol", "update", "PartitionName=general", "State=DOWN")
    assert "partition is down" in cluster.attempt("sbatch", "--wrap=true").stderr
    assert cluster.queue(fields="%r") == ["PartitionDown"]


def test_an_update_that_is_only_stored_warns(cluster):
    job = cluster.submit("true", "--hold")
    assert "QOS is stored" in cluster.attempt("scontrol", "update", f"JobId={job}", "QOS=high").stderr
    assert cluster.queue(fields="%q") == ["high"]
