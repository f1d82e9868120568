import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { call, type Query } from "./client";
import type { Job, Reply } from "./types";

type JobPage = Reply<"listJobs">;

/** Both in the API and among the portal's pages. */
export function jobPath(id: string): string {
  return `/jobs/${encodeURIComponent(id)}`;
}

export const ACTIVE_STATES = ["PENDING", "RUNNING", "SUSPENDED", "COMPLETING"];

export function isActive(job: Job): boolean {
  return ACTIVE_STATES.includes(job.state);
}

/** The server cuts a search short after a while, so a full page may take several requests. */
async function readPage(query: Query, size: number, signal: AbortSignal): Promise<JobPage> {
  const jobs: Job[] = [];
  let after = query.after;
  for (;;) {
    const part = await call<JobPage>("GET", "/jobs", { query: { ...query, after, limit: size - jobs.length }, signal });
    jobs.push(...part.jobs);
    if (part.next === null || jobs.length >= size) return { jobs, next: part.next };
    after = part.next;
  }
}

export function useJobs(query: Query, size: number) {
  return useQuery({
    queryKey: ["/jobs", query, size],
    queryFn: ({ signal }) => readPage(query, size, signal),
    placeholderData: keepPreviousData,
    gcTime: 30_000,
  });
}
