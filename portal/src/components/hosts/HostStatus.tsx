import type { Host } from "../../api/types";
import { Status } from "../Status";

export function HostStatus({ host }: { host: Host }) {
  if (host.state === "no pilot") return <Status tone="waiting">No pilot</Status>;
  if (host.state !== "up") return <Status tone={host.state === "drained" ? "waiting" : "bad"}>{host.state}</Status>;
  if (host.maintenance) return <Status tone="waiting">Maintenance</Status>;
  if (host.reservation) return <Status tone="waiting">Reserved</Status>;
  return host.jobs.length > 0 ? <Status tone="busy">In use</Status> : <Status tone="good">Idle</Status>;
}
