"""The cluster's routes of the REST API, on one cluster. The client checks every reply against the OpenAPI document."""

import json
import pwd
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone
from pathlib import Path
from urllib.parse import quote

import pytest
from hardware import Sysroot
from harness import GATE, Cluster, new_folder, until, until_equal
from openapi_check import check_reply, check_schema, document
from portal import WEB_SETTINGS, Portal
from prometheus_client.parser import text_string_to_metric_families

pytestmark = pytest.mark.root

POLICY = """
[quota]
gpus = 4

[[accounts]]
name = "vision"
members = ["alice", "bob"]

[[accounts]]
name = "speech"
sponsors = ["bob"]
"""
MODULES = {
    "CUDA/10.0": 'setenv("CUDA_HOME", "/opt/cuda-10.0")',
    "CUDA/12.4": 'setenv("CUDA_HOME", "/opt/cuda-12.4")',
    "trainer/1": 'depends_on("CUDA/10.0")',
    "trainer-extras/2": 'extensions("numpy/2.0")',
    "plain": "",
}


@pytest.fixture(scope="module")
def cluster():
    folder = new_folder()
    made = Cluster(folder / "home", folder).boot_with_gpus('ended_job_wait = "1s"', POLICY + WEB_SETTINGS)
    yield made
    made.shut_down()


@pytest.fixture(scope="module")
def portal(cluster):
    for name, text in MODULES.items():
        path = cluster.folder / "tree" / f"{name}.lua"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    profile = Path(pwd.getpwnam("alice").pw_dir, ".bash_profile")
    profile.write_text(f"echo Welcome\nexport MODULEPATH={cluster.folder}/tree FROM_PROFILE=yes\n")
    with Portal(cluster) as started:
        yield started
    profile.unlink()


@pytest.fixture(scope="module")
def alice(portal):
    return portal.with_token("alice")


@pytest.fixture(scope="module")
def bob(portal):
    return portal.with_token("bob")


@pytest.fixture(scope="module")
def admin(portal):
    return portal.with_token()


@pytest.fixture
def folder(cluster):
    """For one test's jobs, which end with it."""
    yield new_folder()
    cluster.attempt("scancel", "--user=alice")
    until_equal(cluster.queue, [])


def submit(client, folder, command="true", modules=(), **options):
    options = {name.replace("_", "-"): value for name, value in options.items()}
    body = {"folder": str(folder), "options": {"wrap": command, **options}, "modules": list(modules)}
    return client.post("jobs", body)["id"]


def state_of(client, job):
    return client.get(f"jobs/{job}")["job"]["state"]


def log_of(client, job, **query):
    """Once it has ended."""
    reply = client.request("GET", f"jobs/{job}/log", follow="true", **query)
    assert reply.status == 200, reply.body
    return reply.body.decode()


def ids_of(client, **query):
    return [job["id"] for job in client.get("jobs", **query)["jobs"]]


def refusal(client, method, path, body=None, **options):
    reply = client.request(method, path, body, **options)
    assert reply.status >= 400, reply.body
    return reply.status, f"{reply.error['cause']}; {reply.error['remedy']}"


def next_event(stream, wanted):
    name = None
    while line := stream.readline().decode():
        key, _, value = line.partition(":")
        if key == "event":
            name = value.strip()
        if key == "data" and name == wanted:
            return json.loads(value)
    pytest.fail(f"the stream ended before {wanted}")


def test_the_document_is_served_and_each_of_its_routes_exists(bob):
    served = bob.get("openapi.json")
    assert served["paths"].keys() == document()["paths"].keys()
    for template, item in served["paths"].items():
        path = re.sub(r"\{\w+\}", "1", template.replace("{decision}", "deny"))[1:]
        for method in item.keys() - {"parameters"}:
            if not template.startswith(("/log", "/token")):
                status, why = refusal(bob, method.upper(), path, surprise="1")
                assert status != 405 and "no route" not in why, f"{method} {template}: {why}"


@pytest.mark.parametrize("fault", [{"admin": "no"}, {"surprise": 1}])
def test_the_check_of_replies_can_fail(fault):
    body = json.dumps({"user": "alice", "uid": 1, "home": "/", "admin": False} | fault)
    with pytest.raises(AssertionError, match="breaks the OpenAPI document"):
        check_reply("GET", "/api/v1/me", 200, "application/json", body)


def test_callers_know_who_they_are(alice, admin):
    callers = alice.get("me"), admin.get("me")
    assert [(me["user"], me["admin"]) for me in callers] == [("alice", False), ("root", True)]


def test_a_script_is_cleaned_and_runs_as_from_a_login_shell(alice, folder):
    script = '\ufeff#!/bin/bash\r\n#SBATCH -J first -t 5\r\necho "$FROM_PROFILE $1 $PWD $(id -un)"; srun echo step\r\n'
    body = {"script": script, "folder": str(folder), "arguments": ["a b"], "options": {"job-name": "<b>", "gpus": 2}}
    submitted = alice.post("jobs", body)
    assert "Windows line ends" in " ".join(submitted["warnings"])
    job = submitted["id"]
    assert log_of(alice, job) == f"yes a b {folder} alice\nstep\n"
    assert log_of(alice, job, lines=1) == "step\n"
    details = alice.get(f"jobs/{job}")
    shown = [details["job"][key] for key in ("name", "state", "gpus", "time_limit_seconds", "exit_code")]
    assert shown == ["<b>", "COMPLETED", 2, 300, 0]
    assert details["output"] == f"{folder}/slurm-{job}.out" and len(details["steps"]) == 2
    assert alice.get(f"jobs/{job}/script") == {"script": script[1:].replace("\r", ""), "arguments": ["a b"]}
    assert alice.get(f"jobs/{job}/usage")["runs"][0]["state"] == "COMPLETED"
    assert alice.get("usage", user="alice", by="user")["total"]["gpu_hours"] > 0


def test_a_scripts_file_may_be_utf16_and_runs_in_its_folder(alice, folder):
    (folder / "-run me.sh").write_text("#!/bin/sh\npwd\nexit 3\n", encoding="utf-16")
    job = alice.post("jobs", {"path": str(folder / "-run me.sh")})["id"]
    assert log_of(alice, job) == f"{folder}\n"
    assert alice.get(f"jobs/{job}/why")["jobs"][0]["run"]["exit_code"] == 3


@pytest.mark.parametrize(
    "body, status, words",
    [
        ({}, 400, "needs one script"),
        ({"script": "#!/bin/sh", "path": "x"}, 400, "needs one script"),
        ({"scrpit": ""}, 400, "scrpit"),
        ({"script": "echo"}, 400, "does not look like a batch script"),
        ({"script": "#!/bin/sh\n#SBATCH --wait\n"}, 400, "only for the command line"),
        ({"script": "#!/bin/sh\n" + "#" * (4 << 20)}, 413, "script"),
        ({"path": "absent.sh"}, 404, "absent.sh"),
        ({"script": "#!/bin/sh", "folder": "absent"}, 400, "absent"),
        ({"script": "#!/bin/sh", "arguments": "x"}, 400, "'arguments' must be a list"),
        ({"script": "#!/bin/sh", "options": {"gpsu": 1}}, 400, "did you mean gpus?"),
        ({"script": "#!/bin/sh", "options": {"test-only": True}}, 400, "only for the command line"),
        ({"script": "#!/bin/sh", "options": {"hold": "yes"}}, 400, "'hold' must be true or false"),
        ({"script": "#!/bin/sh", "options": {"comment": "a\0b"}}, 400, "NUL"),
        ({"script": "#!/bin/sh", "options": {"time": "soon"}}, 400, "--time"),
        ({"script": "#!/bin/sh", "options": {"gpus": 99}}, 422, "gpu:a100:4"),
        ({"script": "#!/bin/sh", "options": {"uid": "bob"}}, 403, "only root"),
        ({"script": "#!/bin/sh", "options": {"modules": "absent"}}, 400, "no recipe"),
        ({"script": "#!/bin/sh", "modules": ["--force"]}, 400, "not a module's name"),
        ({"script": "#!/bin/sh", "modules": ["trainer", "CUDA/12.4"]}, 400, "no consistent set"),
    ],
)
def test_a_bad_submission_is_refused_with_its_cause(alice, body, status, words):
    newest = ids_of(alice, limit=1)
    got, why = refusal(alice, "POST", "jobs", body)
    assert got == status and words in why, why
    assert ids_of(alice, limit=1) == newest


def test_a_key_makes_one_job_even_at_once_and_over_a_restart(cluster, alice, bob, folder):
    body = {"folder": str(folder), "options": {"wrap": "true", "job-name": "keyed"}}

    def send(client=alice, json=body):
        return client.request("POST", "jobs", json, headers={"Idempotency-Key": "one"})

    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(send, [alice] * 5))
    assert sorted(reply.status for reply in replies) == [200, 200, 200, 200, 201]
    (job,) = {reply.json()["id"] for reply in replies}
    cluster.restart_daemons("controller")
    assert send().json() == {"id": job, "repeated": True, "warnings": []}
    assert send(json=body | {"options": {"wrap": "false"}}).status == 409
    assert ids_of(alice, search="keyed") == [job]
    assert send(bob).status == 201
    assert refusal(alice, "POST", "jobs", body, headers={"Idempotency-Key": "k" * 256})[0] == 413


def test_an_estimate_waits_for_the_job_in_the_way_and_submits_nothing(alice, folder):
    blocker = submit(alice, folder, GATE, nodes=2, cpus_per_task=8, time=60)
    until_equal(lambda: state_of(alice, blocker), "RUNNING")
    estimate = alice.post("estimates", {"options": {"time": 5}})["job"]
    wait = datetime.fromisoformat(estimate["estimate"]["start"]) - datetime.fromisoformat(estimate["time"])
    assert timedelta(minutes=55) < wait < timedelta(minutes=62)
    assert ids_of(alice, limit=1) == [blocker]
    waiting = submit(alice, folder)
    assert alice.get(f"jobs/{waiting}/why")["jobs"][0]["reason"] == "Resources"
    assert refusal(alice, "GET", f"jobs/{waiting}/usage")[0] == refusal(alice, "GET", f"jobs/{waiting}/log")[0] == 409


@pytest.mark.parametrize("query", [{}, {"state": "PENDING"}, {"user": "alice"}])
def test_pages_give_each_match_once_and_the_newest_first(cluster, alice, folder, query):
    mark = folder.name.upper()
    names = [f"{mark.lower()} {'even' if i % 2 == 0 else 'odd'}" for i in range(7)]
    jobs = [cluster.as_user("alice").submit("true", "--hold", "-J", name) for name in names]
    found, cursor = [], {}
    while cursor is not None:
        page = alice.get("jobs", search=f"EVEN {mark}", limit=3, **query, **cursor)
        found.append([job["id"] for job in page["jobs"]])
        cursor = page["next"] and {"after": page["next"]}
    assert found == [jobs[:1:-2], [jobs[0]]]
    assert ids_of(alice, search=mark, user="bob") == ids_of(alice, search=mark, state="RUNNING,FAILED") == []


@pytest.mark.parametrize("query", ["limit=0", "limit=1001", "state=asleep", "after=x", "usre=bob", "id=1&id=2"])
def test_a_bad_query_is_refused(alice, query):
    assert refusal(alice, "GET", f"jobs?{query}")[0] == 400


def test_a_log_comes_as_it_grows_and_is_its_owners(alice, bob, folder):
    job = submit(alice, folder, f"echo one; echo oops >&2; {GATE}; echo two", hold=True, requeue=False, error="errors")
    with alice.open("GET", f"jobs/{job}/log", follow="true") as log:
        alice.post(f"jobs/{job}/release")
        assert log.readline() == b"one\n"
        for method, route in ("GET", "log"), ("GET", "script"), ("POST", "cancel"), ("POST", "rerun"):
            assert refusal(bob, method, f"jobs/{job}/{route}")[0] == 403
        assert bob.get(f"jobs/{job}")["submit_line"] is None
        (folder / "go").touch()
        assert log.read() == b"two\n"
    assert log_of(alice, job, stream="error") == "oops\n"
    (folder / "errors").unlink()
    assert refusal(alice, "GET", f"jobs/{job}/log", stream="error")[0] == 404


def test_an_arrays_tasks_are_held_cancelled_and_run_again(cluster, alice, folder):
    array = submit(alice, folder, "echo $SLURM_ARRAY_TASK_ID", array="1,5,6%2", begin="now+1hour")
    alice.post(f"jobs/{array}_1/hold")
    assert alice.get(f"jobs/{array}_1")["job"]["held"]
    alice.post(f"jobs/{quote(f'{array}_[5-6]')}/cancel")
    assert alice.get(f"jobs/{array}")["tasks"] == {"PENDING": 1, "CANCELLED": 2}
    assert sorted(ids_of(alice, id=array)) == [f"{array}_1", f"{array}_[5-6]"]
    again = alice.post(f"jobs/{array}/rerun")
    assert again["warnings"] == []
    until_equal(lambda: alice.get(f"jobs/{again['id']}")["tasks"], {"COMPLETED": 3})
    assert log_of(alice, f"{again['id']}_5") == "5\n"


def test_a_job_has_its_modules_even_when_it_is_run_again_much_later(cluster, alice, folder):
    job = submit(alice, folder, "echo $CUDA_HOME $FROM_PROFILE", modules=["trainer"])
    assert log_of(alice, job) == "/opt/cuda-10.0 yes\n"
    until(lambda: job not in cluster.queue("--states=all"), "the job to be retired")
    assert refusal(alice, "POST", f"jobs/{job}/cancel")[0] == 409
    assert refusal(alice, "POST", "jobs/999999/cancel")[0] == 404
    again = alice.post(f"jobs/{job}/rerun")
    assert "no longer kept" in again["warnings"][-1]
    assert log_of(alice, again["id"]) == "/opt/cuda-10.0 yes\n"


def test_the_module_picker_lists_and_solves(alice, bob):
    listed = {module["name"]: module["versions"] for module in alice.get("modules")["modules"]}
    assert listed == {"CUDA": ["10.0", "12.4"], "plain": [], "trainer": ["1"], "trainer-extras": ["2"]}
    assert "trainer" not in [module["name"] for module in bob.get("modules")["modules"]]
    assert alice.post("modules/solve", {"modules": ["CUDA", "trainer"]})["modules"] == ["CUDA/10.0", "trainer/1"]
    assert ["trainer"] in alice.post("modules/solve", {"modules": ["CUDA/12.4", "trainer"]})["leave_out"]
    assert "CUDA" in refusal(alice, "POST", "modules/solve", {"modules": ["CUDO"]})[1]


def test_templates_come_from_three_places(cluster, alice, bob):
    def origins(client):
        return {each["name"]: (each["origin"], each["description"]) for each in client.get("templates")["templates"]}

    for template in alice.get("templates")["templates"]:
        assert alice.post("estimates", {"script": template["script"]})["warnings"] == []
    (cluster.home / "templates").mkdir()
    (cluster.home / "templates/Array.sbatch").write_text("#!/bin/sh\r\n# Ours\r\n", encoding="utf-16")
    alice.call("PUT", "templates/Array", {"script": "#!/bin/sh\n# Mine\n"})
    assert (origins(alice)["Array"], origins(bob)["Array"]) == (("user", "Mine"), ("site", "Ours"))
    assert refusal(alice, "PUT", "templates/Array", {"script": "no script"})[0] == 400
    assert refusal(alice, "PUT", "templates/a%2Fb", {"script": "#!/bin/sh"})[0] in (400, 404)
    assert origins(alice)["Array"] == ("user", "Mine")
    alice.call("DELETE", "templates/Array")
    assert origins(alice) == origins(bob) and refusal(alice, "DELETE", "templates/Array")[0] == 404
    assert {"gpus", "time"} < {option["name"] for option in alice.get("job-options")["options"]}


def test_hosts_devices_and_metrics_agree_on_a_running_job(alice, folder):
    job = submit(alice, folder, GATE, gpus=3, nodelist="n2")
    until_equal(lambda: state_of(alice, job), "RUNNING")
    first = alice.get("hosts", limit=1, samples="true")
    second = alice.get("hosts", limit=1, after=first["next"])
    assert [first["hosts"][0]["name"], second["hosts"][0]["name"], second["next"]] == ["n1", "n2", None]
    assert sorted(device["state"] for device in second["hosts"][0]["devices"]) == ["free", "held", "held", "held"]
    assert alice.get("devices")["types"][0]["free"] == 5
    assert alice.get("partitions")["partitions"][0]["devices"] == [
        {"kind": "gpu", "type": "a100", "total": 8, "most_on_a_host": 4}
    ]
    assert alice.get("cluster")["jobs"] == {"running": 1, "waiting": 0}
    assert alice.get("quota")["gpus_within"] == 3

    text = alice.request("GET", "metrics").body.decode()
    families = {family.name: family.samples for family in text_string_to_metric_families(text)}
    assert len(families) == text.count("# TYPE")
    assert {sample.labels["state"]: sample.value for sample in families["muster_devices"]}["free"] == 5
    assert {sample.labels["state"]: sample.value for sample in families["muster_jobs"]}["running"] == 1
    assert [(sample.labels, sample.value) for sample in families["muster_user_gpus"]] == [({"user": "alice"}, 3)]


def test_only_admins_drain_resume_and_check(cluster, alice, admin):
    for path, body in ("hosts/n1/drain", {"reason": "fan"}), ("hosts/n1/resume", None), ("health/check", None):
        assert refusal(alice, "POST", path, body)[0] == 403
    assert refusal(admin, "POST", "hosts/n1/drain")[0] == 400
    admin.post("hosts/n1/drain", {"reason": "fan"})
    assert [(host["state"], host["reason"]) for host in alice.get("hosts", name="n1")["hosts"]] == [("drained", "fan")]
    admin.post("hosts/n1/resume")
    assert cluster.host_state("n1") == "idle" and "fan" in cluster.run("muster", "audit")
    checked = {host["host"]: host["checked"] for host in admin.post("health/check")["hosts"]}
    assert checked.keys() == {"n1", "n2"}
    assert {host["host"]: host["checked"] for host in admin.get("health")["hosts"]} == checked


def test_a_running_job_is_requeued_and_cancelled(alice, folder):
    job = submit(alice, folder, GATE)
    until_equal(lambda: state_of(alice, job), "RUNNING")
    assert alice.post(f"jobs/{job}/requeue")["changed"] == [job]
    until_equal(lambda: alice.get(f"jobs/{job}")["job"]["attempt"], 2)
    alice.post(f"jobs/{job}/cancel")
    until_equal(lambda: state_of(alice, job), "CANCELLED")
    assert len(alice.get(f"jobs/{job}/why")["jobs"][0]["earlier_attempts"]) == 1


def test_found_devices_have_readings_and_are_drained_one_by_one(new_cluster):
    cluster = new_cluster()
    machine = Sysroot(cluster.folder / "n1")
    busy, spare = machine.add_nvidia(2)
    busy.set(load=93)
    cluster.configure(WEB_SETTINGS)
    cluster.start_daemons("controller")
    cluster.run("daemon", "start", "n1", env=machine.env)
    with Portal(cluster) as portal:
        admin = portal.with_token()

        def devices():
            return admin.get("hosts", name="n1", samples="true")["hosts"][0]["devices"]

        until(devices, "the devices to be found")
        admin.post(f"hosts/n1/devices/{spare.id}/drain", {"reason": "fan"})
        assert [device["reason"] for device in devices()] == [None, "fan"]
        job = submit(admin, cluster.folder, GATE, gpus=1)
        cluster.await_file("up")
        until_equal(lambda: devices()[0]["load_percent"], 93)
        until(lambda: 93 in [point["device_load_percent"] for point in admin.get(f"jobs/{job}/usage")["load"]], "load")
        metric = 'muster_device_load_ratio{host="n1",index="0",kind="gpu",type="a100"} 0.93'
        assert metric in admin.request("GET", "metrics", samples="true").body.decode().splitlines()
        admin.post("hosts/n1/devices/1/resume")
        assert devices()[1]["state"] == "free"


def test_requests_are_decided_by_those_who_may(alice, bob, admin):
    end = (datetime.now(timezone(timedelta(hours=9))) + timedelta(days=2)).replace(microsecond=0)
    quota = alice.post("requests/quota", {"gpus": 8, "until": end.isoformat(), "why": "deadline"})
    assert datetime.fromisoformat(quota["until"]) == end
    assert admin.get("requests/quota")["requests"] == [quota] and bob.get("requests/quota")["requests"] == []
    assert refusal(alice, "POST", f"requests/quota/{quota['id']}/approve")[0] == 403
    admin.post(f"requests/quota/{quota['id']}/approve", {"gpus": 6})
    assert alice.get("quota")["accounts"][0]["quota_gpus"] == 6

    access = alice.post("requests/access", {"account": "speech"})
    assert refusal(bob, "POST", f"requests/access/{access['id']}/approve", {"gpus": 1})[0] == 400
    assert bob.post(f"requests/access/{access['id']}/deny", {"why": "no"})["state"] == "denied"
    assert [each["account"] for each in alice.get("access")["accounts"] if each["member"]] == ["vision"]
    assert alice.get("requests/access", all="true")["requests"][0]["answer"] == "no"


def test_ssh_keys_are_their_owners(cluster, alice, bob):
    cluster.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "laptop", "-f", "key")
    key = alice.post("ssh-keys", {"key": f"\ufeff{cluster.read('key.pub')}\r\n"})
    assert key["name"] == "laptop" and key["fingerprint"] in cluster.run("ssh-keygen", "-lf", "key.pub")
    assert "private" in refusal(alice, "POST", "ssh-keys", {"key": cluster.read("key")})[1]
    assert refusal(bob, "DELETE", f"ssh-keys/{key['id']}")[0] == 404
    assert alice.get("ssh-keys") == {"keys": [key]}
    alice.call("DELETE", f"ssh-keys/{key['id']}")
    assert alice.get("ssh-keys") == {"keys": []}


def test_events_tell_of_each_kind_of_change(cluster, alice, bob, admin, folder):
    with bob.open("GET", "events") as first, bob.open("GET", "events") as second:
        assert next_event(first, "reset") == next_event(second, "reset") == {}
        job = submit(alice, folder, hold=True)
        for stream in first, second:
            event = next_event(stream, "jobs")
            check_schema(event, "JobsEvent")
            assert event["jobs"] == [{"id": job, "number": int(job), "user": "alice", "state": "PENDING"}]
        admin.post("requests/access", {"account": "vision", "user": "carol"})
        next_event(first, "requests")
        cluster.kill_daemons("n2")
        next_event(first, "hosts")
        assert bob.get("hosts", name="n2")["hosts"][0]["state"] == "not responding"
        cluster.start_daemons("n2")
        cluster.kill_daemons("controller")
        next_event(first, "offline")
        cluster.start_daemons("controller")
        next_event(first, "reset")
        cluster.run("muster", "reload")
        next_event(first, "reset")


def test_an_admin_invites_a_host_once_the_cluster_is_open(cluster, alice, admin):
    assert refusal(admin, "POST", "invitations")[0] == 409
    cluster.run("muster", "init", "--address=127.0.0.1", "--port=0", "--no-jobs", "--no-start")
    cluster.run("muster", "reload")
    assert refusal(alice, "POST", "invitations")[0] == 403
    invitation = admin.post("invitations", {"role": "login", "uses": 2})
    assert (invitation["command"], invitation["role"]) == (f"muster join {invitation['token']}", "login")
