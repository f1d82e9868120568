"""Each vendor's code, against stand-in trees and a stand-in NVML."""

import json
import os
import shlex
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from hardware import Sysroot
from harness import until

ROOT = Path(__file__).resolve().parents[2]
READINGS = ["load_percent", "memory_used_mib", "celsius", "milliwatts", "corrected_errors", "uncorrected_errors"]


@pytest.fixture
def machine(shell):
    return Sysroot(shell.folder / "machine")


@pytest.fixture
def survey(shell, machine):
    return lambda: json.loads(shell.run("muster", "devices", "--json", env=machine.env))


@pytest.fixture
def column(survey):
    return lambda key: [device[key] for device in survey()["devices"]]


@pytest.fixture
def problems(survey):
    return lambda: [f"{problem['vendor']}: {problem['cause']}" for problem in survey()["problems"]]


class Watcher:
    """One process that goes on asking, as a host's monitor does."""

    def __init__(self, process):
        self.process = process

    def ask(self, request):
        print(request, file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline().rstrip("\n")
        assert answer, "the watcher died"
        return answer

    def faults(self):
        return dict(each.split("=", 1) for each in self.ask("find").split("\t")[1:])

    def is_steady(self):
        return all(self.ask("read") == "quiet" for _ in range(12)) and self.ask("find").startswith("same")

    def news(self):
        until(lambda: self.ask("read") == "look again", "a reading to call for another look")
        return self.faults()


@pytest.fixture(scope="module")
def watcher_program():
    subprocess.run(["ninja", "-C", ROOT / "build", "device-watcher"], check=True, stdout=subprocess.DEVNULL)
    return ROOT / "build/tests/device-watcher"


@pytest.fixture
def watcher(shell, machine, watcher_program):
    with shell.start(watcher_program, env=machine.env, stdin=subprocess.PIPE) as process:
        yield Watcher(process)
        process.kill()


def add_one_of_each(machine):
    return machine.add_nvidia(1) + machine.add_amd(1) + machine.add_ipus(1) + machine.add_rdma()


def test_a_host_with_nothing_says_so(shell, machine, survey):
    machine.add_pci(0x10DE, 0x1AEF, 0x040300, None)  # A card's audio.
    machine.add_pci(0x10DE, 0x20B2, 0x030200, "vfio-pci")
    assert survey() == {"devices": [], "problems": []}
    assert shell.run("muster", "devices", env=machine.env) == "no accelerators or RDMA ports found"


@pytest.mark.parametrize("driver", ["good", "old"])
def test_an_nvidia_gpu_is_described_and_read(machine, survey, driver):
    gpu = machine.add_nvidia(2, minors=[1, 0])[0]
    machine.nvidia_driver(driver)
    gpu.set(load=87, memory_mib=2048, celsius=61, watts=250.5, corrected=3, processes={7: 2000, 8: None})
    gpu.set(graphics="7:2000 9:30")
    assert survey()["devices"][0] == {
        "index": 0,
        "id": gpu.id,
        "kind": "gpu",
        "vendor": "nvidia",
        "type": "a100",
        "model": "NVIDIA A100-SXM4-80GB",
        "serial": "1324021000001",
        "compute_capability": "8.0",
        "pci_address": gpu.pci_address,
        "driver": "nvidia 550.54.15",
        "memory_mib": 81920,
        "numa_node": 0,
        "cpus": "0-3",
        "selector": "0",
        "parent": None,
        "nodes": [f"{machine.folder}/dev/nvidia1"],
        "shared_nodes": gpu.shared_nodes,
        "environment": [],
        "distances": ["linked", "switch"],
        "health": "ok",
        "fault": None,
        "load_percent": 87,
        "memory_used_mib": 2048,
        "celsius": 61,
        "milliwatts": 250500,
        "corrected_errors": 3,
        "uncorrected_errors": 0,
        "link": "PCIe 4 x16",
        "processes": [{"pid": 7, "memory_mib": 2000}, {"pid": 8, "memory_mib": None}, {"pid": 9, "memory_mib": 30}],
    }


def test_a_crowded_gpu_lists_every_process(machine, column):
    machine.add_nvidia(1)[0].set(processes=range(1, 101))
    assert len(column("processes")[0]) == 100


def test_the_table_has_every_vendor_and_never_a_zero_for_a_missing_reading(shell, machine, survey):
    for device in add_one_of_each(machine):
        device.set(load=None, memory_mib=None, celsius=None, watts=None, corrected=None, uncorrected=None)
    assert {device[key] for device in survey()["devices"] for key in READINGS} == {None}
    rows = [line.split() for line in shell.run("muster", "devices", env=machine.env).splitlines()[1:]]
    assert [" ".join(row[1:3]) for row in rows] == ["gpu a100", "gpu mi210", "ipu c600", "rdma infiniband"]
    assert [row[10] for row in rows] == [device.id for device in machine.devices]
    assert rows[1][5:10] == ["n/a", "n/a/64.0G", "n/a", "n/a", "ok"]


def test_distances_come_from_nvlink_and_the_bus(shell, machine, column):
    gpus = machine.add_nvidia(6, nvlink=[(0, 2), (2, 3)])
    machine.add_rdma(near=gpus[4])
    assert column("distances")[0] == ["linked", "switch", "linked", "numa", "far", "far", "far"]
    table = shell.run("muster", "devices", "--topology", env=machine.env)
    assert table.splitlines()[-1].split() == "6 infiniband far far far far switch switch - 4-7".split()


def test_nvswitches_link_every_gpu(machine, column):
    machine.add_nvidia(8, nvlink="switch")
    assert column("distances") == [["linked"] * 8] * 8


def test_mig_slices_replace_their_gpu(machine, column):
    whole, sliced, empty = machine.add_nvidia(3)
    slices = sliced.slice("3g.40gb", "1g.10gb+me")
    empty.slice()
    slices[1].set(memory_mib=300, processes={7: 290})
    assert column("id") == column("selector") == [whole.id, slices[0].id, slices[1].id, empty.id]
    assert column("type") == ["a100", "a100_3g.40gb", "a100_1g.10gb_me", "a100"]
    assert column("parent") == [None, sliced.id, sliced.id, None]
    assert column("nodes")[1:3] == [each.nodes for each in slices]
    assert column("memory_mib")[1:3] == [40960, 10240]
    assert column("memory_used_mib")[1:3] == [0, 300]
    assert column("load_percent")[1:3] == [None, None]
    assert column("fault") == [None, None, None, "MIG is on, but the GPU has no slices"]


@pytest.mark.parametrize(
    "driver, cause, health",
    [
        ("missing", "no readings", "ok"),
        ("mismatched", "different versions", "unknown"),
        ("unloaded", "not loaded", "unknown"),
    ],
)
def test_without_nvml_gpus_come_from_proc(machine, survey, problems, driver, cause, health):
    gpus = machine.add_nvidia(2)
    machine.nvidia_driver(driver)
    found = [(each["id"], each["type"], each["nodes"], each["health"], each["celsius"]) for each in survey()["devices"]]
    assert found == [(gpu.id, "a100", gpu.nodes, health, None) for gpu in gpus]
    (problem,) = problems()
    assert problem.startswith("nvidia: ") and cause in problem


def test_cards_with_no_driver_are_named(shell, machine, column, problems):
    nvidia = machine.add_pci(0x10DE, 0x20B2, 0x030200, "nouveau")
    amd = machine.add_pci(0x1002, 0x74A1, 0x120000, None)
    ipu = machine.add_pci(0x1D95, 0x0600, 0x120000, None)
    assert column("id") == []
    assert problems() == [
        f"nvidia: no NVIDIA driver for the card at {nvidia}, but nouveau",
        f"amd: no AMD driver for the card at {amd}",
        f"graphcore: no IPU driver, or no /dev/ipuN, for the card at {ipu}",
    ]
    assert "modprobe amdgpu" in shell.attempt("muster", "devices", env=machine.env).stderr


def test_the_unified_memory_node_is_made_or_noticed_later(machine, column, watcher):
    machine.add_nvidia(1)
    node = machine.folder / "dev/nvidia-uvm"
    node.unlink()
    assert str(node) not in column("shared_nodes")[0]
    watcher.faults()
    helper = machine.folder / "bin/nvidia-modprobe"
    helper.parent.mkdir()
    helper.write_text(f"#!/bin/sh\n: >{node}\n")
    helper.chmod(0o755)
    assert str(node) in column("shared_nodes")[0]
    assert watcher.ask("read") == "look again"


def test_amd_gpus_are_described_and_read(machine, survey, column):
    gpus = machine.add_amd(3, xgmi=True) + machine.add_amd(1)
    gpus[1].set(load=40, memory_mib=512, celsius=55, watts=200, corrected=2, processes={7: 500})
    found = survey()["devices"][1]
    assert [found[key] for key in READINGS] == [40, 512, 55, 200000, 2, 0]
    assert (found["model"], found["driver"], found["memory_mib"]) == ("AMD Instinct MI210", "amdgpu 6.7.0", 65536)
    assert (found["id"], found["nodes"], found["shared_nodes"]) == (gpus[1].id, gpus[1].nodes, gpus[1].shared_nodes)
    assert found["distances"] == ["linked", "linked", "linked", "numa"]
    assert column("processes") == [[], [{"pid": 7, "memory_mib": 500}], [], []]
    assert column("selector") == ["0", "1", "2", "3"]


def test_a_partitioned_amd_card_gives_a_device_for_each_part(machine, column, problems):
    parts = machine.add_amd(1, partitions=4)
    assert column("id") == [part.id for part in parts]
    assert column("nodes") == [part.nodes for part in parts]
    assert set(column("type")) == {"mi300x_qpx"}
    assert set(column("parent")) == {parts[0].id.removesuffix("-0")}
    assert set(column("memory_mib")) == {49152}
    assert set(column("load_percent")) == {None}
    (parts[1].folder / "properties").write_text("cpu_cores_count 0\nsimd_co")
    assert column("id") == [parts[0].id, parts[2].id, parts[3].id]
    assert problems() == [f"amd: {parts[1].folder} is incomplete"]


def test_ipus_keep_their_ids_with_and_without_the_vendors_tool(machine, survey, column, problems):
    ipus = machine.add_ipus(11)
    ipus[1].set(load=12.6, celsius=48, watts=130.2, processes=[7])
    found = survey()["devices"][1]
    assert [found[key] for key in READINGS] == [13, None, 48, 130200, 0, None]
    assert (found["serial"], found["processes"]) == ("0063.0063.822301", [{"pid": 7, "memory_mib": None}])
    assert column("nodes") == [ipu.nodes for ipu in ipus]

    (machine.folder / "ipus.json").write_text('{"devices": [{"id": ')
    assert problems() == ["graphcore: IPUs have no readings or health checks: gc-inventory listed no devices"]
    (machine.folder / "bin/gc-inventory").unlink()
    shutil.rmtree(machine.folder / "sys/class/ipu")
    assert problems() == []
    assert column("id") == [ipu.id for ipu in ipus]
    assert set(column("celsius")) == {None}


def test_a_partitions_ipus_bring_its_variables_and_need_roce(machine, survey, column, problems):
    ipus = machine.add_ipu_partition(4, "pod")
    assert set(column("fault")) == {"no RoCE port is up to reach it"}
    (port,) = machine.add_rdma(link_layer="Ethernet")
    ipus[2].set(load=50)
    found = survey()["devices"][2]
    assert (found["id"], found["type"], found["health"], found["load_percent"]) == ("IPU-pod-2", "m2000", "ok", 50)
    assert found["nodes"] == [] and found["shared_nodes"] == port.shared_nodes + port.nodes
    assert found["environment"] == [
        "IPUOF_VIPU_API_HOST=vipu.invalid",
        "IPUOF_VIPU_API_PORT=8090",
        "IPUOF_VIPU_API_PARTITION_ID=pod",
    ]
    (machine.folder / "etc/muster/ipu-partition").write_text("IPUS=many\n")
    assert problems()[0].endswith("ipu-partition: line 1: 'many' is not a count of IPUs")


def test_rdma_ports_with_and_without_a_card(machine, column):
    card, soft, down = machine.add_rdma() + machine.add_rdma(2, link_layer="Ethernet", rate="2.5 Gb/sec (1X SDR)")
    (soft.folder / "device").unlink()
    shutil.rmtree(soft.folder / "ports/1/counters")
    down.fail()
    assert column("selector") == ["mlx5_0:1", "mlx5_1:1", "mlx5_2:1"]
    assert column("type") == ["infiniband", "roce", "roce"]
    assert column("pci_address") == [card.pci_address, None, down.pci_address]
    assert column("nodes") == [card.nodes, soft.nodes, down.nodes]
    assert column("link") == ["200 Gb/s", "2.5 Gb/s", None]
    assert column("fault") == [None, None, "the port is down"]


def test_faults_that_last_come_and_go(machine, watcher):
    nvidia, amd, ipu, port = add_one_of_each(machine)
    well = watcher.faults()
    assert set(well.values()) == {""}
    for device, how, fault in [
        (nvidia, "lost", "the GPU has stopped answering"),
        (nvidia, "ecc", "uncorrected ECC errors: 1"),
        (nvidia, "remap_pending", "a bad row of memory awaits a reset"),
        (nvidia, "remap_failed", "a bad row of memory could not be remapped"),
        (amd, "ecc", "uncorrected errors in umc: 1"),
        (ipu, "memory parity error", "IPU error: memory parity error"),
        (port, "2: INIT", "the port has a link, but no subnet manager has set it up"),
    ]:
        device.fail(how)
        assert watcher.news() == well | {device.id: fault}
        assert watcher.is_steady()
        device.recover()
        assert watcher.news() == well


def test_only_the_gpus_own_xids_count(machine, watcher):
    first, second = machine.add_nvidia(2)
    slices = second.slice("3g.40gb", "3g.40gb")
    well = watcher.faults()
    for xid in (13, 31, 43, 45, 68, 109):
        first.fail(xid=xid)
    first.set(load=100, corrected=5)
    assert watcher.is_steady()
    first.fail(xid=79)
    slices[1].fail(xid=48)
    assert watcher.news() == well | {
        first.id: "Xid 79: the GPU has fallen off the bus (event)",
        slices[1].id: "Xid 48: double-bit ECC error (event)",
    }
    assert watcher.is_steady()


def test_a_device_that_vanishes_is_noticed(machine, watcher):
    devices = add_one_of_each(machine) + add_one_of_each(machine)
    ids = set(watcher.faults())
    for device in devices:
        device.remove()
        ids.remove(device.id)
        assert watcher.news() == dict.fromkeys(ids, "")


def test_a_driver_upgrade_is_noticed_and_so_is_its_end(machine, watcher):
    (gpu,) = machine.add_nvidia(1)
    watcher.faults()
    machine.nvidia_driver("mismatched")
    assert watcher.news() == {gpu.id: "the NVIDIA driver and its libraries are of different versions"}
    assert watcher.is_steady()
    machine.nvidia_driver("good")
    assert watcher.news() == {gpu.id: ""}
    gpu.fail(xid=140)
    assert watcher.news() == {gpu.id: "Xid 140 (event)"}


def test_a_half_written_tree_gives_no_half_device(machine, watcher):
    ids = {device.id for device in add_one_of_each(machine)}
    machine.nvidia_driver("missing")  # So that /proc is read.
    (machine.folder / "bin/gc-inventory").unlink()
    folders = [*os.walk(machine.folder / "sys"), *os.walk(machine.folder / "proc")]
    files = [Path(folder, name) for folder, _, names in folders for name in names]
    assert len(files) > 50
    for file in files:
        whole = file.read_bytes()
        for part in (b"", whole[: len(whole) // 2], whole[:-2], b"\xff\x00-\n" * 3):
            file.write_bytes(part)
            assert set(watcher.faults()) <= ids, f"{file} holds {part}"
            watcher.ask("read")
        file.write_bytes(whole)
    assert list(watcher.faults().values()) == [""] * 4


def test_a_missing_node_is_a_plain_state(machine, column):
    (ipu,) = machine.add_ipus(1)
    os.unlink(ipu.nodes[2])
    assert (column("health"), column("fault")) == (["unknown"], [f"{ipu.nodes[2]} is missing"])


def test_a_query_that_hangs_still_gives_a_list(shell, machine):
    devices = add_one_of_each(machine)
    machine.hang()
    result = shell.attempt("muster", "devices", "--json", "--timeout=2", env=machine.env)
    found = json.loads(result.stdout)
    assert result.returncode == 1
    assert [device["id"] for device in found["devices"]] == [device.id for device in devices]
    assert found["devices"][0]["health"] == "unknown"
    assert [problem["cause"] for problem in found["problems"]] == ["cannot ask the drivers: no answer within 2s"]


def test_a_hung_ipu_tool_holds_up_nothing_else(machine, watcher):
    ipu, port = machine.add_ipus(1) + machine.add_rdma()
    watcher.faults()
    machine.hang()
    assert watcher.is_steady()
    port.fail()
    assert watcher.news() == {ipu.id: "", port.id: "the port is down"}


@contextmanager
def cgroup_that_denies(nodes):
    own = [line.split(":")[2] for line in Path("/proc/self/cgroup").read_text().splitlines() if ":devices:" in line]
    if not own:
        pytest.skip("this host has no devices hierarchy of cgroup v1")
    folder = Path(f"/sys/fs/cgroup/devices{own[0]}/test-devices-{os.getpid()}")
    folder.mkdir()
    try:
        for node in nodes:
            number = os.stat(node).st_rdev
            (folder / "devices.deny").write_text(f"c {os.major(number)}:{os.minor(number)} rwm")
        yield folder
    finally:
        until(lambda: not (folder / "cgroup.procs").read_text(), "the cgroup to empty")
        folder.rmdir()


@pytest.mark.root
def test_a_confined_user_sees_only_their_own_and_no_problem(shell, machine):
    own, others = add_one_of_each(machine), add_one_of_each(machine)
    (others[1].folder / "properties").write_text("")  # kfd refuses to read it out.
    with cgroup_that_denies(node for device in others for node in device.nodes) as cgroup:
        script = f"echo $$ >{cgroup}/cgroup.procs; exec setpriv --reuid=alice muster devices --json"
        found = json.loads(shell.run("sh", "-c", script, env=machine.env))
    assert [(device["id"], device["health"]) for device in found["devices"]] == [(each.id, "ok") for each in own]
    assert found["problems"] == []


def test_container_arguments_are_for_the_chosen_devices(shell):
    machine = Sysroot(shell.folder / "Ann's machine")
    ipus = machine.add_ipus(3)

    def given(*names, **variables):
        words = shlex.split(shell.run("muster", "devices", "--container-args", *names, env=machine.env | variables))
        return [place for place, ipu in enumerate(ipus) if any(ipu.nodes[2] in word for word in words)]

    assert given() == [0, 1, 2]
    assert given("0", ipus[2].id) == given("2,0,2") == [0, 2]
    assert given(MUSTER_DEVICES=ipus[1].id) == [1]
    assert given(SLURM_JOB_ID="7") == []
    assert "no device '3'" in shell.refused("muster", "devices", "--container-args", "3", env=machine.env)


def test_bad_command_lines(shell):
    assert "'0'" in shell.refused("muster", "devices", "0")
    assert "seconds" in shell.refused("muster", "devices", "--timeout=soon")
    assert "MUSTER_SYSROOT" in shell.refused("muster", "devices", env={"MUSTER_SYSROOT": shell.folder / "none"})
