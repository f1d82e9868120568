"""A real muster-web, and a client whose every reply is checked against the OpenAPI document."""

import http.client
import json as jsonlib
import ssl
from dataclasses import dataclass, field, replace
from urllib.parse import urlencode, urlsplit

import websocket
from harness import PATIENCE
from openapi_check import check_reply

WEB_SETTINGS = '[web]\naccount = "nobody"\n'  # For a cluster that root runs.


@dataclass(frozen=True)
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        return jsonlib.loads(self.body)

    @property
    def error(self):
        return self.json()["error"]

    @property
    def cookie(self):
        """The first that it sets, as a Cookie header has it."""
        return self.headers["Set-Cookie"].partition(";")[0]


@dataclass(frozen=True)
class Client:
    """A path without a leading slash is beneath /api/v1. A header whose value is None is left out."""

    url: str
    headers: dict = field(default_factory=dict)
    tls: ssl.SSLContext | None = None

    def with_headers(self, **headers):
        return replace(self, headers=self.headers | headers)

    def connect(self):
        address = urlsplit(self.url)
        if address.scheme == "https":
            return http.client.HTTPSConnection(address.netloc, timeout=PATIENCE, context=self.tls)
        return http.client.HTTPConnection(address.netloc, timeout=PATIENCE)

    def open(self, method, path, /, json=None, body=None, headers=None, **query):
        """The response with its body unread, for a stream. Close it."""
        headers = self.headers | (headers or {})
        if json is not None:
            body, headers = jsonlib.dumps(json), {"Content-Type": "application/json"} | headers
        connection = self.connect()
        connection.request(method, target_of(path, query), body, {k: v for k, v in headers.items() if v is not None})
        socket = connection.sock
        response = connection.getresponse()
        socket.close()  # It stays open until the response is closed too.
        return response

    def request(self, method, path, /, json=None, body=None, headers=None, **query):
        with self.open(method, path, json, body, headers, **query) as response:
            reply = Reply(response.status, response.headers, response.read())
        check_reply(method, target_of(path, query), reply.status, reply.headers["Content-Type"], reply.body)
        return reply

    def call(self, method, path, /, json=None, **options):
        """The JSON of a request that must succeed."""
        reply = self.request(method, path, json, **options)
        assert reply.status < 300, f"{method} {path} gave {reply.status}: {reply.body}"
        return reply.json() if reply.body else None

    def get(self, path, /, **options):
        return self.call("GET", path, **options)

    def post(self, path, /, json=None, **options):
        return self.call("POST", path, json, **options)

    def websocket(self, path, /, **query):
        headers = {name: value for name, value in self.headers.items() if value is not None}
        url = self.url.replace("http", "ws", 1) + target_of(path, query)
        options = {"header": headers, "suppress_origin": True, "sslopt": {"context": self.tls}}
        return websocket.create_connection(url, timeout=PATIENCE, http_no_proxy=["*"], **options)


def target_of(path, query):
    return (path if path.startswith("/") else f"/api/v1/{path}") + (f"?{urlencode(query)}" if query else "")


class Portal:
    """`cluster` is the Shell that starts it. What it writes to standard error is in `log`."""

    def __init__(self, cluster, *flags, tls=None):
        self.cluster, self.log = cluster, cluster.folder / "web.log"
        with self.log.open("a") as log:
            self.process = cluster.start("muster", "web", "--listen", "127.0.0.1:0", *flags, stderr=log)
        first_line = self.process.stdout.readline()
        assert first_line.startswith("listening at "), self.log.read_text()
        self.url = first_line.split()[-1]
        self.stranger = Client(self.url, tls=tls)

    def shell(self, user):
        return self.cluster.as_user(user) if user else self.cluster

    def log_in(self, user=None):
        """As a browser does, with a new login."""
        link = self.shell(user).run("muster", "web", "--link", "--url", self.url)
        browser = self.stranger.with_headers(Origin=self.url)
        reply = browser.request("POST", "login", {"link": link.partition("#link=")[2]})
        assert reply.status == 200, reply.body
        return browser.with_headers(Cookie=reply.cookie)

    def with_token(self, user=None):
        return self.stranger.with_headers(Authorization="Bearer " + self.shell(user).run("muster", "token", "create"))

    def stop(self):
        with self.process:
            self.process.kill()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
