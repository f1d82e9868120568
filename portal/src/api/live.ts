import { useDocumentVisibility } from "@mantine/hooks";
import { useEffect, useState } from "react";
import { apiUrl, type Query } from "./client";
import { readAgain } from "./pacing";
import { queryClient, refresh } from "./queries";
import type { JobsEvent } from "./types";

export type Connection = "connecting" | "live" | "no controller" | "no server";

const RECONNECT_MS = 2000;

/** The paths whose replies each event outdates. */
const OUTDATES = {
  jobs: ["/jobs", "/hosts", "/devices", "/quota", "/cluster", "/apps"],
  hosts: ["/hosts", "/devices", "/partitions", "/health", "/cluster"],
  requests: ["/requests", "/quota", "/access"],
};

function outdate(prefixes: string[], concerns: (parameters: Query) => boolean = () => true): void {
  for (const query of queryClient.getQueryCache().findAll({ type: "active" })) {
    const [path, parameters = {}] = query.queryKey as [string, Query?];
    if (prefixes.some((prefix) => path.startsWith(prefix)) && concerns(parameters)) void readAgain(query);
  }
}

function onJobs(event: MessageEvent<string>): void {
  const { jobs, complete } = JSON.parse(event.data) as JobsEvent;
  outdate(OUTDATES.jobs, ({ user }) => !user || !complete || jobs.some((job) => job.user === user));
}

/** Follows the server's events, until the function that it returns is called. */
function followEvents(report: (connection: Connection) => void): () => void {
  let source: EventSource;
  let timer: number | undefined;
  const connect = () => {
    source = new EventSource(apiUrl("/events"));
    source.addEventListener("reset", () => {
      report("live");
      outdate(Object.values(OUTDATES).flat());
    });
    source.addEventListener("jobs", onJobs);
    source.addEventListener("hosts", () => outdate(OUTDATES.hosts));
    source.addEventListener("requests", () => outdate(OUTDATES.requests));
    source.addEventListener("offline", () => report("no controller"));
    // A browser gives up for good after an error status, and does not say which it was.
    source.addEventListener("error", () => {
      source.close();
      report("no server");
      void refresh("/me");
      timer = window.setTimeout(connect, RECONNECT_MS);
    });
  };
  connect();
  return () => {
    source.close();
    clearTimeout(timer);
  };
}

/** Keeps every page up to date. A hidden tab lets go, since a browser has six connections for all of its tabs. */
export function useLiveUpdates(enabled: boolean): Connection {
  const [connection, setConnection] = useState<Connection>("connecting");
  const following = useDocumentVisibility() === "visible" && enabled;
  useEffect(() => (following ? followEvents(setConnection) : undefined), [following]);
  return connection;
}
