"""`muster import`, as an admin would use it."""

import json
import shutil
import socket
import tomllib
from pathlib import Path

import pytest

SITE = Path(__file__).parent / "slurm_site"
VARIABLES = {
    "CLUSTERADMIN": "egoadmin",
    "DLI_SHARED_FS": "/dli/shared",
    "DLI_DATA_FS": "/dli/data",
    "DLI_RESULT_FS": "/dli/results",
    "DLI_CONDA_HOME": "/opt/anaconda3",
    "EGOCOMPUTEHOST": "Y",
    "DLI_RDMA_ENABLE": "Y",
    "DLI_RDMA_DEVICE_NAME": "mlx5_0",
    "DLI_RDMA_DEVICE_PORT": "2",
    "DLI_RDMA_BUFFER_SIZE": "2147483648",
}


@pytest.fixture
def site(shell):
    shutil.copytree(SITE, shell.folder, dirs_exist_ok=True)
    return shell


def checked(shell, text):
    (shell.folder / "imported.toml").write_text(text)
    assert "is valid" in shell.run("muster", "config", "check", "imported.toml")
    return tomllib.loads(text)


def test_a_site_becomes_a_valid_configuration(site):
    assert checked(site, site.run("muster", "import", "slurm.conf")) == {
        "cluster": {"name": "orchard", "default_memory_per_cpu": "2G", "kill_wait": "45s", "host_lost_wait": "10m"},
        "network": {"address": ["192.0.2.10", "head"]},
        "jobs": {"prolog": "/etc/slurm/prolog.sh", "prolog_time_limit": "2m"},
        "checks": {"health": "/usr/sbin/nhc", "interval": "5m"},
        "hosts": [
            {"names": "cpu[01-03]", "cpus": 64, "memory": "256G"},
            {
                "names": "gpu[1-2]",
                "cpus": 64,
                "memory": "250G",
                "features": ["nvlink", "ib"],
                "gpus": [{"type": "a100", "count": 2}, {"type": "t4", "count": 1}],
            },
        ],
        "partitions": [
            {"name": "batch", "default": True, "max_time": "2d", "default_time": "4h"},
            {"name": "gpu", "hosts": "gpu[1-2]", "max_time": "2d", "groups": ["vision"]},
        ],
    }


def test_what_did_not_carry_over_is_listed_by_file_and_line(site):
    result = site.attempt("muster", "import", "slurm.conf")
    not_needed, rest = result.stderr.split("No equivalent:")
    no_equivalent, changed = rest.split("Changed in meaning:")
    assert "slurm.conf:5: AuthType=auth/munge" in not_needed
    assert "nodes.conf:3: Gres=" in no_equivalent and "gres.conf:2: Cores=0-15" in no_equivalent
    assert "slurm.conf:13: HealthCheckProgram=/usr/sbin/nhc" in changed
    assert "warning: slurm.conf:22: DenyAccounts=guests: this keeps nobody out" in changed
    assert "# WARNING: Muster does not enforce DenyAccounts=guests" in result.stdout
    assert "hunter2" not in result.stdout + result.stderr


def test_json_holds_both_the_configuration_and_the_list(site):
    result = site.attempt("muster", "import", "--json", "slurm.conf")
    answer = json.loads(result.stdout)
    assert answer["configuration"].strip() == site.run("muster", "import", "slurm.conf")
    (warning,) = (entry for entry in answer["not_carried_over"] if entry["warning"])
    assert (warning["file"], warning["line"], warning["kind"]) == ("slurm.conf", 22, "no_equivalent")
    assert warning["setting"] == "DenyAccounts=guests" and "PartitionName=gpu" in warning["why"]
    assert result.stderr == ""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_saved_on_windows_give_the_same_result(site, encoding):
    clean = site.run("muster", "import", "--json", "slurm.conf")
    for file in site.folder.glob("*.conf"):
        file.write_text(file.read_text(), encoding=encoding, newline="\r\n")
    assert site.run("muster", "import", "--json", "slurm.conf") == clean


def test_gres_names_another_file(site):
    (site.folder / "other").write_text("Name=gpu Type=t4 File=/dev/nvidia0\nName=gpu Type=a100 File=/dev/nvidia[1-2]\n")
    hosts = tomllib.loads(site.run("muster", "import", "slurm.conf", "--gres", "other"))["hosts"]
    assert [gpus["type"] for gpus in hosts[1]["gpus"]] == ["t4", "a100"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_slurms_own_accounting_files_become_a_policy(site, encoding):
    for name in ("accounts.cfg", "qos.txt"):
        (site.folder / name).write_text((SITE / name).read_text(), encoding=encoding, newline="\r\n")
    text = site.run("muster", "import", "--accounting=accounts.cfg", "--accounting=qos.txt", "slurm.conf")
    policy = checked(site, text)
    science, speech = policy["accounts"]
    limits = {"gpus": 6, "gpu_types": {"a100": 2}, "memory": "20G", "jobs": 20, "submitted_jobs": 100}
    assert (science["shares"], science["qos"], science["limits"]) == (10, ["normal"], {"total": limits})
    assert speech == {"name": "speech", "parent": "science", "members": ["nobody"], "qos": ["low", "normal"]}
    assert [(qos["name"], qos.get("max_time")) for qos in policy["qos"]] == [
        ("normal", None),
        ("high", "1d"),
        ("low", None),
    ]
    assert policy["qos"][1]["limits"]["user"] == {"cpus": 64, "gpus": 8, "memory": "100G", "jobs": 4}


def test_an_imported_workstation_runs_a_job(new_cluster):
    cluster = new_cluster()
    (cluster.folder / "slurm.conf").write_text(
        "SlurmctldHost=localhost\nNodeName=desk CPUs=2 RealMemory=1000 Gres=gpu:t4:1\n"
        "PartitionName=work Nodes=desk Default=YES MaxTime=30\n"
    )
    cluster.home.mkdir(exist_ok=True)
    (cluster.home / "muster.toml").write_text(cluster.run("muster", "import", "slurm.conf"))
    cluster.run("muster", "up")
    try:
        names = ["SLURMD_NODENAME", "SLURM_JOB_PARTITION", "CUDA_VISIBLE_DEVICES"]
        assert cluster.run("srun", "--gres=gpu:t4:1", "printenv", *names).split() == ["desk", "work", "0"]
    finally:
        cluster.run("muster", "down")


def test_the_ten_variables_become_requirements(shell):
    assert checked(shell, shell.run("muster", "import", "--from-env", env=VARIABLES)) == {
        "requirements": [
            {"admin": "egoadmin"},
            {
                "role": "compute",
                "conda_home": "/opt/anaconda3",
                "folders": [
                    {"path": "/dli/shared", "access": "rwx"},
                    {"path": "/dli/data", "type": "nfs4"},
                    {"path": "/dli/results", "apart_from": ["/dli/shared"]},
                ],
            },
            {"hosts": socket.gethostname().split(".")[0], "rdma": {"device": "mlx5_0", "port": 2, "buffer": "2G"}},
        ]
    }


def test_both_sources_make_one_file(site):
    text = site.run("muster", "import", "slurm.conf", "--from-env", "--hosts", "gpu2,gpu1", env=VARIABLES)
    both = checked(site, text)
    assert both["cluster"]["name"] == "orchard" and both["requirements"][-1]["hosts"] == "gpu[1-2]"


def test_a_value_stays_inside_its_string(shell):
    path = '/a", type = "x" }] # \\ é\\'
    text = shell.run("muster", "import", "--from-env", env={"DLI_SHARED_FS": path})
    assert checked(shell, text) == {"requirements": [{"folders": [{"path": path, "access": "rwx"}]}]}


def test_a_files_name_stays_inside_its_comment(site):
    name = 'x\n[[requirements]]\nadmin = "eve"\n#'
    shutil.copy(site.folder / "slurm.conf", site.folder / name)
    assert "requirements" not in checked(site, site.run("muster", "import", name))


@pytest.mark.parametrize(
    "arguments, status, words",
    [
        ([], 2, "nothing to import"),
        (["slurm.conf", "gres.conf"], 2, "--gres"),
        (["--from-env", "--gres", "gres.conf"], 2, "needs a slurm.conf"),
        (["slurm.conf", "--hosts", "n1"], 2, "only for --from-env"),
        (["--from-env", "--accounting", "qos.txt"], 2, "needs a slurm.conf"),
        (["slurm.conf", "--accounting", "nodes.conf"], 1, "is not a line of a dump"),
        (["missing.conf"], 1, "missing.conf"),
        (["slurm.conf", "--gres", "missing.conf"], 1, "missing.conf"),
        (["gres.conf"], 1, "name slurm.conf itself"),
        (["--from-env"], 1, "none of Deep Learning Impact's variables"),
    ],
)
def test_a_failure_prints_no_configuration(site, arguments, status, words):
    result = site.attempt("muster", "import", *arguments)
    assert (result.returncode, result.stdout) == (status, "")
    assert words in result.stderr
