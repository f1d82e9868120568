"""Logging in to the portal with passwords, links and tokens, and what ends with a login."""

import json
import os
import re
import shutil
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from harness import Cluster, Shell, alive, new_folder, process_status, until, until_equal
from portal import WEB_SETTINGS, Portal

pytestmark = pytest.mark.root

PASSWORD = "correct horse, größer"
SETTINGS = f'admins = ["carol"]\n{WEB_SETTINGS}'


@contextmanager
def replaced(path, text):
    """Only in this run's mount namespace."""
    folder = new_folder()
    copy, shell = folder / "copy", Shell(None, folder)
    copy.write_text(text)
    shell.run("mount", "--bind", copy, path)
    try:
        yield
    finally:
        shell.run("umount", "--lazy", path)


@contextmanager
def accounts(**changes):
    """Everyone has PASSWORD, unless their fields of /etc/shadow are changed: `{}` stands for its hash."""
    hashed = Shell(None, new_folder()).run("openssl", "passwd", "-6", PASSWORD)
    fields = {name: "{}:20000::::::" for name in ("alice", "bob", "carol", "root")} | changes
    shadow = "".join(f"{name}:{line.format(hashed)}\n" for name, line in fields.items())
    with replaced("/etc/passwd", Path("/etc/passwd").read_text().replace(":*:61", ":x:61")):
        with replaced("/etc/shadow", shadow):
            yield


def pam_service_with(*lines):
    return replaced("/etc/pam.d/muster", "\n".join([*lines, Path("/etc/pam.d/muster").read_text()]))


@pytest.fixture(scope="module")
def running_portal():
    folder = new_folder()
    cluster = Cluster(folder / "home", folder).boot(SETTINGS, hosts=("n1",))
    with accounts(), Portal(cluster) as portal:
        yield portal
    cluster.shut_down()


@pytest.fixture
def portal(running_portal):
    """With the usual settings, and no failed tries remembered."""
    configure(running_portal)
    running_portal.cluster.restart_daemons("controller")
    return running_portal


def configure(portal, lines=""):
    portal.cluster.configure(SETTINGS + lines)
    portal.cluster.run("muster", "reload")


def send_login(portal, **body):
    return portal.stranger.request("POST", "login", body, headers={"Origin": portal.url})


def browser_of(portal, reply):
    assert reply.status == 200, reply.body
    return portal.stranger.with_headers(Origin=portal.url, Cookie=reply.cookie)


def bearer(portal, token):
    return portal.stranger.with_headers(Authorization=f"Bearer {token}")


def new_link(portal, user):
    return portal.shell(user).run("muster", "web", "--link", "--url", portal.url).partition("#link=")[2]


def status_of(client):
    return client.request("GET", "me").status


def daemon_log(portal):
    return portal.cluster.read("daemons/controller.log")


class Terminal:
    """A shell that has left a daemon behind, which minds no hang-up."""

    def __init__(self, client):
        self.socket = client.websocket("terminal")
        line = self.ask("$$ $PPID $(setsid sh -c 'trap \"\" HUP TERM; sleep 600 >/dev/null & echo $!')")
        self.shell, self.worker, self.daemon = self.pids = [int(word) for word in line.split()]
        assert all(map(alive, self.pids))

    def ask(self, words):
        self.socket.send_binary(f'echo "<"{words}">"\n'.encode())
        shown = b""
        while not (found := re.search(rb'<([^"<>]*)>\r', shown)):
            shown += self.socket.recv()
        return found[1].decode()

    def await_end(self):
        until(lambda: not any(map(alive, self.pids)), "the login's processes to end")


def test_a_password_logs_in(portal):
    assert portal.stranger.get("login") == {"cluster": "cluster", "password": True, "oidc": None}
    reply = send_login(portal, user="alice", password=PASSWORD)
    assert "HttpOnly" in reply.headers["Set-Cookie"] and b"muster_" not in reply.body
    alice = browser_of(portal, reply)
    assert alice.get("me")["user"] == "alice"
    assert alice.get("logins")["logins"][-1]["name"] == "password from 127.0.0.1"


def test_every_wrong_password_gets_the_same_answer(portal):
    tries = [("alice", "wrong"), ("alice", ""), ("alice", PASSWORD + "\0more"), ("alice\0", PASSWORD)]
    tries += [("dave", PASSWORD), ("61001", PASSWORD), ("", ""), ("a" * 1000, "x"), ("root", PASSWORD), ("bob", "")]
    with accounts(bob=":20000::::::"):
        replies = [send_login(portal, user=user, password=password) for user, password in tries]
    assert {(reply.status, reply.error["cause"], reply.headers["Set-Cookie"]) for reply in replies} == {
        (401, "the user name or password is wrong", None)
    }
    assert "a login by password from 127.0.0.1 failed: alice: PAM says: Authentication failure" in daemon_log(portal)


def test_a_malformed_login_is_refused(portal):
    for body in {}, {"user": "alice"}, {"user": "alice", "password": 1}, {"link": "x", "user": "alice"}, {"usr": "a"}:
        assert send_login(portal, **body).status == 400, body
    assert send_login(portal, user="alice", password="x" * 20_000).status == 413


def test_passwords_can_be_turned_off(portal):
    configure(portal, "password = false")
    assert not portal.stranger.get("login")["password"]
    assert "takes no passwords" in send_login(portal, user="alice", password=PASSWORD).error["cause"]


def test_guesses_made_side_by_side_are_limited_even_across_web_processes(portal):
    with ThreadPoolExecutor(12) as pool:
        statuses = pool.map(lambda guess: send_login(portal, user="alice", password=str(guess)).status, range(12))
    assert sorted(statuses) == [401] * 5 + [429] * 7
    with Portal(portal.cluster) as second:
        reply = send_login(second, user="alice", password=PASSWORD)
    assert reply.status == 429 and "try again in" in reply.error["remedy"]
    for _ in range(7):
        assert send_login(portal, user="bob", password=PASSWORD).status == 200
    assert status_of(portal.log_in("alice")) == 200


def test_musterd_hears_only_the_portals_account(portal):
    assert "runs as nobody, not as alice" in portal.shell("alice").refused("muster", "web", "--listen", "127.0.0.1:0")
    portal.cluster.configure(SETTINGS.replace("nobody", "daemon"))
    portal.cluster.run("muster", "reload")
    assert "runs as daemon, not as nobody" in send_login(portal, user="alice", password=PASSWORD).error["cause"]


@pytest.mark.parametrize("sent", [b"\3\0\0\0\xff\xff\xff", bytes(4), b"\0\0\x10\0" + bytes(40_000)], ids=len)
def test_a_bad_question_gets_an_error(portal, sent):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(portal.cluster.home / "login.sock"))
        connection.sendall(sent)
        assert re.search(rb"malformed|does not know that question|too long", connection.recv(4096))


def test_pam_that_hangs_holds_up_nothing_else(portal):
    gate = portal.cluster.folder / "gate"
    gate.write_text(f"cd {gate.parent}; touch asked; until [ -e answered ]; do sleep 0.05; done")
    with pam_service_with(f"auth required pam_exec.so /bin/sh {gate}"), ThreadPoolExecutor() as pool:
        slow = pool.submit(send_login, portal, user="alice", password=PASSWORD)
        portal.cluster.await_file("asked")
        assert status_of(portal.with_token("bob")) == 200
        assert not slow.done()
        (gate.parent / "answered").touch()
        assert slow.result().status == 200


@pytest.mark.parametrize("fields, cause", [("{}:20000:::::1:", "may not log in"), ("{}:0::::::", "has expired")])
def test_an_account_that_pam_bars_has_no_way_in(portal, fields, cause):
    token, link = portal.with_token("bob"), new_link(portal, "bob")
    with accounts(bob=fields):
        replies = send_login(portal, user="bob", password=PASSWORD), send_login(portal, link=link)
        for reply in *replies, token.request("GET", "me"):
            assert reply.status == 401 and cause in reply.error["cause"]
    assert status_of(token) == 200


def test_a_worker_is_wholly_the_users_and_has_a_pam_session(portal):
    folder = portal.cluster.folder
    (folder / "variables").write_text("FROM_PAM=yes\n")
    (folder / "limits").write_text("alice - msgqueue 12345\nalice soft nofile 2345\n")
    (folder / "note").write_text(f"echo $PAM_TYPE $PAM_USER $PAM_RHOST >>{folder}/sessions")
    modules = f"pam_env.so envfile={folder}/variables", f"pam_limits.so conf={folder}/limits"
    lines = [f"session required {line}\n" for line in (*modules, f"pam_exec.so /bin/sh {folder}/note")]
    with replaced("/etc/pam.d/muster", "".join(["account required pam_permit.so\n", *lines])):
        alice = portal.log_in("alice")
        terminal = Terminal(alice)
    assert terminal.ask("$FROM_PAM $(ulimit -q) $(id -Gn) $PWD") == f"yes 12345 alice research {folder.parent}/alice"
    assert terminal.ask("$(ulimit -Sn)") == "2345"
    assert process_status(terminal.worker, "Uid").split() == ["61001"] * 4
    opened = [os.readlink(path) for path in Path(f"/proc/{terminal.worker}/fd").iterdir()]
    assert [path for path in opened if path.startswith(str(folder))] == []
    alice.post("logout")
    until_equal(lambda: portal.cluster.read("sessions"), "open_session alice 127.0.0.1\nclose_session alice 127.0.0.1")


def test_a_shell_without_a_pam_session_has_the_usual_limit_on_files(portal):
    assert Terminal(portal.log_in()).ask("$(ulimit -Sn)") == "1024"


def test_the_controller_is_not_asked_about_a_user_whom_the_host_lacks(portal):
    reply = bearer(portal, "muster_61999_" + "0" * 64).request("GET", "me")
    assert (reply.status, reply.error["cause"]) == (401, "the portal's host knows no user 61999")


def test_logging_out_with_a_token_leaves_its_worker(portal):
    alice = portal.with_token("alice")
    worker = Terminal(alice).worker
    alice.post("logout")
    assert Terminal(alice).worker == worker


def test_events_come_again_after_a_want_of_threads(portal):
    bob = portal.log_in("bob")
    limit = "prlimit", f"--pid={Terminal(bob).worker}"
    statuses = []
    for most in range(1, 1000):  # At one of these the request has a thread, and the news has none.
        portal.shell("bob").run(*limit, f"--nproc={most}:")
        with bob.open("GET", "events") as events:
            statuses.append(events.status)
            if events.status == 200:
                assert events.readline() == b"event: reset\n"
                break
    assert statuses[0] == 503 and statuses[-1] == 200


def test_a_link_works_once_and_as_nothing_else(portal):
    link = new_link(portal, "alice")
    assert status_of(bearer(portal, link)) == 401
    assert send_login(portal, link=link.replace("_61001_", "_61002_")).status == 401
    assert send_login(portal, link=portal.shell("alice").run("muster", "token", "create")).status == 401
    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(lambda _: send_login(portal, link=link).status, range(8))) == [200] + [401] * 7


def test_logging_out_ends_that_login_alone_with_all_its_processes(portal):
    first, second = portal.log_in("alice"), portal.log_in("alice")
    ending, staying = Terminal(first), Terminal(second)
    os.kill(ending.worker, signal.SIGSTOP)  # Its help is not needed.
    assert "Max-Age=0" in first.request("POST", "logout").headers["Set-Cookie"]
    ending.await_end()
    assert status_of(first) == 401
    assert first.request("POST", "logout").status == 204
    assert staying.ask("here") == "here"


def test_a_new_login_ends_the_one_that_it_replaces(portal):
    old = portal.log_in("alice")
    terminal = Terminal(old)
    new = browser_of(portal, old.request("POST", "login", {"user": "bob", "password": PASSWORD}))
    terminal.await_end()
    assert (status_of(old), new.get("me")["user"]) == (401, "bob")


def test_a_login_expires_with_its_processes(portal):
    configure(portal, 'login_lifetime = "4s"')
    alice = portal.log_in("alice")
    Terminal(alice).await_end()
    assert status_of(alice) == 401


def test_a_shell_outlasts_a_restart_of_musterd_and_can_still_be_revoked(portal):
    alice = portal.log_in("alice")
    terminal = Terminal(alice)
    portal.cluster.restart_daemons("controller")
    assert terminal.ask("here") == "here"
    assert "denied" in portal.shell("bob").refused("muster", "token", "revoke", "--all", "--user=alice")
    portal.shell("carol").run("muster", "token", "revoke", "--all", "--user=alice")
    terminal.await_end()
    assert status_of(alice) == 401


def test_a_killed_worker_leaves_nothing(portal):
    terminal = Terminal(portal.log_in("alice"))
    os.kill(terminal.worker, signal.SIGKILL)
    terminal.await_end()


def test_a_user_has_only_so_many_workers(portal):
    portal.shell("bob").run("muster", "token", "revoke", "--all")
    maker = portal.log_in("bob")
    try:
        statuses = [status_of(bearer(portal, maker.post("tokens")["token"])) for _ in range(64)]
        assert statuses == [200] * 63 + [429]
        assert status_of(portal.log_in("alice")) == 200
    finally:
        portal.shell("bob").run("muster", "token", "revoke", "--all")
    until_equal(lambda: status_of(portal.with_token("bob")), 200)


def test_tokens_from_the_command(portal):
    shell = portal.shell("carol")
    made = json.loads(shell.run("muster", "token", "create", "--name=nightly", "--expires=2h", "--json"))
    lasts = datetime.fromisoformat(made["expires"]) - datetime.fromisoformat(made["created"])
    assert abs(lasts - timedelta(hours=2)) < timedelta(minutes=1)
    client = bearer(portal, made.pop("token"))
    terminal = Terminal(client)
    assert json.loads(shell.run("muster", "token", "list", "--json"))["tokens"] == [made]
    in_rfc3339 = {key: datetime.fromisoformat(made[key]).isoformat() for key in ("created", "expires")}
    assert client.get("tokens")["tokens"] == [made | in_rfc3339]
    assert re.search(rf"{made['id']} +token .* nightly", shell.run("muster", "token", "list"))
    assert "no token or login 'other'" in shell.refused("muster", "token", "revoke", made["id"], "other")
    assert "no token or login" in portal.shell("bob").refused("muster", "token", "revoke", made["id"])
    assert status_of(client) == 200
    shell.run("muster", "token", "revoke", made["id"])
    terminal.await_end()
    assert status_of(client) == 401


def test_tokens_and_logins_over_the_api(portal):
    alice, bob = portal.log_in("alice"), portal.log_in("bob")
    made = alice.post("tokens", {"name": "<script>"})
    client = bearer(portal, made["token"])
    assert bob.request("DELETE", f"tokens/{made['id']}").status == 404
    client.call("DELETE", f"logins/{client.get('logins')['logins'][-1]['id']}")
    until_equal(lambda: status_of(alice), 401)
    client.call("DELETE", f"tokens/{made['id']}")
    until_equal(lambda: status_of(client), 401)
    for lifetime, status in (0, 400), (-1, 400), ("1d", 400), (1.5, 400), (2**64 - 1, 413):
        assert bob.request("POST", "tokens", {"lifetime_seconds": lifetime}).status == status


def test_the_site_limits_how_long_a_token_lasts(portal):
    configure(portal, 'max_token_lifetime = "2s"')
    assert "may last 2 seconds" in portal.shell("bob").refused("muster", "token", "create", "--expires=1h")
    client = portal.with_token("bob")
    until_equal(lambda: status_of(client), 401)


def test_the_token_command_names_what_it_cannot_use(running_portal):
    cases = {"make": "no action 'make'", "revoke": "ids or --all", "revoke a --all": "ids or --all", "create x": "'x'"}
    cases |= {"list --name=a": "--name", "create --user=bob": "--user", "create --expires=0s": "a second or more"}
    for words, cause in cases.items():
        assert cause in running_portal.cluster.refused("muster", "token", *words.split())


def test_no_secret_is_kept_logged_or_passed_to_a_job(portal):
    link = new_link(portal, "alice")
    send_login(portal, link=link)
    send_login(portal, user=PASSWORD, password="typed in the wrong field")
    alice = browser_of(portal, send_login(portal, user="alice", password=PASSWORD))
    token = alice.post("tokens")["token"]
    assert status_of(bearer(portal, token)) == 200
    terminal = Terminal(alice)
    folder = portal.cluster.folder
    submit = f"{shutil.which('muster')} sbatch --wait --quiet --output={folder}/job.env --wrap=env"
    assert terminal.ask(f"$({submit}; echo $?)") == "0"
    files = [folder / "job.env", portal.log, *folder.glob("daemons/*.log"), *portal.cluster.home.glob("state/*.db*")]
    files += [Path(f"/proc/{pid}/{name}") for pid in terminal.pids for name in ("environ", "cmdline")]
    for secret in PASSWORD, "wrong field", *(text[-64:] for text in (link, token, alice.headers["Cookie"])):
        assert [path for path in files if secret.encode() in path.read_bytes()] == []


def test_a_personal_cluster_prints_a_link_and_serves_only_its_owner(new_cluster):
    cluster = new_cluster("alice").boot(hosts=())
    with Portal(cluster) as portal:
        link = portal.process.stdout.readline().strip()
        assert link.startswith(f"{portal.url}/login#link=")
        assert not portal.stranger.get("login")["password"]
        alice = browser_of(portal, send_login(portal, link=link.partition("=")[2]))
        assert status_of(bearer(portal, "muster_61002_" + "0" * 64)) == 401
        terminal = Terminal(alice)
        alice.post("logout")
        terminal.await_end()


def test_a_joined_login_host_takes_passwords_and_hears_of_revocations(lab):
    with accounts():  # A machine keeps the mounts that it starts with.
        head = lab.init(WEB_SETTINGS)
        login = lab.join("login1", "--role=login")
    curl = "curl", "--silent", "--noproxy", "*", "--fail-with-body", "--header", "Origin: http://127.0.0.1:7880"
    api = "http://127.0.0.1:7880/api/v1"
    with login.start("muster", "web") as web:
        assert web.stdout.readline() == "listening at http://127.0.0.1:7880\n"
        form = json.dumps({"user": "alice", "password": PASSWORD})
        login.run(*curl, "--cookie-jar", "jar", "--json", form, f"{api}/login")
        token = head.as_user("alice").run("muster", "token", "create")
        asks = [(*curl, *proof, f"{api}/me") for proof in (("--cookie", "jar"), ("--oauth2-bearer", token))]
        assert [json.loads(login.run(*ask))["user"] for ask in asks] == ["alice"] * 2
        head.run("muster", "token", "revoke", "--all", "--user=alice")
        until(lambda: all("unauthenticated" in login.attempt(*ask).stdout for ask in asks), "both to stop working")
        web.kill()
