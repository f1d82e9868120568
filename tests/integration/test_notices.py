"""Mail and webhooks, with a stand-in for sendmail and a server on loopback."""

import email
import email.policy
import json
import os
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from harness import GATE, alive, until, until_equal

SECRET = "T0SECRET"

# Does what the file `trouble` says, or else keeps the mail with its arguments.
SENDMAIL = """\
#!/bin/sh
cd "$(dirname "$0")"
[ ! -e trouble ] || . ./trouble
{ echo "X-Arguments: $*"; cat; } >draft.$$ && mv draft.$$ "mail.$(date +%s%N)"
"""


class Chat(ThreadingHTTPServer):
    """Keeps what is posted. It first gives the answers in `refusals`, each a status, a body and headers."""

    def __init__(self):
        self.posts, self.refusals, self.calls = [], [], 0
        super().__init__(("127.0.0.1", 0), self.Handler)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            post = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            assert (self.path, self.headers["Content-Type"]) == (f"/hook/{SECRET}", "application/json")
            self.server.calls += 1
            status, body, headers = self.server.refusals.pop(0) if self.server.refusals else (200, "ok", {})
            if status == 200:
                self.server.posts.append(post)
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    def serve(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def texts(self):
        return [post["text"] for post in self.posts]


@pytest.fixture
def chat():
    with Chat() as server:
        yield server
        server.shutdown()


@pytest.fixture
def site(new_cluster):
    """Boots a cluster with mail, and with a webhook if `chat` is given."""

    def boot(notices="", chat=None, events='"fail"', scheme="http", cluster_settings="", more=""):
        cluster = new_cluster()
        sendmail = cluster.folder / "sendmail"
        sendmail.write_text(SENDMAIL)
        sendmail.chmod(0o755)
        settings = f'{cluster_settings}\n[notices]\nsendmail = "{sendmail}"\n{notices}\n'
        if chat:
            url_file = cluster.folder / "chat.url"
            url_file.write_bytes(f"{scheme}://127.0.0.1:{chat.server_port}/hook/{SECRET}\r\n".encode("utf-16"))
            url_file.chmod(0o600)
            settings += f'[[notices.webhooks]]\nname = "chat"\nurl_file = "{url_file}"\nevents = [{events}]\n'
            chat.serve()
        return cluster.boot(settings + more, hosts=("n1",))

    return boot


def mails(cluster, count):
    until(lambda: len(list(cluster.folder.glob("mail.*"))) >= count, f"{count} mails")
    until_equal(lambda: [notice for notice in listed(cluster) if notice["channel"] == "mail"], [])
    files = sorted(cluster.folder.glob("mail.*"))
    assert len(files) == count
    return [email.message_from_bytes(file.read_bytes(), policy=email.policy.default) for file in files]


def listed(shell):
    return json.loads(shell.run("muster", "notices", "--json"))["notices"]


def await_problem(cluster):
    return until(lambda: next((notice for notice in listed(cluster) if notice["problem"]), None), "a failed try")


def test_mail_tells_of_a_jobs_start_and_failure(site):
    cluster = site('mail_from = "muster@lab.example"\nmail_domain = "lab.example"')
    result = cluster.attempt("sbatch", "--parsable", "-J", "fit", "--mail-type=ALL", "--mail-user=ana", "--wrap=exit 3")
    assert result.stderr == ""
    job = result.stdout.strip()
    began, failed = mails(cluster, 2)
    assert began["Subject"].startswith(f"Slurm Job_id={job} Name=fit Began, Queued time 00:00:0")
    assert failed["Subject"].startswith(f"Slurm Job_id={job} Name=fit Failed, Run time 00:00:0")
    assert failed["Subject"].endswith(", FAILED, ExitCode 3")
    assert (failed["From"], failed["To"]) == ("muster@lab.example", "ana@lab.example")
    assert failed["X-Arguments"] == "-i -f muster@lab.example -- ana@lab.example"
    assert "failed with exit code 3" in failed.get_content()
    assert f"{cluster.folder}/slurm-{job}.out" in failed.get_content()


def test_names_and_addresses_stay_text(site, chat):
    cluster = site(chat=chat)
    name = 'größe <!channel> & @all "x" [a](b) =?UTF-8?Q?x?='
    addresses = "-oQ/tmp,|program,ana@lab.example"
    said = cluster.attempt("sbatch", "-J", name, "--mail-type=FAIL", f"--mail-user={addresses}", "--wrap=false")
    assert "no mail goes to '-oQ/tmp,|program'" in said.stderr
    (mail,) = mails(cluster, 1)
    assert mail["X-Arguments"] == "-i -- ana@lab.example" and f"Name={name} Failed" in mail["Subject"]
    (post,) = until(lambda: chat.posts, "the post")
    assert 'größe &lt;!channel&gt; &amp; @\u200ball "x" [a]\u200b(b)' in post["text"] and post["mrkdwn"] is False


def test_mail_is_retried_and_survives_a_crash(site):
    cluster = site('retry_after = "1h"')
    (cluster.folder / "trouble").write_text("echo the relay is down; exit 75")
    cluster.batch("true", "--mail-type=BEGIN,END")
    assert await_problem(cluster)["problem"] == "sendmail exited with status 75: the relay is down"
    table = cluster.run("muster", "notices")
    assert table.count("waiting") == 2 and "the relay is down; next try at" in table
    cluster.kill_daemons("controller")
    (cluster.folder / "trouble").unlink()
    cluster.start_daemons("controller")
    assert [" Began," in mail["Subject"] for mail in mails(cluster, 2)] == [True, False]

    cluster.restart_daemons("controller", signal="TERM")
    assert cluster.run("muster", "notices") == "No notice waits or has failed."
    mails(cluster, 2)


def test_a_sendmail_that_hangs_holds_nothing_up_and_is_ended(site, chat):
    cluster = site('time_limit = "1s"\nretry_after = "1h"', chat, '"end"')
    (cluster.folder / "trouble").write_text("echo $$ >hung; exec sleep 600")
    job = cluster.submit(GATE, "--mail-type=BEGIN")
    hung = cluster.await_pid("hung")
    cluster.open_gate()
    assert cluster.finish(job) == "COMPLETED|0:0"
    until(lambda: chat.posts, "the post")
    assert "took more than 1 s" in await_problem(cluster)["problem"]
    until(lambda: not alive(hung), "sendmail to be killed")
    (cluster.folder / "trouble").unlink()
    assert cluster.run("muster", "notices", "retry") == "Notices being tried again: 1"
    mails(cluster, 1)


def test_a_flood_is_cut_short_with_a_word(site):
    cluster = site("per_hour = 3")
    cluster.run("sbatch", "--wait", "--array=1-10", "--mail-type=END,ARRAY_TASKS", "-o", "/dev/null", "--wrap=true")
    *about_tasks, last = mails(cluster, 4)
    assert all("Array Task" in mail["Subject"] for mail in about_tasks)
    assert "no more notices" in last["Subject"]


def test_a_webhook_is_retried_in_order_and_its_address_is_never_shown(site, chat):
    cluster = site('retry_after = "1s"', chat, '"begin", "end"')
    chat.refusals = [(500, f"cannot POST /hook/{SECRET}", {}), (429, "", {"Retry-After": "1"})]
    job = cluster.submit("true", "--job-name=fit")
    until(lambda: len(chat.posts) == 2, "two posts")
    assert chat.texts()[0].startswith(f"[cluster] Job {job} (fit) of ") and "has started on n1" in chat.texts()[0]
    assert " completed after " in chat.texts()[1] and chat.calls == 4

    chat.refusals = [(410, "channel_is_archived", {})]
    cluster.submit("true")
    failed = await_problem(cluster)
    assert (failed["state"], failed["problem"]) == ("failed", "the server answered 410 (channel_is_archived)")
    log = cluster.read("daemons/controller.log")
    assert "the server answered 500" in log
    stored = b"".join(file.read_bytes() for file in cluster.home.glob("state/muster.db*"))
    assert SECRET not in log + cluster.run("muster", "notices") and SECRET.encode() not in stored
    assert "curl" not in Path(f"/proc/{cluster.pid_of('controller')}/maps").read_text()


def test_a_trial_says_what_works_and_what_does_not(site, chat):
    cluster = site(chat=chat)
    lines = cluster.run("muster", "notices", "test").splitlines()
    assert lines[0].endswith(": taken by sendmail") and lines[1] == "webhook chat: delivered"
    assert "is trying the notices" in mails(cluster, 1)[0]["Subject"] and len(chat.posts) == 1

    (cluster.folder / "chat.url").chmod(0o644)
    result = cluster.attempt("muster", "notices", "test", "--webhook=chat")
    assert result.returncode == 1 and "is open to every user; run `chmod 600`" in result.stdout
    assert "there is no webhook 'other'" in cluster.refused("muster", "notices", "test", "--webhook=other")
    assert "not a mail address" in cluster.refused("muster", "notices", "test", "--mail=-x")
    assert "write list, test or retry" in cluster.refused("muster", "notices", "tset")
    assert "muster notices test" in cluster.refused("muster-courier")


def test_https_needs_a_certificate_that_the_host_trusts(site, chat, tmp_path):
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=chat -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    chat.socket = context.wrap_socket(chat.socket, server_side=True)
    cluster = site("mail = false", chat, scheme="https")
    assert "certificate" in cluster.attempt("muster", "notices", "test").stdout and not chat.posts
    cluster.kill_daemons("controller")
    cluster.run("daemon", "start", "controller", env={"SSL_CERT_FILE": certificate})
    assert cluster.run("muster", "notices", "test") == "webhook chat: delivered"


def test_a_submitter_is_warned_if_no_mail_can_come(site):
    cluster = site()
    assert "without --mail-type" in cluster.attempt("sbatch", "--mail-user=ana", "--wrap=true").stderr
    os.rename(cluster.folder / "sendmail", cluster.folder / "aside")
    assert "cannot be run" in cluster.attempt("muster", "reload").stderr
    assert "will wait" in cluster.attempt("sbatch", "--mail-type=END", "--wrap=true").stderr
    assert "No such file" in await_problem(cluster)["problem"]
    os.rename(cluster.folder / "aside", cluster.folder / "sendmail")
    cluster.run("muster", "reload")
    mails(cluster, 1)

    cluster.configure("[notices]\nmail = false")
    cluster.run("muster", "reload")
    assert "mail is turned off" in cluster.attempt("srun", "--mail-type=END", "true").stderr
    assert cluster.attempt("srun", "--mail-type=NONE", "true").stderr == ""


@pytest.mark.root
def test_users_see_only_their_own_mail_and_send_no_trials(site, chat):
    cluster = site('retry_after = "1h"', chat, '"end"')
    chat.refusals = [(503, "", {})]
    (cluster.folder / "trouble").write_text("exit 75")
    alice, bob = cluster.as_user("alice"), cluster.as_user("bob")
    alice.batch("true", "--mail-type=END")
    assert sorted(notice["to"] for notice in listed(cluster)) == ["alice", "chat"]
    assert [notice["to"] for notice in listed(alice)] == ["alice"] and listed(bob) == []
    for action in "test", "retry":
        assert "permission denied" in alice.refused("muster", "notices", action)


@pytest.mark.root
def test_a_request_is_told_to_its_sponsor_and_the_decision_to_the_asker(site, chat):
    accounts = '[[accounts]]\nname = "vision"\nmembers = ["bob"]\nsponsors = ["bob"]\n'
    cluster = site(chat=chat, events='"access"', more=accounts)
    cluster.as_user("alice").run("muster", "access", "request", "vision", "--why=my thesis")
    (asked,) = mails(cluster, 1)
    assert asked["To"] == "bob" and 'alice asks to join the account vision: "my thesis"' in asked.get_content()
    command = asked.get_content().split("`")[1]
    cluster.as_user("bob").run(*command.split())
    (answer,) = [mail for mail in mails(cluster, 3) if mail["To"] == "alice"]
    assert answer["Subject"] == "Muster: access request 1 of alice is granted"
    until(lambda: len(chat.posts) == 2, "two posts")
    assert chat.texts()[1].endswith("is granted by bob.")
