"""muster-web itself: HTTP, TLS, static files, origins, and the worker behind each secret."""

import gzip
import pwd
import re
import socket
import ssl
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from harness import PATIENCE, process_status, until
from portal import Portal
from websocket import WebSocketBadStatusException

pytestmark = pytest.mark.root


@pytest.fixture(scope="module")
def alice(portal):
    return portal.log_in("alice")


@pytest.fixture(scope="module")
def certificate(portal):
    portal.cluster.run(
        *"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=portal".split(),
        *"-addext subjectAltName=IP:127.0.0.1 -keyout web.key -out web.crt".split(),
    )
    return portal.cluster.folder / "web.crt"


def connect(portal):
    address = urlsplit(portal.url)
    return socket.create_connection((address.hostname, address.port), PATIENCE)


def converse(portal, request):
    """Everything that is answered until the server closes."""
    with connect(portal) as connection:
        connection.sendall(request)
        return connection.makefile("rb").read()


def peak_mib(pid):
    return int(process_status(pid, "VmHWM").split()[0]) / 1024


def test_the_web_process_holds_no_privilege(portal):
    assert set(process_status(portal.process.pid, "Uid").split()) == {str(pwd.getpwnam("nobody").pw_uid)}
    assert int(process_status(portal.process.pid, "CapEff"), 16) == 0


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer guess"}, {"Authorization": "Bearer " + "x" * 20000}])
def test_the_api_needs_a_secret(portal, headers):
    reply = portal.stranger.request("GET", "apps", headers=headers)
    assert (reply.status, reply.error["code"]) == (401, "unauthenticated")


def test_a_token_is_no_cookie(portal, alice):
    token = portal.with_token("alice").headers["Authorization"].split()[1]
    name = alice.headers["Cookie"].partition("=")[0]
    assert alice.with_headers(Cookie=f"{name}={token}").request("GET", "apps").status == 401


def test_a_second_cookie_of_the_same_name_does_not_choose_the_user(portal, alice):
    both = portal.log_in("bob").headers["Cookie"] + "; " + alice.headers["Cookie"]
    assert alice.with_headers(Cookie=both).request("GET", "apps").status == 401


def test_unknown_routes_methods_and_fields_are_named(alice):
    assert "/api/v1/nothing" in alice.request("GET", "nothing").error["cause"]
    wrong_method = alice.request("DELETE", "apps")
    assert (wrong_method.status, wrong_method.headers["Allow"]) == (405, "GET")
    assert alice.request("POST", "apps/jupyter/start", {"setpu": ""}).error["remedy"] == "did you mean 'setup'?"


@pytest.mark.parametrize(
    "body, status, words",
    [
        (b"{", 400, "not JSON"),
        (b"[]", 400, "not a JSON object"),
        (b'{"setup": 1e999}', 400, "out of range"),
        (b'{"setup":' + b"[" * 30000 + b"]" * 30000 + b"}", 413, "nested"),
        (b'{"setup":[' + b"{}," * 10_000 + b"{}]}", 413, "over 10000 values"),
        (b" " * 3_000_000, 413, "over 65536 bytes"),
        ('{"é": 1}'.encode("utf-16"), 400, "unknown member 'é'"),
    ],
    ids=["cut", "list", "number", "deep", "many", "long", "utf-16"],
)
def test_bad_json(alice, body, status, words):
    reply = alice.request("POST", "apps/jupyter/start", body=body)
    assert reply.status == status and words in reply.error["cause"]


@pytest.mark.parametrize("origin", ["https://other.example", "http://127.0.0.1:1", "null", None])
def test_another_origin_changes_nothing_and_opens_no_websocket(alice, origin):
    forged = alice.with_headers(Origin=origin)
    for path in "logout", "apps/jupyter/start":
        assert forged.request("POST", path).status == 403
    with pytest.raises(WebSocketBadStatusException, match="403"):
        forged.websocket("terminal")
    assert not [session for session in alice.get("apps")["sessions"] if session["app"] == "jupyter"]


def test_another_origin_cannot_log_a_browser_in(portal):
    forged = portal.stranger.with_headers(Origin="https://other.example")
    assert forged.request("POST", "login", {"link": "any"}).status == 403


def test_a_name_that_leads_to_loopback_is_not_the_portals(portal):
    rebound = portal.stranger.with_headers(Host="127.other.example", Origin="http://127.other.example")
    assert "does not know itself" in rebound.request("POST", "login", {"link": "any"}).error["cause"]


def test_a_tunnel_may_have_another_port(alice):
    tunnelled = alice.with_headers(Host="localhost:9", Origin="http://localhost:9")
    assert tunnelled.request("POST", "apps/none/start").status == 404


def test_replies_of_the_api_run_no_script_and_are_for_this_origin(alice):
    headers = alice.request("GET", "apps", headers={"Origin": "https://other.example"}).headers
    assert headers["Content-Security-Policy"].startswith("sandbox; default-src 'none'")
    assert headers["X-Content-Type-Options"] == "nosniff"
    assert headers["Cross-Origin-Resource-Policy"] == "same-origin"
    assert headers["Cache-Control"] == "no-store"
    assert "Access-Control-Allow-Origin" not in headers


def test_pages_are_compressed_cached_and_run_only_their_own_scripts(portal):
    page = portal.stranger.request("GET", "/jobs/12")
    assert "script-src 'self';" in page.headers["Content-Security-Policy"]
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]
    assert portal.stranger.request("GET", "/", headers={"If-None-Match": page.headers["ETag"]}).status == 304

    script = re.search(r'src="(/assets/[^"]+)"', page.body.decode())[1]
    plain = portal.stranger.request("GET", script)
    packed = portal.stranger.request("GET", script, headers={"Accept-Encoding": "br;q=0, gzip"})
    assert packed.headers["Content-Encoding"] == "gzip" and gzip.decompress(packed.body) == plain.body
    assert "immutable" in packed.headers["Cache-Control"]
    assert portal.stranger.request("HEAD", script).headers["Content-Length"] == str(len(plain.body))


def test_no_path_leads_out_of_the_pages(portal):
    assert portal.stranger.request("GET", "/assets/../../module-rules.toml").status == 404
    assert portal.stranger.request("GET", "/../module-rules.toml").body == portal.stranger.request("GET", "/").body


@pytest.mark.parametrize(
    "request_text, status",
    [
        (b"nonsense\r\n\r\n", 400),
        (b"GET http://localhost/ HTTP/1.1\r\n\r\n", 400),
        (b"GET / HTTP/1.1\r\nCookie: " + b"x" * 100_000 + b"\r\n\r\n", 413),
        (b"GET / HTTP/1.1\r\n" + b"A: b\r\n" * 20_000 + b"\r\n", 413),
        (b"POST / HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab", 400),
        (b"POST / HTTP/1.1\r\nContent-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", 400),
        (b"POST / HTTP/1.1\r\nTransfer-Encoding: gzip\r\n\r\nGET / HTTP/1.1\r\n\r\n", 400),
        (b"POST /api/v1/login HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1;" + b"x" * 100_000, 413),
        (b"POST /api/v1/login HTTP/1.1\r\nContent-Length: 99999999999\r\nExpect: 100-continue\r\n\r\n", 413),
        (b"POST /api/v1/apps HTTP/1.1\r\nContent-Length: 18\r\n\r\nGET / HTTP/1.1\r\n\r\n", 401),
    ],
    ids=["line", "proxy", "field", "fields", "lengths", "both", "coding", "chunk", "promise", "unread"],
)
def test_a_bad_request_gets_one_refusal(portal, request_text, status):
    assert re.findall(rb"HTTP/1.1 (\d+)", converse(portal, request_text)) == [b"%d" % status]


def test_requests_may_follow_each_other_on_one_connection(portal, alice):
    head = f"HTTP/1.1\r\nHost: {urlsplit(portal.url).netloc}\r\n"
    head += "".join(f"{name}: {value}\r\n" for name, value in alice.headers.items())
    answer = converse(
        portal,
        f"HEAD /api/v1/apps {head}\r\n"
        f"POST /api/v1/apps/none/start {head}Expect: 100-continue\r\nTransfer-Encoding: chunked\r\n\r\n"
        "1\r\n{\r\n1\r\n}\r\n0\r\n\r\n"
        "GET / HTTP/1.0\r\n\r\n".encode(),
    )
    assert re.findall(rb"HTTP/1.1 (\d+)", answer) == [b"200", b"100", b"404", b"200"]


def test_silent_connections_hold_up_nobody(portal, alice):
    with ExitStack() as stack:
        for _ in range(300):
            stack.enter_context(connect(portal)).sendall(b"GET / HT")
        assert alice.get("apps")["apps"]


def test_a_quiet_browser_is_left_alone_for_a_minute(portal):
    with connect(portal) as connection:
        ends = f"sport = :{connection.getpeername()[1]} and dport = :{connection.getsockname()[1]}"
        assert re.search(r"keepalive,(1min|[3-5]\dsec)", portal.cluster.run("ss", "-Htno", ends))


def test_only_loopback_goes_without_tls(portal):
    for address in "0.0.0.0:0", ":0":
        assert "without TLS" in portal.cluster.refused("muster", "web", "--listen", address)
    assert "without TLS" in portal.cluster.refused("muster", "web", "--listen=127.0.0.1:0", "--apps-listen=:0")
    assert "not an address with a port" in portal.cluster.refused("muster", "web", "--listen", "localhost")


def test_a_key_that_does_not_fit_is_named(portal, certificate):
    flags = ["--listen=127.0.0.1:0", "--certificate", certificate, "--key", certificate]
    assert "that certificate's key" in portal.cluster.refused("muster", "web", *flags)


def test_500_event_streams_over_tls_take_little_memory(portal, certificate):
    tls = ssl.create_default_context(cafile=certificate)
    flags = ["--certificate", certificate, "--key", certificate.with_suffix(".key")]
    with Portal(portal.cluster, *flags, tls=tls) as secure, ExitStack() as stack:
        carol = secure.log_in("carol")
        assert secure.url.startswith("https://") and carol.headers["Cookie"].startswith("__Host-")
        shell = carol.websocket("terminal")
        shell.send_binary(b"echo $PPID >worker.pid\n")
        pid_file = Path(pwd.getpwnam("carol").pw_dir, "worker.pid")
        worker = int(until(lambda: pid_file.exists() and pid_file.read_text(), "the worker's id"))
        shell.close()

        for _ in range(500):
            assert stack.enter_context(carol.open("GET", "events")).readline()
        print(f"muster-web {peak_mib(secure.process.pid):.1f} MiB, muster-worker {peak_mib(worker):.1f} MiB")
        assert peak_mib(secure.process.pid) + peak_mib(worker) < 100
        stack.close()
        until(lambda: int(process_status(worker, "Threads")) < 10, "the streams' threads to end")
