"""Apps: a site's file of them, their jobs, and the proxy on their own origin."""

import hashlib
import http.client
import pwd
import shutil
import socket
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from harness import process_status, until
from portal import WEB_SETTINGS, Client, Portal
from websocket import WebSocketBadStatusException, WebSocketConnectionClosedException

pytestmark = pytest.mark.root

APPS = """\
[apps.mirror]
title = "Mirror"
options = ["--time=10"]
setup = "export FROM_SITE='a site'"
script = "exec /usr/bin/python3 {program}"

[apps.rooted]
strip_path = true
script = "exec /usr/bin/python3 {program}"
"""


@pytest.fixture(scope="module")
def apps_file(portal):
    program = shutil.copy(Path(__file__).with_name("mirror_app.py"), portal.cluster.folder)
    path = portal.cluster.home / "apps.toml"
    path.write_bytes(APPS.format(program=program).replace("\n", "\r\n").encode("utf-8-sig"))  # As Notepad saves it.
    yield path
    path.unlink()


@pytest.fixture(scope="module")
def alice(portal, apps_file):
    return portal.log_in("alice")


@pytest.fixture(scope="module")
def mirror(portal, alice):
    job = start(alice, "mirror", setup="export FROM_USER=\"it's me\"\r\n", options={"cpus-per-task": 2})
    yield f"/app/{job}/"
    portal.shell("alice").run("scancel", job)


def session(client, job):
    return next(each for each in client.get("apps")["sessions"] if each["job"] == job)


def start(client, name, **body):
    job = client.post(f"apps/{name}/start", body)["job"]
    until(lambda: session(client, job)["url"], "the app to listen")
    return job


def follow(client, reply):
    """A client for the origin that a reply redirects to, and the target there."""
    address = urlsplit(reply.headers["Location"])
    origin = f"{address.scheme}://{address.netloc}"
    return replace(client, url=origin, headers={"Origin": origin}), f"{address.path}?{address.query}"


def get_ticket(browser, path):
    """A client for the apps' origin that has the state, and the target that brings the ticket."""
    apps, entrance = follow(browser, browser.request("GET", f"/open-app?path={path}"))
    with_state = apps.request("GET", entrance)
    with_ticket = browser.request("GET", follow(browser, with_state)[1])
    return apps.with_headers(Cookie=with_state.cookie), follow(browser, with_ticket)[1]


def enter(browser, path):
    apps, with_ticket = get_ticket(browser, path)
    entered = apps.request("GET", with_ticket)
    assert entered.headers["Location"] == path
    return apps.with_headers(Cookie=entered.cookie)


def test_an_app_runs_as_a_job_with_the_sites_and_the_users_choices(portal, alice, mirror):
    assert [app["title"] for app in alice.get("apps")["apps"]] == ["JupyterLab", "Mirror", "rooted"]
    seen = enter(alice, mirror).get(mirror + "a%20b?c=d")
    assert seen["path"] == mirror + "a%20b?c=d"
    wanted = {"FROM_SITE": "a site", "FROM_USER": "it's me", "SLURM_CPUS_PER_TASK": "2", "MUSTER_APP_PATH": mirror}
    assert wanted.items() <= seen["environment"].items()
    assert shutil.which("srun", path=seen["environment"]["PATH"]) == shutil.which("srun")
    assert 0 < session(alice, seen["environment"]["SLURM_JOB_ID"])["seconds_left"] <= 600


def test_an_app_neither_sees_nor_sets_the_portals_cookies(alice, mirror):
    apps = enter(alice, mirror)
    cookies = [alice.headers["Cookie"], apps.headers["Cookie"]]  # A browser sends cookies to every port.
    reply = apps.request("GET", mirror, headers={"Cookie": "; ".join([*cookies, "own=1"])})
    assert reply.json()["headers"]["Cookie"] == "own=1"
    assert not [cookie for cookie in cookies if cookie.partition("=")[2].encode() in reply.body]
    assert reply.headers.get_all("Set-Cookie") == ["own=1"]
    assert "Access-Control-Allow-Origin" not in reply.headers and "Service-Worker-Allowed" not in reply.headers


def test_the_two_origins_share_nothing(alice, mirror):
    apps = enter(alice, mirror)
    assert apps.url != alice.url
    assert b"environment" not in alice.request("GET", mirror).body
    assert apps.request("GET", "/api/v1/apps", headers={"Cookie": alice.headers["Cookie"]}).status == 404
    assert alice.with_headers(Origin=apps.url).request("POST", "logout").status == 403
    with pytest.raises(WebSocketBadStatusException, match="403"):
        alice.with_headers(Origin=apps.url).websocket("terminal")
    as_login = alice.headers["Cookie"].partition("=")[0] + "=" + apps.headers["Cookie"].partition("=")[2]
    assert alice.with_headers(Cookie=as_login).request("GET", "apps").status == 401

    forged = apps.with_headers(Origin="https://other.example")
    assert forged.request("PUT", mirror, body=b"x").status == 403
    with pytest.raises(WebSocketBadStatusException, match="403"):
        forged.websocket(mirror)


def test_nobody_else_reaches_an_app(portal, alice, mirror):
    apps = enter(alice, mirror)
    assert apps.with_headers(Cookie=None).request("GET", mirror).status == 401
    for other in "bob", None:  # Not even an admin.
        assert enter(portal.log_in(other), mirror).request("GET", mirror).status == 404
    folder = Path(apps.get(mirror)["environment"]["MUSTER_APP_SOCKET"]).parent
    assert "Permission denied" in portal.shell("bob").refused("ls", folder)


def test_a_ticket_works_once_and_only_in_the_browser_that_asked(portal, alice, mirror):
    alices_browser, own_ticket = get_ticket(alice, mirror)
    _, bobs_ticket = get_ticket(portal.log_in("bob"), mirror)
    assert alices_browser.request("GET", bobs_ticket).status == 403
    assert [alices_browser.request("GET", own_ticket).status for _ in range(2)] == [303, 403]


def test_opening_an_app_needs_a_login_and_leads_nowhere_else(portal, alice, mirror):
    assert get_ticket(portal.stranger, mirror)[1].startswith("/login?next=%2Fopen-app")
    for path in "//other.example/", "/app/1/%0d%0aSet-Cookie:a=b":
        assert alice.request("GET", f"/open-app?path={path}").status == 400


def test_a_websocket_works_until_the_login_ends(portal, mirror):
    browser = portal.log_in("alice")
    apps = enter(browser, mirror)
    channel = apps.websocket(mirror + "socket")
    channel.send("alice")
    assert channel.recv() == "hello alice"
    browser.post("logout")
    with pytest.raises(WebSocketConnectionClosedException):
        channel.recv()
    assert apps.request("GET", mirror).status == 401


def test_bodies_pass_in_pieces(portal, alice, mirror):
    apps, block, count = enter(alice, mirror), bytes(range(256)) * 4096, 256
    digest = hashlib.sha256()
    for _ in range(count):
        digest.update(block)
    length = {"Content-Length": str(count * len(block))}
    assert apps.call("PUT", mirror, body=(block for _ in range(count)), headers=length) == digest.hexdigest()
    with apps.open("GET", mirror + "long") as response:
        assert sum(map(len, iter(lambda: response.read(len(block)), b""))) == count * len(block)
    assert int(process_status(portal.process.pid, "VmHWM").split()[0]) < 100 * 1024
    with pytest.raises(http.client.IncompleteRead):
        apps.request("GET", mirror + "cut")


def test_no_request_is_lost_to_a_connection_that_the_app_closes(alice, mirror):
    apps = enter(alice, mirror)
    for _ in range(10):  # More than are kept.
        assert apps.get(mirror + "last")["path"].endswith("/last")
    assert apps.call("PUT", mirror, body=b"data") == hashlib.sha256(b"data").hexdigest()


def test_an_app_may_live_at_the_root_and_leaves_nothing_when_stopped(portal, alice):
    job = start(alice, "rooted")
    apps = enter(alice, f"/app/{job}/")
    seen = apps.get(f"/app/{job}/x?y")
    assert seen["path"] == "/x?y"
    portal.shell("alice").run("scancel", job)
    portal.shell("alice").finish(job)
    until(lambda: apps.request("GET", f"/app/{job}/").status == 409, "the app to count as ended")
    assert not Path(seen["environment"]["MUSTER_APP_SOCKET"]).parent.exists()
    assert session(alice, job)["url"] is None


def test_behind_a_proxy_apps_have_a_host_name_of_their_own(new_cluster):
    addresses = 'url = "https://portal.test"\napps_url = "https://apps.test"\n'
    cluster = new_cluster().boot(WEB_SETTINGS + addresses, hosts=())
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    with Portal(cluster, "--listen", address, "--apps-listen=127.0.0.1:0"):
        client = Client(f"http://{address}")
        assert client.request("GET", "/open-app?path=/app/1/").headers["Location"].startswith("https://apps.test/enter")
        for origin, status in ("https://portal.test", 204), ("https://apps.test", 403), (client.url, 403):
            assert client.request("POST", "logout", headers={"Origin": origin}).status == status
    assert "an app could act as its user" in cluster.refused("muster", "web", "--url=https://apps.test")


def test_a_missing_jupyterlab_is_explained_in_the_log(portal):
    job = portal.log_in("bob").post("apps/jupyter/start", {"setup": "PATH=/none"})["job"]
    assert portal.shell("bob").finish(job) == "FAILED|127:0"
    log = Path(pwd.getpwnam("bob").pw_dir, f"muster-apps/jupyter-{job}.out")
    assert "jupyter-lab is not on PATH" in log.read_text()


@pytest.mark.parametrize(
    "options, status, words",
    [
        ({"partition": "nowhere"}, 400, "general"),
        ({"cpus-per-task": 999}, 422, "CPUs"),
        ({"wrap": "id"}, 400, "'wrap'"),
        ({"wra": "id"}, 400, "'wra'"),
        ({"mem": []}, 400, "'mem'"),
    ],
)
def test_bad_options_are_named(alice, options, status, words):
    reply = alice.request("POST", "apps/mirror/start", {"options": options})
    assert reply.status == status and words in reply.error["cause"] + reply.error["remedy"]


@pytest.mark.parametrize(
    "text, words",
    [("[apps.a]\nscirpt = 'x'", "line 2"), ("[apps.a]", "has no script"), ("[apps.'a b']", "cannot name an app")],
)
def test_a_mistake_in_the_file_is_named(alice, apps_file, text, words):
    good = apps_file.read_bytes()
    apps_file.write_text(text)
    reply = alice.request("GET", "apps")
    apps_file.write_bytes(good)
    assert str(apps_file) in reply.error["cause"] and words in reply.error["cause"]
