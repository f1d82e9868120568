"""Real OpenSSH from a laptop, through a login host, to two compute hosts. The tests share one site."""

import json
import os
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from hardware import Sysroot
from harness import alive, until, until_equal
from lab import Host, Lab
from openssh import PROGRAMS, give_laptop_home, start_sshd
from terminal import Terminal

pytestmark = pytest.mark.root

MUSTER = f"{PROGRAMS}/muster"
SSH = ["ssh", "-o", "BatchMode=yes"]
# With no driver behind it, a node that may be opened gives ENXIO, and one that may not gives EPERM.
REACH = 'for n in {dev}/nvidia[0-9]; do (: <"$n") 2>&1 | grep -q "No such device" && basename "$n"; done; true'
SERVER = "python3 -u -m http.server --bind 127.0.0.1 --directory {folder} {port}"
FETCH = "import sys, urllib.request as web; print(web.urlopen(sys.argv[1]).read().decode())"


@dataclass
class Site:
    head: Host
    login: Host
    n1: Host
    n2: Host
    laptop: Host
    reach: str

    def on_laptop(self, user="alice"):
        return self.laptop.as_user(user)

    def job(self, *flags, user="alice"):
        """One that has started, and stays."""
        shell = self.login.as_user(user)
        job = shell.submit("exec sleep 1000", *flags)
        shell.run("muster", "wait", "--until=started", job)
        return job

    def ssh(self, where, command, user="alice"):
        return self.on_laptop(user).run(*SSH, address_of(where), command)

    def refusal(self, where, user="alice"):
        result = self.on_laptop(user).attempt(*SSH, address_of(where), "echo in")
        assert result.returncode != 0 and "in" not in result.stdout.split(), result
        return result.stdout + result.stderr

    def conversation(self, where):
        """A connection that has been shown to work."""
        process = self.on_laptop().start(*SSH, address_of(where), "cat", stdin=subprocess.PIPE)
        assert echoes(process, "first")
        return process


def address_of(where):
    return where if isinstance(where, str) else where.machine.address


def echoes(process, line):
    print(line, file=process.stdin, flush=True)
    return process.stdout.readline() == line + "\n"


def join(lab, name, *flags, env=None):
    host = lab.machine(name)
    start_sshd(host.machine)
    host.run(MUSTER, "join", lab.head.invite(*flags), env=env)
    host.run(MUSTER, "sshd", "enable")
    return host


def equip_laptop(site, user):
    """What a user does once."""
    folder = give_laptop_home(site.laptop.machine, user)
    registrar = site.head if user == "carol" else site.login
    registrar.as_user(user).run("muster", "keys", "add", (folder / "id_ed25519.pub").read_text())
    hosts = [site.login, site.n1, site.n2]
    keys = [f"{address_of(host)} {host.run('cat', '/etc/ssh/ssh_host_ed25519_key.pub')}\n" for host in hosts]
    (folder / "known_hosts").write_text("".join(keys))
    (folder / "config").write_text(site.login.as_user(user).run(MUSTER, "ssh-config") + "\n")
    subprocess.run(["chown", "-R", user, folder], check=True)


@pytest.fixture(scope="module")
def shared_site():
    if os.geteuid() != 0 or os.environ["PRIVATE_MOUNTS"] != "1":
        pytest.skip("test users and machines need root, and the right to make a mount namespace")
    lab = Lab()
    try:
        head = lab.init('name = "Lab"\nssh_address = "192.0.2.2"\nconfine = true')
        login = join(lab, "login", "--role=login")
        devices = Sysroot(lab.folder / "n1")
        devices.add_nvidia(2)
        n1, n2 = join(lab, "n1", env=devices.env), join(lab, "n2")
        site = Site(head, login, n1, n2, lab.machine("laptop"), REACH.format(dev=devices.folder / "dev"))
        for user in "alice", "bob", "carol":
            equip_laptop(site, user)
        site.devices = devices
        yield site
    finally:
        lab.end()


@pytest.fixture
def site(shared_site):
    for name in "n1", "n2":
        shared_site.head.await_host(name, "up")
    yield shared_site
    for name in "n1", "n2":
        if not getattr(shared_site, name).machine.processes("musterd", "muster-agent"):
            bring_up(shared_site, getattr(shared_site, name))
    shared_site.head.run("scancel", "--user=alice,bob,carol")
    until_equal(shared_site.head.queue, [])


def bring_up(site, host):
    host.run("muster" if host is site.head else MUSTER, "up", env=site.devices.env if host is site.n1 else None)


def test_a_key_that_is_registered_once_opens_the_login_host_until_it_is_removed(site):
    assert site.ssh("lab", "hostname", user="bob") == "login"
    bob = site.login.as_user("bob")
    (key,) = json.loads(bob.run("muster", "keys", "list", "--json"))["keys"]
    bob.run("muster", "keys", "remove", "bob@laptop")
    until(lambda: "Permission denied" in site.on_laptop("bob").attempt(*SSH, "lab", "true").stderr, "the refusal")
    bob.run("muster", "keys", "add", key["key"], "--label=bob@laptop")
    until(lambda: site.on_laptop("bob").attempt(*SSH, "lab", "true").returncode == 0, "the key to work again")


def test_a_host_that_was_away_learns_of_keys_when_it_returns(site):
    def keys_on_n2():
        return site.n2.run(f"{PROGRAMS}/muster-ssh", "keys", site.n2.home, "bob")

    site.n2.kill_daemon()
    site.login.run("ssh-keygen", "-q", "-t", "ecdsa", "-N", "", "-C", "second", "-f", "second")
    site.login.as_user("bob").run("muster", "keys", "add", "second.pub")
    assert "ecdsa" not in keys_on_n2()
    bring_up(site, site.n2)
    until(lambda: "ecdsa" in keys_on_n2(), "the key to arrive")
    site.login.as_user("bob").run("muster", "keys", "remove", "second")


def test_keys_cannot_be_planted_from_a_compute_host_or_for_an_admin_from_a_plain_login_host(site):
    key = (site.laptop.machine.disk / "bob/.ssh/id_ed25519.pub").read_text()
    site.job("--nodelist=n1")
    assert "login host" in site.n1.as_user("alice").refused("muster", "keys", "add", key)
    assert "controller's host" in site.login.as_user("carol").refused("muster", "keys", "add", key)


def test_a_user_with_no_job_on_the_host_is_told_how_to_get_one(site):
    site.job("--nodelist=n2")
    site.job("--nodelist=n1", user="bob")
    refusal = site.refusal(site.n1)
    assert "alice has no job on n1" in refusal and "muster dev --nodelist=n1" in refusal


def test_a_login_has_its_jobs_cgroups_devices_and_variables(site):
    site.job("--gres=gpu:1", user="bob")
    job = site.job("--gres=gpu:1", "--mem=64M", "--job-name=train")
    assert site.ssh(site.n1, "echo $SLURM_JOB_ID $SLURM_JOB_NAME $CUDA_VISIBLE_DEVICES") == f"{job} train 0"
    assert site.ssh(site.n1, site.reach) == "nvidia1"
    assert site.ssh(site.n1, "nproc") == "1"
    assert site.ssh(site.n1, "dd if=/dev/zero of=/dev/null bs=200M count=1; echo $?").split()[-1] == "137"
    assert site.head.queue("--user=alice", fields="%T") == ["RUNNING"]


def test_a_login_and_what_it_left_running_end_with_the_job(site):
    job = site.job("--nodelist=n1")
    site.ssh(site.n1, "setsid nohup tail -f /dev/null >/dev/null 2>&1 &")
    (left,) = until(lambda: site.n1.machine.processes("tail"), "the background process")
    with site.conversation(site.n1) as login:
        site.head.run("scancel", job)
        assert login.wait(30) == 255
    until(lambda: not alive(left), "the background process to end")
    until_equal(site.head.queue, [])
    assert "has no job" in site.refusal(site.n1)


def test_a_login_enters_the_newest_job_unless_another_is_chosen(site):
    older, newer = site.job("--nodelist=n1", "--job-name=older"), site.job("--nodelist=n1")
    terminal = Terminal(site.on_laptop(), *SSH, address_of(site.n1))
    terminal.expect(f"You are in job {newer} (wrap), and this login ends with it. You also have {older} (older) here")
    terminal.type("exit 7\n")
    assert terminal.status() == 7

    assert site.login.as_user("alice").run("muster", "ssh", "--choose", "older").startswith("ssh to n1 now enters")
    until_equal(lambda: site.ssh(site.n1, "echo $SLURM_JOB_ID"), older)
    site.n1.kill_daemon()
    bring_up(site, site.n1)
    assert site.ssh(site.n1, "echo $SLURM_JOB_ID") == older
    site.head.run("scancel", older)
    until_equal(site.head.queue, [newer])
    assert site.ssh(site.n1, "echo $SLURM_JOB_ID") == newer


def test_with_the_agent_down_a_user_is_refused_and_an_admin_gets_in(site):
    site.job("--nodelist=n2")
    site.n2.kill_daemon()
    assert "agent on n2 does not answer" in site.refusal(site.n2)
    assert site.ssh(site.n2, "echo in ${SLURM_JOB_ID:-no job}", user="carol") == "in no job"


def test_a_login_that_cannot_be_adopted_is_refused(site):
    job = site.job("--nodelist=n2")
    cgroup = site.login.as_user("alice").run("muster", "ssh", job, "grep ^0:: /proc/self/cgroup").removeprefix("0::")
    tree = next(path for path in (Path("/sys/fs/cgroup/unified"), Path("/sys/fs/cgroup")) if path.is_dir())
    procs = f"{tree}{cgroup}/cgroup.procs"
    site.n2.run("mount", "--bind", "/dev/full", procs)
    try:
        assert f"cannot enter job {job}" in site.refusal(site.n2)
        assert "SSH-" not in site.on_laptop().attempt(*SSH, "-W", "localhost:22", address_of(site.n2)).stdout
    finally:
        site.n2.run("umount", "--lazy", procs)


def test_a_login_to_a_suspended_job_is_refused(site):
    job = site.job("--nodelist=n2")
    site.head.run("scontrol", "suspend", job)
    until(lambda: "suspended" in site.on_laptop().attempt(*SSH, address_of(site.n2), "true").stderr, "the refusal")


def test_a_job_is_reached_by_its_name_wherever_it_runs_with_no_word_of_host_keys(site):
    alice = site.login.as_user("alice")
    assert "ssh dev.lab" in alice.run("muster", "dev", "--nodelist=n1", "--gpus=1")
    assert site.ssh("dev.lab", f"hostname; echo $SLURM_JOB_NAME; {site.reach}").split() == ["n1", "dev", "nvidia0"]
    alice.run("muster", "dev", "--stop")
    job = json.loads(alice.run("muster", "dev", "--nodelist=n2", "--json"))["job"]
    for name in "dev.lab", f"{job}.lab":
        moved = site.on_laptop().attempt(*SSH, "-o", "StrictHostKeyChecking=yes", name, "hostname")
        assert (moved.stdout, moved.stderr) == ("n2\n", "")


def test_a_jobs_odd_name_arrives_as_it_is(site):
    name = 'a "b" \\c #d $(e) %h'
    job = site.job(f"--job-name={name}")
    assert site.ssh(f"{job}.lab", "printenv SLURM_JOB_NAME") == name


def test_a_session_by_name_has_the_sites_variables_and_musters_commands(site):
    job = site.job("--nodelist=n2")
    (site.n2.folder / "environment").write_text('# Of the site\nhttps_proxy="http://proxy.example:3128"\n')
    site.n2.run("mount", "--bind", "environment", "/etc/environment")
    assert site.ssh(f"{job}.lab", "echo $https_proxy; command -v srun") == f"http://proxy.example:3128\n{PROGRAMS}/srun"


def test_a_terminal_works_through_the_jobs_name(site):
    site.job("--job-name=Notes")
    terminal = Terminal(site.on_laptop(), *SSH, "Notes.lab")
    terminal.type("echo $(tty | cut -c1-8) $SLURM_JOB_NAME; exit 3\n")
    terminal.expect("/dev/pts Notes")
    assert terminal.status() == 3


def test_scp_sftp_and_rsync_carry_files_both_ways(site):
    site.job("--job-name=dev")
    laptop, content = site.on_laptop(), os.urandom(9_000_000)
    (site.laptop.folder / "data").write_bytes(content)
    (site.laptop.folder / "batch").write_text(f"get by-scp {site.laptop.folder}/by-sftp\n")
    laptop.run("scp", "-B", "data", "dev.lab:by-scp")
    laptop.run("sftp", "-b", "batch", "dev.lab")
    laptop.run("rsync", "data", "dev.lab:by-rsync")
    laptop.run("rsync", "dev.lab:by-rsync", "back")
    assert [(site.laptop.folder / name).read_bytes() == content for name in ("by-sftp", "back")] == [True, True]


@pytest.mark.parametrize("where, port", [("dev.lab", 8301), ("192.0.2.3", 8302)], ids=["by name", "by host"])
def test_an_editors_server_outlives_its_login_and_is_reached_by_a_forwarded_port(site, where, port):
    job = site.job("--job-name=dev", "--nodelist=n1")
    laptop, folder = site.on_laptop(), site.laptop.folder / f"served-{port}"
    # An editor feeds a script to a shell that has no terminal.
    script = f"mkdir {folder}; echo $SLURM_JOB_ID >{folder}/job; nohup {SERVER} >{folder}/log 2>&1 </dev/null &"
    with laptop.start(*SSH, "-T", where, "bash", stdin=subprocess.PIPE) as login:
        login.communicate(script.format(folder=folder, port=port), timeout=30)
    assert login.returncode == 0
    until(lambda: "Serving" in (folder / "log").read_text(), "the server")
    (server,) = site.n1.machine.processes("python3")
    assert f"-{job}.0/ssh" in Path(f"/proc/{server}/cgroup").read_text()

    with laptop.start(*SSH, "-L", f"{port}:localhost:{port}", where, "cat", stdin=subprocess.PIPE) as tunnel:
        assert echoes(tunnel, "open")
        assert laptop.run("python3", "-c", FETCH, f"http://localhost:{port}/job") == job
    site.head.run("scancel", job)
    until(lambda: not alive(server), "the server to end with the job")


def test_nobody_reaches_anothers_job_from_a_laptop(site):
    job = site.job("--job-name=dev", "--nodelist=n1")
    assert "you have no job named 'dev'" in site.refusal("dev.lab", user="bob")
    assert f"job {job} is another user's" in site.refusal(f"{job}.lab", user="bob")
    assert f"job {job} is another user's" in site.refusal(f"{job}.lab", user="carol")
    tunnel = site.on_laptop("bob").attempt(*SSH, "-W", "localhost:22", address_of(site.n1))
    assert tunnel.returncode == 255 and "SSH-" not in tunnel.stdout


@pytest.mark.parametrize(
    "bound, target",
    [("127.0.0.1", "localhost"), ("127.0.0.1", "0.0.0.0"), ("192.0.2.3", "192.0.2.3"), ("::", "127.0.0.2")],
)
def test_a_forward_through_ones_own_job_does_not_lead_into_anothers(site, bound, target):
    def forward(user, address):
        with site.on_laptop(user).start(*SSH, "-W", address, "dev.lab", stdin=subprocess.PIPE) as tunnel:
            return "".join(tunnel.communicate("GET / HTTP/1.0\r\n\r\n", timeout=30))

    alice = site.login.as_user("alice")
    job = alice.submit(f"exec python3 -u -m http.server --bind {bound} 8303", "--job-name=dev", "--nodelist=n1")
    site.job("--job-name=dev", "--nodelist=n1", user="bob")
    alice.await_file(f"{job}.out")
    until(lambda: "Serving" in alice.output(job), "the server")

    assert "200 OK" in forward("alice", f"{target}:8303")
    refusal = forward("bob", f"{target}:8303")
    assert "port 8303 on n1 is another user's" in refusal and "200 OK" not in refusal
    assert "Connection refused" in forward("bob", "192.0.2.4:8303"), "the same port of another host is tried"
    assert ("Connection refused" in forward("bob", "127.0.0.3:8303")) == (bound != "::"), "and of another address"
    assert "SSH-2.0" in forward("bob", f"{target}:22"), "the host's own services stay open"


@pytest.mark.parametrize("where", ["dev.lab", "192.0.2.3"], ids=["by name", "by host"])
def test_a_connection_outlives_restarts_of_every_daemon(site, where):
    site.job("--job-name=dev", "--nodelist=n1")
    with site.conversation(where) as login:
        for host in site.n1, site.login, site.head:
            host.kill_daemon()
            print("meanwhile", file=login.stdin, flush=True)
            bring_up(site, host)
            assert login.stdout.readline() == "meanwhile\n"
        login.stdin.close()
        assert login.wait(30) == 0


@pytest.mark.parametrize("where", ["dev.lab", "192.0.2.3"], ids=["by name", "by host"])
def test_a_dropped_connection_leaves_the_job_running_and_nothing_of_itself(site, where):
    job = site.job("--job-name=dev", "--nodelist=n1")
    with site.conversation(where):
        for pid in site.laptop.machine.processes("ssh"):
            os.kill(pid, signal.SIGKILL)
    until_equal(lambda: site.n1.machine.processes("cat", "muster-ssh"), [])
    assert site.ssh(where, "echo $SLURM_JOB_ID") == job


def test_muster_ssh_and_forward_reach_another_machine(site):
    alice = site.login.as_user("alice")
    job = site.job("--nodes=2")
    assert [alice.run("muster", "ssh", job, *flags, "hostname") for flags in ([], ["--host=n2"])] == ["n1", "n2"]
    (alice.folder / "page").write_text("from the job")
    alice.run("muster", "ssh", job, f"nohup {SERVER.format(folder=alice.folder, port=6006)} >6006.log 2>&1 &")
    until(lambda: "Serving" in alice.read("6006.log"), "the server")
    with alice.start("muster", "forward", job, "6006") as forward:
        assert forward.stdout.readline().startswith("http://localhost:6006 leads to 6006")
        assert alice.run("python3", "-c", FETCH, "http://localhost:6006/page") == "from the job"
        site.head.run("scancel", job)
        assert forward.wait(30) == 0


def sshd_checks(host):
    checks = json.loads(host.attempt(MUSTER, "doctor", "--json").stdout)["checks"]
    return {check["name"]: check["result"] for check in checks if check["name"].startswith("sshd")}


def test_doctor_checks_the_pieces_and_disabling_puts_everything_back(site):
    assert sshd_checks(site.login) == {"sshd keys": "pass"}
    assert sshd_checks(site.n2) == {"sshd keys": "pass", "sshd gate": "pass"}
    site.n2.run("sh", "-c", "echo 'UsePAM no' >/etc/ssh/sshd_config.d/other.conf")
    assert sshd_checks(site.n2)["sshd gate"] == "warn"

    site.n2.run(MUSTER, "sshd", "disable")
    assert site.n2.run("cat", "/etc/pam.d/sshd") == Path("/etc/pam.d/sshd").read_text().strip()
    assert sshd_checks(site.n2) == {}
    assert "nothing was changed: sshd does not use PAM" in site.n2.refused(MUSTER, "sshd", "enable")
    site.n2.run("sh", "-c", "echo 'AuthorizedKeysCommand /bin/true\nAuthorizedKeysCommandUser nobody' >$0",
                "/etc/ssh/sshd_config.d/other.conf")
    assert "--no-keys" in site.n2.refused(MUSTER, "sshd", "enable")
    assert site.n2.run("ls", "/etc/ssh/sshd_config.d") == "other.conf"

    site.n2.run("rm", "/etc/ssh/sshd_config.d/other.conf")
    sudo = {user: {"SUDO_UID": site.n2.run("id", "-u", user)} for user in ("bob", "carol")}
    assert "bob is not one of the cluster's admins" in site.n2.refused(MUSTER, "sshd", "enable", env=sudo["bob"])
    for _ in range(2):
        site.n2.run(MUSTER, "sshd", "enable", env=sudo["carol"])
    assert site.n2.run("grep", "-c", "muster-pam.so", "/etc/pam.d/sshd") == "3"
    until(lambda: "has no job" in site.refusal(site.n2), "sshd to have reloaded")


def test_sshd_is_not_given_programs_that_a_user_could_replace(site):
    site.n2.run("sh", "-c", f"mkdir open; cp {PROGRAMS}/muster {PROGRAMS}/muster-[aps]* open")
    assert "others than root can change" in site.n2.refused("open/muster", "sshd", "enable")
    assert "only root" in site.n2.as_user("alice").refused(MUSTER, "sshd", "disable")
