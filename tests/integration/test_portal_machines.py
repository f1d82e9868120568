"""The portal on a joined login host, with the controller and the jobs on other machines."""

import shutil
from pathlib import Path

import pytest
from harness import until, until_equal
from portal import WEB_SETTINGS, Portal
from test_api import next_event
from test_portal_apps import APPS, enter, start
from test_portal_terminal import Terminal

pytestmark = pytest.mark.root


def test_the_portal_reaches_other_machines_outlasts_restarts_and_ends_with_its_host(lab):
    head = lab.init(WEB_SETTINGS)
    lab.join("n1")
    login = lab.join("login", "--role=login")
    program = shutil.copy(Path(__file__).with_name("mirror_app.py"), lab.folder)
    (login.machine.disk / "apps.toml").write_text(APPS.format(program=program))

    with login.on_its_network(), Portal(login) as portal:
        alice, bob = portal.log_in("alice"), portal.log_in("bob")
        job = start(alice, "mirror", setup="echo set up")
        app = enter(alice, f"/app/{job}/")
        here, inside, bobs = Terminal(alice), Terminal(alice, job=job), Terminal(bob)
        assert [here.ask("hostname"), inside.ask("hostname")] == ["login", "n1"]
        assert b"set up" in alice.request("GET", f"jobs/{job}/log").body
        assert "n1" in [host["host"] for host in alice.get("health")["hosts"]]

        with alice.open("GET", "events") as events:
            next_event(events, "reset")
            for host in head, login:
                host.kill_daemon()
                next_event(events, "offline")
                host.run("muster", "up")
                next_event(events, "reset")
                head.await_host("n1", "up")
                assert here.ask("hostname") == "login"
                assert app.get(f"/app/{job}/")["environment"]["SLURMD_NODENAME"] == "n1"
                assert portal.log_in("alice").get("files/roots", job=job)["roots"]

        inside = Terminal(alice, job=job)
        inside.socket.send_binary(b"tail -f /dev/null\n")
        until(lambda: lab.network.machines["n1"].processes("tail"), "the command to start")
        head.machine.power_off()  # No packet tells the login host that its wait for a revocation is void.
        head.machine.power_on()
        head.run("muster", "up")
        head.run("muster", "token", "revoke", "--all", "--user=alice")
        until_equal(lambda: len(login.machine.processes("muster-worker")), 1)
        until_equal(lambda: lab.network.machines["n1"].processes("tail"), [])
        assert alice.request("GET", "me").status == 401

        assert bobs.ask("hostname") == "login"
        until(lambda: bob.request("GET", "me").status == 200, "the login host to be back")
        head.run("muster", "hosts", "remove", "login")
        until_equal(lambda: login.machine.processes("muster-worker"), [])
