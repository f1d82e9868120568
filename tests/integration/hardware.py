"""Stand-in accelerators and RDMA ports: a /dev, /sys and /proc for MUSTER_SYSROOT, with an NVML and a gc-inventory.

    machine = Sysroot(folder / "n1")
    gpus = machine.add_nvidia(4)
    cluster.run("daemon", "start", "n1", env=machine.env)
    gpus[0].set(load=80, memory_mib=2048, processes={pid: 2000})
    gpus[1].fail(xid=79)

Every change shows at once in running programs. As root the nodes are character devices with no driver behind them:
opening one gives ENXIO if it is allowed and EPERM if it is denied. For other users they are empty files.
"""

import functools
import itertools
import json
import os
import shutil
import stat
import subprocess
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

LIBRARY = "libnvidia-ml.so.1"
MEBIBYTE = 1 << 20
_minors = itertools.count()


@functools.cache
def _library(*flags):
    source = Path(__file__).resolve().parent.parent / "support/nvml.c"
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["cc", "-shared", "-fPIC", *flags, "-o", f"{folder}/{LIBRARY}", source, "-ldl"], check=True)
        return Path(folder, LIBRARY).read_bytes()


@functools.cache
def _unused_major():
    """One of those that Linux keeps for local use, so that no node can lead to real hardware."""
    taken = {line.split()[0] for line in Path("/proc/devices").read_text().splitlines() if line.strip()}
    return next(major for major in (*range(120, 128), *range(60, 64)) if str(major) not in taken)


def _write(path, content, mode=0o644):
    """Whole or not at all. None removes the file."""
    if content is None:
        path.unlink(missing_ok=True)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    draft.write_bytes(content if isinstance(content, bytes) else f"{content}\n".encode())
    draft.chmod(mode)
    draft.replace(path)


def _fill(folder, **files):
    for name, content in files.items():
        _write(folder / name, content)


def _link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    target.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.symlink_to(os.path.relpath(target, path.parent))


def _lines(values, separator):
    return "\n".join(f"{key}{separator}{value}" for key, value in values.items() if value is not None)


def _scaled(value, factor):
    return None if value is None else round(value * factor)


class Device:
    """Has `id`, `nodes` (its own, as paths with the sysroot in them), `shared_nodes` and `pci_address`."""

    def __init__(self, root, pci_address, **values):
        self.root, self.pci_address = root, pci_address
        self.nodes, self.shared_nodes = [], []
        self.values = {"load": 0, "memory_mib": 0, "celsius": 35, "watts": 60, "corrected": 0, "uncorrected": 0}
        self.values |= {"processes": {}} | values

    @property
    def pci(self):
        return self.root.folder / "sys/bus/pci/devices" / self.pci_address

    def set(self, **values):
        """load (percent), memory_mib, celsius, watts, corrected, uncorrected: None is a reading that it lacks.
        processes: {pid: MiB or None}, a list of such pairs, or a list of pids."""
        assert values.keys() <= self.values.keys(), f"{type(self).__name__} has only {list(self.values)}"
        if not isinstance(values.get("processes", {}), dict):
            values["processes"] = dict((each, 100) if isinstance(each, int) else each for each in values["processes"])
        self.values |= values
        self._publish()
        return self

    def remove(self):
        """As if it were taken out of the machine."""
        self.root.devices.remove(self)
        if all(other.pci_address != self.pci_address for other in self.root.devices):
            self.pci.unlink()
        self._withdraw()
        for node in self.nodes:
            Path(node).unlink(missing_ok=True)


class NvidiaGpu(Device):
    def __init__(self, root, minor, model, total_mib):
        super().__init__(root, root.add_pci(0x10DE, 0x20B2, 0x030200, "nvidia"), total_mib=total_mib, name=model)
        self.minor, self.id, self.slices = minor, f"GPU-{root.new_uuid()}", []
        self.values |= {"uuid": self.id, "serial": f"13240210{minor:05}", "minor": minor, "pci": self.pci_address}
        self.values |= {"error": None, "remap_pending": 0, "remap_failed": 0, "retirement_pending": None}
        self.values |= {"mig": 0, "events": 0xB, "graphics": "", "links": [], "capability": "8.0"}
        self.nodes = [root.add_node(f"nvidia{minor}")]
        self.shared_nodes = [root.add_node(name) for name in ("nvidiactl", "nvidia-uvm", "nvidia-uvm-tools")]
        self.information = root.folder / "proc/driver/nvidia/gpus" / self.pci_address / "information"
        self.file = root.folder / "nvml" / str(minor)

    def fail(self, how="xid", xid=79):
        """how: "xid" (an event; 13, 31 and 43 are an application's own), "lost", "ecc", "remap_pending" or
        "remap_failed". A number stands for that Xid."""
        if isinstance(how, int):
            how, xid = "xid", how
        if how == "lost":
            self.set(error=15)
        elif how == "ecc":
            self.set(uncorrected=self.values["uncorrected"] + 1)
        elif how == "xid":
            self.raise_event(xid)
        else:
            self.set(**{how: 1})
            self.raise_event(63)

    def recover(self):
        self.set(error=None, uncorrected=0, remap_pending=0, remap_failed=0)

    def raise_event(self, xid, instance=0xFFFFFFFF):
        with open(self.root.folder / "nvml/events", "a") as events:
            events.write(f"{self.minor} 8 {xid} {instance}\n")

    def slice(self, *profiles):
        """Turns MIG on, with a slice for each of "1g.10gb", "3g.40gb"..."""
        self.slices = [MigSlice(self, place, profile).set() for place, profile in enumerate(profiles)]
        self.set(mig=1, load=None)
        return self.slices

    def _publish(self):
        values = dict(self.values, milliwatts=_scaled(self.values["watts"], 1000), links=None)
        processes = values["processes"].items()
        values["processes"] = " ".join(f"{pid}:{-1 if mib is None else mib}" for pid, mib in processes)
        values |= {f"link{number}": peer for number, peer in enumerate(self.values.get("links", []))}
        _write(self.file, _lines(values, "="))
        if self.information:
            known = "GPU-????????-????-????-????-????????????" if values["error"] == 15 else self.id
            facts = {"Model": values["name"], "IRQ": 180, "GPU UUID": known, "Bus Location": self.pci_address}
            _write(self.information, _lines(facts | {"Device Minor": self.minor, "GPU Excluded": "No"}, ": \t "))

    def _withdraw(self):
        self.root.publish_nvidia()
        self.set(error=15)
        shutil.rmtree(self.information.parent)


class MigSlice(Device):
    _publish = NvidiaGpu._publish

    def __init__(self, gpu, place, profile):
        root = gpu.root
        super().__init__(root, gpu.pci_address, load=None, celsius=None, watts=None, corrected=None, uncorrected=None)
        self.gpu, self.id, self.information = gpu, f"MIG-{root.new_uuid()}", None
        self.file = root.folder / f"nvml/{gpu.minor}.{place}"
        self.values |= {"uuid": self.id, "name": f"{gpu.values['name']} MIG {profile}", "gi": place + 1, "ci": 0}
        self.values["total_mib"] = int(profile.split(".")[-1].split("gb")[0]) * 1024
        cap = 3 + gpu.minor * 135 + (place + 1) * 9
        self.nodes = gpu.nodes + [root.add_node(f"nvidia-caps/nvidia-cap{number}") for number in (cap, cap + 1)]
        self.shared_nodes = gpu.shared_nodes
        instance = f"gpu{gpu.minor}/gi{place + 1}"
        root.mig_minors |= {f"{instance}/access": cap, f"{instance}/ci0/access": cap + 1}
        _write(root.folder / "proc/driver/nvidia-caps/mig-minors", _lines(root.mig_minors, " "))

    def fail(self, xid=48):
        self.gpu.raise_event(xid, self.values["gi"])

    def remove(self):
        self.file.unlink()


class AmdGpu(Device):
    def __init__(self, root, pci_address, device_id, total_mib, unique_id, partition=None):
        super().__init__(root, pci_address)
        self.number = next(root.kfd_numbers)
        self.id = f"GPU-{unique_id:016x}" + ("" if partition is None else f"-{partition}")
        self.gpu_id, self.folder = 40000 + self.number, root.kfd / f"topology/nodes/{self.number}"
        self.nodes, self.shared_nodes = [root.add_node(f"dri/renderD{127 + self.number}")], [root.add_node("kfd")]
        _write(self.folder / "gpu_id", self.gpu_id)
        _write(self.folder / "mem_banks/0/properties", f"heap_type 1\nsize_in_bytes {total_mib * MEBIBYTE}")
        _write(self.folder / "io_links/0/properties", f"type 2\nnode_from {self.number}\nnode_to 0\nweight 20")
        _fill(self.pci, serial_number=f"6922{unique_id % 10**8:08}", product_name="", unique_id=f"{unique_id:016x}")
        properties = {"cpu_cores_count": 0, "simd_count": 416, "gfx_target_version": 90010, "vendor_id": 4098}
        properties |= {"device_id": device_id, "location_id": int(pci_address[5:7], 16) << 8 | (partition or 0)}
        properties |= {"domain": 0, "drm_render_minor": 127 + self.number, "hive_id": 0, "unique_id": unique_id}
        _write(self.folder / "properties", _lines(properties, " "))

    def fail(self, how="ecc"):
        assert how == "ecc"
        self.set(uncorrected=self.values["uncorrected"] + 1)

    def recover(self):
        self.set(uncorrected=0)

    def _publish(self):
        values = self.values
        _fill(self.pci, gpu_busy_percent=values["load"], mem_info_vram_used=_scaled(values["memory_mib"], MEBIBYTE))
        sensors = {"temp1_input": _scaled(values["celsius"], 1000), "power1_average": _scaled(values["watts"], 10**6)}
        _fill(self.pci / f"hwmon/hwmon{int(self.pci_address[5:7], 16)}", **sensors)
        counts = _lines({"ue": values["uncorrected"], "ce": values["corrected"]}, ": ")
        _write(self.pci / "ras/umc_err_count", counts or None)
        for old in self.root.kfd.glob(f"proc/*/vram_{self.gpu_id}"):
            if int(old.parent.name) not in values["processes"]:
                old.unlink()
        for pid, mib in values["processes"].items():
            _write(self.root.kfd / f"proc/{pid}/vram_{self.gpu_id}", (mib or 1) * MEBIBYTE)

    def _withdraw(self):
        shutil.rmtree(self.folder)


class Ipu(Device):
    """A C600 card; or, with a partition's name, one IPU of it. Only gc-inventory has its readings."""

    def __init__(self, root, number, partition=None, board="C600"):
        address = "" if partition else root.add_pci(0x1D95, 0x0600, 0x120000, "ipu_driver")
        super().__init__(root, address, error="no errors")
        self.number, self.board = number, board
        self.id = f"IPU-{partition}-{number}" if partition else f"IPU-{address}"
        if not partition:
            self.nodes = [root.add_node(f"ipu{number}{suffix}") for suffix in ("", "_ex", "_mem")]
            _link(root.folder / f"sys/class/ipu/ipu{number}/device", self.pci.resolve())

    def fail(self, how="memory parity error"):
        self.set(error=how)

    def recover(self):
        self.set(error="no errors")

    def remove(self):
        assert self.pci_address, "a partition's IPUs are not in the machine"
        super().remove()

    def attributes(self):
        def text(key, pattern):
            return "N/A" if self.values[key] is None else pattern.format(self.values[key])

        attributes = {
            "id": str(self.number),
            "target": "PCIe" if self.pci_address else "Fabric",
            "board type": self.board,
            "board serial number": f"0063.0063.8223{self.number:02}",
            "driver version": "1.3.0",
            "average die temp": text("celsius", "{:.1f} C"),
            "total board power": text("watts", "{:.1f} W"),
            "ipu utilisation": text("load", "{:.2f}%"),
            "ipu error state": self.values["error"],
            "link correctable error count": text("corrected", "{}"),
        }
        if self.pci_address:
            attributes |= {"pci id": self.pci_address, "sysfs file id": str(self.number)}
        return attributes | {"user process id": str(pid) for pid in self.values["processes"]}

    def _publish(self):
        ipus = [device.attributes() for device in self.root.devices if isinstance(device, Ipu)]
        _write(self.root.folder / "ipus.json", json.dumps({"devices": ipus}))

    def _withdraw(self):
        shutil.rmtree(self.root.folder / f"sys/class/ipu/ipu{self.number}")
        self._publish()


class RdmaPort(Device):
    def __init__(self, root, number, link_layer, rate, near):
        address = root.add_pci(0x15B3, 0x101B, 0x020700, "mlx5_core", near)
        super().__init__(root, address, state="4: ACTIVE", rate=rate)
        self.name, guid = f"mlx5_{number}", root.new_uuid().hex[:16]
        self.id, self.selector = f"RDMA-{guid}-1", f"{self.name}:1"
        self.folder = root.folder / "sys/class/infiniband" / self.name
        self.nodes = [root.add_node(f"infiniband/uverbs{number}")]
        self.shared_nodes = [root.add_node("infiniband/rdma_cm")]
        _link(self.folder / "device", self.pci.resolve())
        _fill(self.folder, node_guid=":".join(guid[at : at + 4] for at in range(0, 16, 4)), hca_type="MT4123")
        _write(self.folder / "ports/1/link_layer", link_layer)
        _write(root.folder / f"sys/class/infiniband_verbs/uverbs{number}/ibdev", self.name)

    def fail(self, how="1: DOWN"):
        self.set(state=how)

    def recover(self):
        self.set(state="4: ACTIVE")

    def _publish(self):
        values, port = self.values, self.folder / "ports/1"
        _fill(port / "counters", link_error_recovery=values["corrected"], port_rcv_errors=values["uncorrected"])
        _fill(port, phys_state="2: Polling" if "DOWN" in values["state"] else "5: LinkUp")
        _fill(port, rate=values["rate"], state=values["state"])

    def _withdraw(self):
        shutil.rmtree(self.folder)


class Sysroot:
    """One machine. Cards go two to a PCIe switch and four to a NUMA node, in the order in which they are added."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.env = {"MUSTER_SYSROOT": str(self.folder)}
        self.devices = []
        self.kfd, self.kfd_numbers = self.folder / "sys/class/kfd/kfd", itertools.count(1)
        self.mig_minors = {"config": 1, "monitor": 2}
        self._slots, self._serials, self._switch_of = itertools.count(), itertools.count(), {}
        self._nvidia_minors, self._nvidia_error = itertools.count(), None
        for name in ("dev", "sys/bus/pci/devices", "proc", "nvml"):
            (self.folder / name).mkdir(parents=True, exist_ok=True)
        self.numa_cpus = ["0-3", "4-7"]
        self.nvidia_version = "550.54.15"

    def add_nvidia(self, count, model="NVIDIA A100-SXM4-80GB", memory_mib=81920, nvlink=None, minors=None):
        """nvlink: None, "pairs" (0 with 1, 2 with 3), "switch" (all through NVSwitches), or a list of pairs."""
        if not (self.folder / LIBRARY).exists():
            _write(self.folder / LIBRARY, _library())
        minors = minors or itertools.islice(self._nvidia_minors, count)
        gpus = [NvidiaGpu(self, minor, model, memory_mib) for minor in minors]
        if nvlink == "switch":
            for gpu in gpus:
                gpu.values["links"] += ["switch"] * 12
        else:
            for a, b in zip(range(0, count, 2), range(1, count, 2)) if nvlink == "pairs" else nvlink or ():
                gpus[a].values["links"].append(gpus[b].pci_address)
                gpus[b].values["links"].append(gpus[a].pci_address)
        self._install(gpus)
        self.publish_nvidia()
        return gpus

    def nvidia_driver(self, state):
        """As after installing a library that is "good", "old", "missing", "mismatched", or good but "unloaded"."""
        self._nvidia_error = {"good": None, "old": None, "missing": None, "mismatched": 18, "unloaded": 9}[state]
        self.publish_nvidia()
        flags = ["-DOLD_DRIVER"] if state == "old" else []
        _write(self.folder / LIBRARY, None if state == "missing" else _library(*flags))

    def publish_nvidia(self):
        minors = " ".join(str(device.minor) for device in self.devices if isinstance(device, NvidiaGpu))
        driver = {"version": self.nvidia_version, "gpus": minors, "error": self._nvidia_error}
        _write(self.folder / "nvml/driver", _lines(driver, "="))
        _write(self.folder / "sys/module/nvidia/version", driver["version"])

    def add_amd(self, count, xgmi=False, partitions=1):
        """MI210 cards; or, with `partitions`, MI300X cards that each give so many devices."""
        _write(self.kfd / "topology/nodes/0/properties", "cpu_cores_count 8\nsimd_count 0\ndrm_render_minor 0")
        _write(self.kfd / "topology/nodes/0/gpu_id", 0)
        _write(self.folder / "sys/module/amdgpu/version", "6.7.0")
        gpus = []
        for _ in range(count):
            unique_id, device_id = self.new_uuid().int >> 64, 0x74A1 if partitions > 1 else 0x740F
            address = self.add_pci(0x1002, device_id, 0x038000, "amdgpu")
            if partitions == 1:
                gpus.append(AmdGpu(self, address, device_id, 65536, unique_id))
                continue
            gpus += [AmdGpu(self, address, device_id, 196608 // partitions, unique_id, n) for n in range(partitions)]
            _write(gpus[-1].pci / "current_compute_partition", {2: "DPX", 4: "QPX"}.get(partitions, "CPX"))
        for a, b in itertools.permutations(gpus if xgmi else (), 2):
            _write(a.folder / f"io_links/{b.number}/properties", f"type 11\nnode_from {a.number}\nnode_to {b.number}")
        return self._install(gpus)

    def add_ipus(self, count, tool=True):
        """C600 cards, with or without gc-inventory."""
        first = sum(isinstance(device, Ipu) for device in self.devices)
        return self._install_ipus([Ipu(self, first + number) for number in range(count)], tool)

    def add_ipu_partition(self, count, name="p1", tool=True):
        """IPUs in M2000s. They need add_rdma(link_layer="Ethernet")."""
        settings = {"IPUOF_VIPU_API_HOST": "vipu.invalid", "IPUOF_VIPU_API_PORT": 8090}
        settings |= {"IPUOF_VIPU_API_PARTITION_ID": name, "IPUS": count, "TYPE": "m2000"}
        _write(self.folder / "etc/muster/ipu-partition", _lines(settings, "="))
        return self._install_ipus([Ipu(self, number, name, "M2000") for number in range(count)], tool)

    def add_rdma(self, count=1, near=None, link_layer="InfiniBand", rate="200 Gb/sec (4X HDR)"):
        """Cards of one port each, on the PCIe switch of the device `near` if one is given."""
        first = sum(isinstance(device, RdmaPort) for device in self.devices)
        return self._install([RdmaPort(self, first + number, link_layer, rate, near) for number in range(count)])

    def hang(self, hanging=True):
        """No call of NVML or run of gc-inventory ends, until hang(False)."""
        _write(self.folder / "nvml/hang", "" if hanging else None)

    def add_pci(self, vendor, device, kind, driver, near=None):
        """A card, bound to `driver` unless that is None. Returns its address."""
        switch = self._switch_of[near.pci_address] if near else next(self._slots) // 2
        port, bus, numa_node = list(self._switch_of.values()).count(switch), 0x10 * (switch + 1), switch // 2 % 2
        address = f"0000:{bus + 3 + port:02x}:00.0"
        self._switch_of[address] = switch
        bridges = f"pci0000:{bus:02x}/0000:{bus:02x}:01.0/0000:{bus + 1:02x}:00.0/0000:{bus + 2:02x}:{port:02x}.0"
        folder = self.folder / "sys/devices" / bridges / address
        _fill(folder, vendor=f"{vendor:#06x}", device=f"{device:#06x}", **{"class": f"{kind:#08x}"})
        _fill(folder, numa_node=numa_node, local_cpulist=self.numa_cpus[numa_node])
        _fill(folder, current_link_speed="16.0 GT/s PCIe", current_link_width=16)
        if driver:
            _link(folder / "driver", self.folder / "sys/bus/pci/drivers" / driver)
        _link(self.folder / "sys/bus/pci/devices" / address, folder)
        return address

    def add_node(self, name):
        path = self.folder / "dev" / name
        path.parent.mkdir(exist_ok=True)
        if not path.exists():
            with suppress(PermissionError):
                os.mknod(path, stat.S_IFCHR, os.makedev(_unused_major(), next(_minors)))
            path.touch()
            path.chmod(0o666)
        return str(path)

    def new_uuid(self):
        return uuid.uuid5(uuid.NAMESPACE_URL, f"{self.folder}/{next(self._serials)}")

    def _install(self, devices):
        self.devices += devices
        return [device.set() for device in devices]

    def _install_ipus(self, ipus, tool):
        script = '#!/bin/sh\nroot=${0%/bin/*}\nwhile [ -e "$root/nvml/hang" ]; do sleep 0.05; done\n'
        script += '[ "$1" = -2 ] && exec cat "$root/ipus.json"'
        self._install(ipus)
        _write(self.folder / "bin/gc-inventory", script if tool else None, 0o755)
        return ipus
