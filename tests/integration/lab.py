"""A cluster of separate machines, made with `muster init`, `invite` and `join`."""

import ctypes
import json
import os
import pwd
import signal
from contextlib import contextmanager
from dataclasses import dataclass

from harness import Shell, alive, new_folder, until, until_equal
from machines import Machine, Network


@dataclass(frozen=True)
class Host(Shell):
    machine: Machine = None

    def start(self, *command, env=None, **options):
        own = {"HOME": pwd.getpwnam(self.user or "root").pw_dir}
        return Shell(self.home, self.folder).start(
            *self.machine.inside.enter(self.folder, self.user), *command, env=own | (env or {}), **options
        )

    @contextmanager
    def on_its_network(self):
        """This thread's new sockets are that machine's."""
        setns = ctypes.CDLL(None).setns
        with open("/proc/thread-self/ns/net") as own, open(f"/proc/{self.machine.inside.pid}/ns/net") as other:
            assert setns(other.fileno(), 0) == 0
            try:
                yield
            finally:
                assert setns(own.fileno(), 0) == 0

    def kill_daemon(self, number=signal.SIGKILL):
        pid = self.machine.daemon()
        os.kill(pid, number)
        until(lambda: not alive(pid), "the daemon to end")

    def restart_daemon(self, number=signal.SIGKILL):
        self.kill_daemon(number)
        self.run("muster", "up")

    def log(self):
        return (self.machine.disk / "musterd.log").read_text()

    def await_log(self, text):
        until(lambda: text in self.log(), f"the log to say {text!r}")

    def hosts(self):
        return {host["name"]: host for host in json.loads(self.run("muster", "hosts", "--json"))["hosts"]}

    def await_host(self, name, state):
        until_equal(lambda: self.hosts()[name]["state"], state)

    def invite(self, *flags):
        return json.loads(self.run("muster", "invite", "--json", *flags))["token"]

    def configure(self, old, new):
        path = self.machine.disk / "muster.toml"
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))


class Lab:
    def __init__(self):
        self.folder = new_folder()
        self.network = Network(self.folder)

    def machine(self, name):
        return Host(self.network.home, self.folder, machine=self.network.add(name))

    def init(self, settings="", *flags):
        self.head = self.machine("head")
        text = f'[cluster]\nadmins = ["carol"]\ndefault_memory_per_cpu = "100M"\n{settings}\n'
        (self.head.machine.disk / "muster.toml").write_text(text)
        self.head.run("muster", "init", *(flags or ["--no-jobs"]))
        return self.head

    def join(self, name, *flags):
        host = self.machine(name)
        host.run("bash", "-c", self.head.run("muster", "invite", *flags))
        return host

    def end(self):
        self.network.end()
        for log in self.folder.glob("*.disk/musterd.log"):  # pytest shows these if the test failed.
            print(f"--- {log.parent.stem}", *log.read_text(errors="replace").splitlines()[-20:], sep="\n")
