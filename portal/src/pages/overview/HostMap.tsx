import { keepPreviousData } from "@tanstack/react-query";
import { Server } from "lucide-react";
import { lazy, Suspense } from "react";
import { useApi } from "../../api/queries";
import type { Host, Reply } from "../../api/types";
import { HostStatus } from "../../components/hosts/HostStatus";
import { Pager, usePaging } from "../../components/Pager";
import { Section } from "../../components/Section";
import { Empty, Loaded } from "../../components/states";
import { useDialog } from "../../components/useDialog";
import { formatNumber } from "../../format";
import classes from "./HostMap.module.css";

const HostDrawer = lazy(() => import("../../components/hosts/HostDrawer"));

const HOSTS_ON_A_PAGE = 120;
const LEGEND = {
  free: "Free",
  held: "In use",
  shared: "Shared",
  "out of service": "Out of service",
  unavailable: "Unavailable",
};

function Legend() {
  return Object.entries(LEGEND).map(([state, label]) => (
    <span key={state} className={classes.legend}>
      <span className={classes.device} data-state={state} />
      {label}
    </span>
  ));
}

function HostTile({ host, onClick }: { host: Host; onClick: () => void }) {
  const free = host.devices.filter(({ state }) => state === "free").length;
  return (
    <button type="button" className={classes.host} onClick={onClick}>
      <span className={classes.heading}>
        {host.name} <HostStatus host={host} />
      </span>
      {host.devices.length > 0 && (
        <span className={classes.devices} role="img" aria-label={`${free} of ${host.devices.length} devices free`}>
          {host.devices.map(({ state, type, kind, jobs }, position) => (
            <span
              key={position}
              className={classes.device}
              data-state={state}
              title={[`${type ?? kind}: ${state}`, ...jobs.map(({ id, user }) => `job ${id} of ${user}`)].join(", ")}
            />
          ))}
        </span>
      )}
      <span className="quiet">
        {formatNumber(host.cpus_allocated)} of {host.cpus} CPUs held
      </span>
    </button>
  );
}

export function HostMap() {
  const paging = usePaging();
  const drawer = useDialog<string>();
  const query = useApi<Reply<"listHosts">>(
    "/hosts",
    { limit: HOSTS_ON_A_PAGE, after: paging.after },
    { placeholderData: keepPreviousData },
  );
  const hasDevices = query.data?.hosts.some(({ devices }) => devices.length > 0);
  return (
    <Section title="Hosts and devices" actions={hasDevices && <Legend />} flush>
      <Loaded query={query}>
        {({ hosts, next }) =>
          hosts.length === 0 ? (
            <Empty icon={Server} title="No hosts yet">
              An admin adds one with an invitation, from the Admin page.
            </Empty>
          ) : (
            <>
              <div className={classes.map}>
                {hosts.map((host) => (
                  <HostTile key={host.name} host={host} onClick={() => drawer.open(host.name)} />
                ))}
              </div>
              <Pager paging={paging} next={next} />
            </>
          )
        }
      </Loaded>
      <Suspense>{drawer.subject && <HostDrawer name={drawer.subject} onClose={drawer.close} />}</Suspense>
    </Section>
  );
}
