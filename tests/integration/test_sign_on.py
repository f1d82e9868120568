"""Logging in to the portal by OpenID Connect, against npm's oidc-provider."""

import http.cookiejar
import re
import ssl
import subprocess
import urllib.request
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from harness import PATIENCE, Cluster, new_folder
from portal import WEB_SETTINGS, Portal

pytestmark = pytest.mark.root

CLIENT_SECRET = "a secret: 100% +odd"
PROVIDER = Path(__file__).parents[1] / "support/oidc_provider.mjs"


class StopAtThePortal(urllib.request.HTTPRedirectHandler):
    def http_error_303(self, request, response, code, message, headers):
        if "/oidc/callback" in headers["Location"]:
            return response
        return super().http_error_303(request, response, code, message, headers)


@dataclass
class Site:
    cluster: Cluster
    portal: Portal
    issuer: str

    def configure(self, **changes):
        keys = {"issuer": self.issuer, "client_id": "muster", "user_claim": "email", "user_suffix": "@lab.example"}
        keys |= {"client_secret_file": self.cluster.folder / "secret", "ca_file": self.cluster.folder / "id.crt"}
        lines = [f'{key} = "{value}"' for key, value in (keys | changes).items() if value is not None]
        self.cluster.configure("\n".join([WEB_SETTINGS, "[web.oidc]", 'label = "Lab ID"', *lines]))
        self.cluster.run("muster", "reload")

    def authorize(self, name):
        """Goes to the provider as a browser would. Gives the portal's cookie, and the query to come back with."""
        begun = self.portal.stranger.request("GET", "login/oidc")
        browser = urllib.request.build_opener(
            urllib.request.ProxyHandler({}),
            urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=self.cluster.folder / "id.crt")),
            urllib.request.HTTPCookieProcessor(http.cookiejar.CookieJar()),
            StopAtThePortal,
        )
        page = browser.open(begun.headers["Location"], timeout=PATIENCE)
        for form in {"prompt": "login", "login": name, "password": "any"}, {"prompt": "consent"}:
            action = re.search(r'action="(.*?)"', page.read().decode())[1]
            page = browser.open(action, urlencode(form).encode(), timeout=PATIENCE)
        return begun.cookie, dict(parse_qsl(urlsplit(page.headers["Location"]).query))

    def come_back(self, cookie, query):
        """Who is logged in then, or else where the browser is sent."""
        reply = self.portal.stranger.request("GET", "login/oidc/callback", headers={"Cookie": cookie}, **query)
        logins = [line.partition(";")[0] for line in reply.headers.get_all("Set-Cookie", []) if "=muster_" in line]
        if not logins:
            return reply.headers["Location"]
        assert reply.headers["Location"] == "/"
        return self.portal.stranger.with_headers(Cookie=logins[0]).get("me")["user"]

    def sign_on(self, name):
        return self.come_back(*self.authorize(name))

    def last_logged(self):
        return [line for line in self.cluster.read("daemons/controller.log").splitlines() if "portal:" in line][-1]


@pytest.fixture(scope="module")
def running_site():
    folder = new_folder()
    cluster = Cluster(folder / "home", folder).boot(WEB_SETTINGS, hosts=())
    cluster.run(*"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=id".split(),
                *"-addext subjectAltName=IP:127.0.0.1 -keyout id.key -out id.crt".split())
    with Portal(cluster) as portal:
        arguments = ["id.crt", "id.key", CLIENT_SECRET, f"{portal.url}/api/v1/login/oidc/callback"]
        with cluster.start("node", PROVIDER, *arguments, stderr=subprocess.STDOUT) as provider:
            try:
                issuer = next(line.split()[1] for line in provider.stdout if line.startswith("issuer "))
                yield Site(cluster, portal, issuer)
            finally:
                provider.kill()
    cluster.shut_down()


@pytest.fixture
def site(running_site):
    secret = running_site.cluster.folder / "secret"
    secret.write_text(CLIENT_SECRET + "\r\n", encoding="utf-16")  # As PowerShell saves it.
    secret.chmod(0o600)
    running_site.configure()
    return running_site


def test_a_user_signs_on_and_no_log_has_a_secret(site):
    assert site.portal.stranger.get("login")["oidc"] == {"label": "Lab ID"}
    cookie, query = site.authorize("alice@lab.example")
    assert site.come_back(cookie, query) == "alice"
    assert "alice logged in by single sign-on from 127.0.0.1" in site.last_logged()
    logs = site.cluster.read("daemons/controller.log") + site.portal.log.read_text()
    for secret in CLIENT_SECRET, query["code"], cookie.partition("=")[2], "muster_":
        assert secret not in logs


def test_a_public_client_and_a_claim_of_the_token_itself(site):
    site.configure(client_id="public", client_secret_file=None, user_claim="sub", user_suffix=None)
    assert site.sign_on("carol") == "carol"


@pytest.mark.parametrize(
    "name, cause",
    [
        ("alice@elsewhere.example", "does not end with @lab.example"),
        ("bob@lab.example", "has not verified"),
        ("dave@lab.example", "'dave' is no user"),
        ("root@lab.example", "'root' is no user"),
        ("backup@lab.example", "'backup' is no user"),
        ("61001@lab.example", "'61001' is no user"),
    ],
)
def test_the_provider_cannot_name_just_anyone(site, name, cause):
    assert site.sign_on(name) == "/login#error=denied"
    assert cause in site.last_logged()


def test_a_code_works_once_and_only_in_the_browser_that_asked(site):
    cookie, query = site.authorize("alice@lab.example")
    other_cookie, other_query = site.authorize("carol@lab.example")
    for wrong_cookie in None, other_cookie:
        assert site.come_back(wrong_cookie, query) == "/login#error=denied"
        assert "begun in another browser" in site.last_logged()
    assert site.come_back(other_cookie, other_query | {"code": query["code"]}) == "/login#error=denied"
    assert "invalid_grant" in site.last_logged()
    assert site.come_back(cookie, {"error": "access_denied"}) == "/login#error=denied"
    assert site.come_back(cookie, query) == "alice"
    assert site.come_back(cookie, query) == "/login#error=denied"


def test_a_provider_must_prove_who_it_is(site):
    for changes, cause in ({"ca_file": None}, "certificate"), ({"issuer": site.issuer + "/"}, "calls itself"):
        site.configure(**changes)
        assert site.portal.stranger.request("GET", "login/oidc").headers["Location"] == "/login#error=unavailable"
        assert cause in site.last_logged()


def test_a_wrong_or_open_client_secret_is_named_in_the_log(site):
    secret = site.cluster.folder / "secret"
    secret.chmod(0o644)
    assert site.sign_on("alice@lab.example") == "/login#error=unavailable"
    assert "open to every user" in site.last_logged()
    secret.write_text("another")
    secret.chmod(0o600)
    assert site.sign_on("alice@lab.example") == "/login#error=unavailable"
    assert "invalid_client" in site.last_logged()
