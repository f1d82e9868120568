"""muster simulate, on made-up traces and on a cluster's own history."""

import gzip
import json
import random
from xml.etree import ElementTree

import pytest
from harness import GATE, until_equal

SVG = "{http://www.w3.org/2000/svg}"

# Submit time, run time, size, requested time. On 4 processors, FCFS starts them at 0, 100, 150 and 150. EASY starts
# the third at once, as it ends before the second's booking; the fourth would end in time too, but has asked for more.
FOUR_JOBS = [(0, 100, 3, 100), (10, 50, 4, 60), (20, 5, 1, 80), (30, 20, 1, 200)]


def swf(jobs, users=1):
    return "".join(
        f"{i + 1} {submit} -1 {run} {size} -1 -1 {size} {limit} -1 1 {i % users + 1} 1 -1 -1 -1 -1 -1\n"
        for i, (submit, run, size, limit) in enumerate(jobs)
    )


def simulate(shell, *flags, **options):
    return json.loads(shell.run("muster", "simulate", "--json", *flags, **options))


def replay(shell, trace, *flags, processors=4):
    (shell.folder / "trace").write_bytes(trace if isinstance(trace, bytes) else trace.encode())
    return simulate(shell, "--swf=trace", f"--processors={processors}", *flags)


def textbook_waits(jobs, processors, backfill):
    """FCFS or EASY, with nothing of Muster's."""
    coming, queue, running, waits = list(jobs), [], [], []

    def start(job):
        queue.remove(job)
        running.append((now + job[3], now + job[1], job[2]))
        waits.append(now - job[0])

    def free_at(time):
        return processors - sum(size for limit, _, size in running if limit > time)

    while coming or queue:
        now = min([end for _, end, _ in running] + [job[0] for job in coming[:1]])
        running[:] = [job for job in running if job[1] > now]
        while coming and coming[0][0] == now:
            queue.append(coming.pop(0))
        while queue and queue[0][2] <= free_at(now):
            start(queue[0])
        if queue and backfill:
            booked = min(limit for limit, _, _ in running if free_at(limit) >= queue[0][2])
            for job in queue[1:]:
                if job[2] <= free_at(now) and (now + job[3] <= booked or job[2] <= free_at(booked) - queue[0][2]):
                    start(job)
    return waits


@pytest.mark.parametrize("policy, waits, slowdowns", [
    ("fcfs", [0, 90, 130, 120], [1, 2.8, 13.5, 7]),
    ("easy", [0, 90, 0, 120], [1, 2.8, 1, 7]),
])
def test_figures_can_be_checked_by_hand(shell, policy, waits, slowdowns):
    result = replay(shell, swf(FOUR_JOBS), "--policy", policy)
    assert (result["jobs"], result["mean_wait_s"], result["max_wait_s"]) == (4, sum(waits) / 4, max(waits))
    assert result["mean_bounded_slowdown"] == pytest.approx(sum(slowdowns) / 4)
    assert result["utilisation"] == pytest.approx((300 + 200 + 5 + 20) / (4 * 170), abs=1e-6)


# The larger units make jobs overdue, and put bookings weeks ahead.
@pytest.mark.parametrize("unit", [1, 3600, 86400])
@pytest.mark.parametrize("policy", ["fcfs", "easy"])
def test_random_traces_agree_with_the_textbook(shell, policy, unit):
    for seed in range(3):
        dice = random.Random(seed)
        jobs = []
        for submit in sorted(dice.randrange(400) for _ in range(120)):
            run = dice.randint(1, 20)
            size = dice.choice([1, 1, 2, 3, 4, 8, 11, 16])
            jobs.append((submit * unit, run * unit, size, (run + dice.choice([0, 0, 3, 30])) * unit))
        waits = textbook_waits(jobs, 16, backfill=policy == "easy")
        result = replay(shell, swf(jobs, users=5), "--policy", policy, processors=16)
        assert (result["mean_wait_s"], result["max_wait_s"]) == (pytest.approx(sum(waits) / 120), max(waits)), seed


def test_the_default_policy_knows_requested_times_and_not_run_times(shell):
    def waits(*later):
        users = replay(shell, swf([(0, 100, 4, 100), (1, 100, 4, 100), *later], users=4), "--by-user")["users"]
        return users["user3"]["max_wait_s"], users["user4"]["max_wait_s"]

    assert waits((2, 10, 4, 90000), (2, 500, 4, 600)) == (698, 198)
    assert waits((2, 10, 4, 600), (2, 500, 4, 90000)) == (198, 208)


def test_records_are_cleaned_as_published_figures_are(shell):
    unusable = [(0, 0, 1, 10), (0, 10, -1, 10), (0, 10, 1, -1), (0, 10, 5, 10)]
    size_as_allocated = "9 5 -1 7 4 1.5 -1 -1 10 -1 1 -1 -1 -1 -1 -1 -1 -1\n"
    (shell.folder / "trace").write_text("; MaxProcs: 4\n\n" + size_as_allocated + swf([(0, 99, 1, 20), *unusable]))
    result = simulate(shell, "--swf=trace")
    assert (result["jobs"], result["left_out"], result["max_wait_s"], result["makespan_s"]) == (2, 4, 15, 27)


def test_a_trace_is_read_however_it_was_saved(shell):
    text = swf(FOUR_JOBS)
    expected = replay(shell, text)
    halves = gzip.compress(text[:70].encode()) + gzip.compress(text[70:].encode())
    from_windows = text.replace("\n", "\r\n").encode("utf-8-sig")
    for saved in (from_windows, text.encode("utf-16"), text.replace(" ", "\t"), halves):
        assert replay(shell, saved) == expected
    with open(shell.folder / "trace") as trace:
        assert simulate(shell, "--swf=-", "--processors=4", stdin=trace) == expected


@pytest.mark.parametrize("trace, message", [
    ("; header\n\n" + swf(FOUR_JOBS) + "5 40 -1\n", "trace: line 7: it has 3 fields, not 18"),
    (swf([(0, 1, 1, 1), (0, "ten", 1, 1)]), "line 2: field 4 (run time) is 'ten', which is not a number"),
    (swf([(0, "nan", 1, 1)]), "line 1: field 4"),
    (swf([(0, 1, 1, "1e300")]), "line 1: field 9 (time requested) is '1e300', which is too large"),
    (swf([(0, 1, 1.5, 1)]), "not a whole number"),
    (swf([(-7, 1, 1, 1)]), "negative"),
    (swf([(0, 1, 5, 1)]), "none of the 1 jobs"),
    ("; only a header\n", "has no jobs"),
    (gzip.compress(swf(FOUR_JOBS).encode(), mtime=0)[:-9], "cut short"),
    (b"BZh91AY&SY", "packed with bzip2"),
], ids=range(10))
def test_a_bad_trace_is_refused(shell, trace, message):
    (shell.folder / "trace").write_bytes(trace if isinstance(trace, bytes) else trace.encode())
    assert message in shell.refused("muster", "simulate", "--swf=trace", "--processors=4")


@pytest.mark.parametrize("flags, message", [
    ("", "say what to simulate"),
    ("--swf=trace --history", "say what to simulate"),
    ("--swf=trace", "--processors"),
    ("--swf=absent", "absent"),
    ("--swf=trace --processors=0", "give 1 to"),
    ("--swf=trace --policy=sjf", "fcfs, easy or default"),
    ("--swf=trace --processors=4 --config=absent.toml", "absent.toml"),
    ("--swf=trace --processors=4 --svg=absent/chart.svg", "absent/chart.svg"),
    ("--swf=trace --since=now", "--since needs --history"),
    ("--pack=trace", "--pack needs --nodes"),
])
def test_a_bad_command_is_refused(shell, flags, message):
    (shell.folder / "trace").write_text(swf(FOUR_JOBS))
    assert message in shell.refused("muster", "simulate", *flags.split())


def test_a_policy_of_ones_own(shell):
    (shell.folder / "trial.toml").write_text('[[partitions]]\nname = "p"\nmax_time = "150s"\nlimits.user.jobs = 1\n')
    result = replay(shell, swf([(0, 10, 1, 10), (0, 10, 1, 10), (0, 10, 1, 200)]), "--config=trial.toml")
    assert (result["jobs"], result["refused"], result["max_wait_s"]) == (2, 1, 10)
    told = shell.attempt("muster", "simulate", "--swf=trace", "--processors=4", "--config=trial.toml")
    assert "refused 1 job; the first: Requested time limit is invalid" in told.stderr


def test_the_chart_shows_the_replay_and_keeps_text_as_text(shell):
    name = "<b>&\x1b.swf"
    (shell.folder / name).write_text(swf(FOUR_JOBS))
    text = shell.run("muster", "simulate", "--swf", name, "--processors=4", "--policy=fcfs", "--svg=chart.svg")
    assert "\x1b" not in text and "2:10" in text
    chart = ElementTree.parse(shell.folder / "chart.svg")
    assert chart.find(f"{SVG}title").text.startswith("<b>&\\x1b.swf")
    lines = chart.iter(f"{SVG}polyline")
    used, waiting = ([float(p.split(",")[1]) for p in line.get("points").split()] for line in lines)
    start, middle, later, end = (len(used) * second // 170 for second in (5, 60, 120, 160))
    assert used[later] < used[start] == used[middle] < used[end]  # 4, 3 and 2 processors; y grows downwards.
    assert waiting[middle] < waiting[later] < waiting[start] == waiting[end]  # 3, 2 and 0 jobs.


def test_the_chart_never_overwrites_the_trace(shell):
    replay(shell, swf(FOUR_JOBS))
    assert "would overwrite trace" in shell.refused("muster", "simulate", "--swf=trace", "--svg=./trace")
    assert (shell.folder / "trace").read_text() == swf(FOUR_JOBS)


def test_a_trial_policy_may_name_hosts_that_it_does_not_declare(shell):
    (shell.folder / "trial.toml").write_text('[[partitions]]\nname = "lab"\nhosts = "n[1-2]"\n')
    tried = replay(shell, swf(FOUR_JOBS), "--config=trial.toml")
    assert tried["max_wait_s"] == replay(shell, swf(FOUR_JOBS))["max_wait_s"]


def pack(shell, nodes, pods):
    (shell.folder / "nodes.csv").write_text("sn,cpu_milli,memory_mib,gpu,model\n" + "\n".join(nodes))
    (shell.folder / "pods.csv").write_text("name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec\n" + "\n".join(pods))
    return "--pack=pods.csv", "--nodes=nodes.csv"


@pytest.mark.parametrize("pod, percent", [
    ("p,100,10,1,300,", 90),  # Three to a GPU.
    ("p,2001,10,1,1000,", 50),  # One to a node, by its CPUs.
    ("p,100,600,1,1000,", 50),  # And by its memory.
    ('"p,q",100,10,2,1000,B', 50),
    ("p,2000,500,1,1000,A|B", 100),
])
def test_packing_can_be_checked_by_hand(shell, pod, percent):
    result = simulate(shell, *pack(shell, ["a,4000,1000,2,A", "b,4000,1000,2,B"], [pod]), "--shuffles=2")
    assert (result["mean_gpu_allocated_percent"], len(result["shuffles"])) == (percent, 2)


def test_packing_by_the_mix_strands_fewer_gpus(shell):
    nodes = [f"n{i},{32000 if i % 2 else 96000},64000,8,A" for i in range(40)]
    flags = pack(shell, nodes, ["lean,2000,100,1,1000,", "hungry,12000,100,1,1000,"] * 50)
    by_mix, without = simulate(shell, *flags), simulate(shell, *flags, "--without-mix")
    assert by_mix["mean_gpu_allocated_percent"] > without["mean_gpu_allocated_percent"] + 2
    assert simulate(shell, *flags, "--seed=3", "--shuffles=1")["shuffles"] == by_mix["shuffles"][2:3]


@pytest.mark.parametrize("nodes, pods, message", [
    (["a,1,1,1,A", "a,1,1,1,A"], ["p,1,1,1,1000,"], "nodes.csv: line 3: the node 'a' is listed twice"),
    (["a,1,1,1,A"], ["p,1,1,1,1000,", "p,1,-1,1,1000,"], "pods.csv: line 3: memory_mib is '-1'"),
    (["a,1,1,1,A"], ["p,1,1,2,500,"], "line 2: num_gpu is 2 and gpu_milli is 500"),
    (["a,1,1,1"], [], "line 2: it has 4 fields"),
    (["a,1,1,1,A"], ["p,1,1,0,0,"], "asks for a GPU"),
])
def test_a_bad_list_is_refused(shell, nodes, pods, message):
    assert message in shell.refused("muster", "simulate", *pack(shell, nodes, pods))


def test_the_history_is_replayed_beside_what_happened(cluster):
    assert "no job ran" in cluster.refused("muster", "simulate", "--history")
    jobs = [cluster.submit(GATE, "--account=lab", "--nodelist=n1") for _ in range(2)]
    cluster.submit("true", "--hold")
    until_equal(lambda: cluster.queue("--states=running", "--sort=i"), jobs)
    cluster.open_gate()
    assert [cluster.finish(job) for job in jobs] == ["COMPLETED|0:0"] * 2

    same = simulate(cluster, "--history")
    assert (same["jobs"], same["actual"]["jobs"], same["left_out"], same["max_wait_s"]) == (2, 2, 1, 0)
    assert list(same["users"]) == [cluster.run("id", "-un")] and list(same["accounts"]) == ["lab"]

    (cluster.folder / "trial.toml").write_text("[limits]\nuser.jobs = 1\n")
    stricter = simulate(cluster, "--history", "--since=now-1hour", "--config=trial.toml", "--svg=chart.svg")
    assert stricter["actual"] == same["actual"] and stricter["max_wait_s"] > 0
    assert len(list(ElementTree.parse(cluster.folder / "chart.svg").iter(f"{SVG}polyline"))) == 4
    assert "ACCOUNT" in cluster.run("muster", "simulate", "--history")
    assert "no job ran" in cluster.refused("muster", "simulate", "--history", "--until=now-1hour")
