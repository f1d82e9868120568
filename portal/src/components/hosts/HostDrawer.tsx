import { Drawer, Stack, Text } from "@mantine/core";
import { Link } from "wouter";
import { jobPath } from "../../api/jobs";
import { useMe } from "../../api/me";
import { useApi } from "../../api/queries";
import type { Device, Host, Reply } from "../../api/types";
import { formatMib, formatNumber } from "../../format";
import { DataTable, type Column } from "../DataTable";
import { Facts } from "../Facts";
import { Meter } from "../Meter";
import { Sentence } from "../Sentence";
import { Loaded } from "../states";
import { Status, type Tone } from "../Status";
import { DrainButton } from "./DrainButton";
import { HostStatus } from "./HostStatus";

const READING_GAP_MS = 3000;
const DEVICE_TONES: Partial<Record<Device["state"], Tone>> = {
  free: "good",
  shared: "busy",
  held: "busy",
  "out of service": "bad",
};

const DEVICE_COLUMNS: Column<Device>[] = [
  { title: "Device", cell: (device) => `${device.index ?? "–"}: ${device.model ?? device.type ?? device.kind}` },
  {
    title: "State",
    cell: ({ state, reason }) => (
      <>
        <Status tone={DEVICE_TONES[state]}>{state === "held" ? "in use" : state}</Status> {reason}
      </>
    ),
  },
  { title: "Load", kind: "figure", cell: ({ load_percent: load }) => (load === null ? "–" : `${load}%`) },
  {
    title: "Memory",
    kind: "figure",
    from: "xs",
    cell: ({ memory_used_mib: used }) => (used === null ? "–" : formatMib(used)),
  },
  {
    title: "Temperature",
    kind: "figure",
    from: "xs",
    cell: ({ celsius }) => (celsius === null ? "–" : `${celsius} °C`),
  },
];

const JOB_COLUMNS: Column<Host["jobs"][number]>[] = [
  {
    title: "Job",
    cell: (job) => (
      <Link href={jobPath(job.id)} className="link">
        {job.id} {job.name}
      </Link>
    ),
  },
  { title: "User", cell: (job) => job.user },
  { title: "CPUs", kind: "figure", cell: (job) => job.cpus },
  { title: "Devices", kind: "figure", cell: (job) => job.devices.join(", ") || "–" },
];

function drainColumn(host: Host): Column<Device> {
  return {
    title: "Service",
    kind: "buttons",
    cell: ({ id, index, state }) =>
      index !== null && (
        <DrainButton
          path={`/hosts/${encodeURIComponent(host.name)}/devices/${encodeURIComponent(id ?? index)}`}
          name={`device ${index} of ${host.name}`}
          inService={state !== "out of service"}
        />
      ),
  };
}

function HostDetails({ host }: { host: Host }) {
  const { admin } = useMe();
  const facts = {
    State: <HostStatus host={host} />,
    Reason: host.reason,
    Reservation: host.reservation,
    Features: host.features.join(", "),
    "CPUs busy": host.cpus_busy !== null && formatNumber(host.cpus_busy),
    "Memory in use": host.memory_used_mib !== null && formatMib(host.memory_used_mib),
  };
  return (
    <Stack>
      <Facts facts={facts} />
      {host.problems.map(({ cause, remedy }) => (
        <Text key={cause} size="sm" c="var(--mantine-color-error)">
          <Sentence>{cause}</Sentence> <Sentence>{remedy ?? ""}</Sentence>
        </Text>
      ))}
      <Meter label="CPUs held by jobs" used={host.cpus_allocated} most={host.cpus} />
      <Meter label="Memory held by jobs" used={host.memory_allocated_mib} most={host.memory_mib} format={formatMib} />
      <Stack mx="-md">
        <DataTable
          label="Devices"
          columns={admin ? [...DEVICE_COLUMNS, drainColumn(host)] : DEVICE_COLUMNS}
          rows={host.devices}
          rowKey={(device) => host.devices.indexOf(device)}
        />
        <DataTable label="Jobs on this host" columns={JOB_COLUMNS} rows={host.jobs} rowKey={(job) => job.id} />
      </Stack>
    </Stack>
  );
}

export default function HostDrawer({ name, onClose }: { name: string; onClose: () => void }) {
  const query = useApi<Reply<"listHosts">>("/hosts", { name, samples: true }, { refetchInterval: READING_GAP_MS });
  return (
    <Drawer opened onClose={onClose} title={name} position="right" size="lg">
      <Loaded query={query}>{({ hosts }) => hosts.map((host) => <HostDetails key={host.name} host={host} />)}</Loaded>
    </Drawer>
  );
}
