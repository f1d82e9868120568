import { Anchor, TextInput } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { keepPreviousData } from "@tanstack/react-query";
import { Search, Server } from "lucide-react";
import { useState } from "react";
import { useApi } from "../../api/queries";
import type { Host, Reply } from "../../api/types";
import { DataTable, type Column } from "../../components/DataTable";
import { DrainButton } from "../../components/hosts/DrainButton";
import HostDrawer from "../../components/hosts/HostDrawer";
import { HostStatus } from "../../components/hosts/HostStatus";
import { Pager, usePaging } from "../../components/Pager";
import { Section } from "../../components/Section";
import { Empty, Loaded } from "../../components/states";
import { useDialog } from "../../components/useDialog";

const HOSTS_ON_A_PAGE = 50;
const TYPING_PAUSE_MS = 400;

function devicesOf({ devices }: Host): string {
  const serving = devices.filter(({ state }) => state !== "out of service").length;
  return devices.length === 0 ? "–" : `${serving} of ${devices.length}`;
}

const COLUMNS: Column<Host>[] = [
  { title: "State", cell: (host) => <HostStatus host={host} /> },
  {
    title: "Notes",
    from: "sm",
    width: "40%",
    cell: (host) => [host.reason, ...host.problems.map(({ cause }) => cause)].filter(Boolean).join("; ") || "–",
  },
  { title: "Jobs", kind: "figure", from: "xs", cell: (host) => host.jobs.length },
  { title: "Devices in service", kind: "figure", from: "sm", cell: devicesOf },
  {
    title: "Service",
    kind: "buttons",
    cell: ({ name, state, reason }) => (
      <DrainButton
        path={`/hosts/${encodeURIComponent(name)}`}
        name={name}
        inService={state === "up" || (state === "not responding" && !reason)}
      />
    ),
  },
];

export function HostsTab() {
  const [typed, setTyped] = useState("");
  const [name] = useDebouncedValue(typed.trim(), TYPING_PAUSE_MS);
  const paging = usePaging(name);
  const drawer = useDialog<string>();
  const query = useApi<Reply<"listHosts">>(
    "/hosts",
    { name, limit: HOSTS_ON_A_PAGE, after: paging.after },
    { placeholderData: keepPreviousData },
  );
  const nameColumn: Column<Host> = {
    title: "Host",
    cell: (host) => (
      <Anchor component="button" size="sm" fw={500} onClick={() => drawer.open(host.name)}>
        {host.name}
      </Anchor>
    ),
  };
  const search = (
    <TextInput
      size="xs"
      aria-label="Find hosts"
      placeholder="A name, or gpu[1-8]"
      leftSection={<Search size={14} />}
      value={typed}
      onChange={(event) => setTyped(event.target.value)}
    />
  );
  const empty = (
    <Empty icon={Server} title="No hosts">
      {name ? "Give whole names, or a hostlist." : "Add one under Invitations."}
    </Empty>
  );
  return (
    <Section title="Hosts" actions={search} flush>
      <Loaded query={query}>
        {({ hosts, next }) => (
          <>
            <DataTable
              label="Hosts"
              columns={[nameColumn, ...COLUMNS]}
              rows={hosts}
              rowKey={(host) => host.name}
              empty={empty}
            />
            <Pager paging={paging} next={next} />
          </>
        )}
      </Loaded>
      {drawer.subject && <HostDrawer name={drawer.subject} onClose={drawer.close} />}
    </Section>
  );
}
