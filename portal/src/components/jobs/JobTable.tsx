import type { ReactNode } from "react";
import { Link } from "wouter";
import { jobPath } from "../../api/jobs";
import type { Job } from "../../api/types";
import { formatCount, formatMib, formatTime } from "../../format";
import { DataTable, type Column } from "../DataTable";
import { JobStatus } from "../Status";
import { Elapsed } from "./Elapsed";

export function resourcesOf(job: Job): string {
  const parts = [
    job.nodes > 1 && formatCount(job.nodes, "host"),
    job.gpus > 0 && formatCount(job.gpus, "GPU"),
    formatCount(job.cpus, "CPU"),
    job.memory_mib > 0 && formatMib(job.memory_mib),
  ];
  return parts.filter(Boolean).join(" · ");
}

/** The id of an array's waiting tasks, such as 12_[4-9], changes as they start. */
function pageOf({ id, array_id }: Job): string {
  return jobPath(id.includes("[") ? (array_id ?? id) : id);
}

function clipped(text: string | null) {
  return (
    <span className="one-line" style={{ maxWidth: "9rem" }} title={text ?? undefined}>
      {text ?? "–"}
    </span>
  );
}

const COLUMNS = {
  id: { title: "Job", width: 56, cell: (job) => <span className="quiet">{clipped(job.id)}</span> },
  name: {
    title: "Name",
    width: "30%",
    cell: (job) => (
      // A grid lets a long name be cut short, where a table cell would widen.
      <span style={{ display: "grid" }}>
        <Link href={pageOf(job)} className="link one-line" title={job.name}>
          {job.name || `Job ${job.id}`}
        </Link>
      </span>
    ),
  },
  state: { title: "State", width: 120, cell: (job) => <JobStatus state={job.state} held={job.held} /> },
  user: { title: "User", from: "sm", cell: (job) => clipped(job.user) },
  partition: { title: "Partition", from: "xl", cell: (job) => clipped(job.partition) },
  resources: { title: "Resources", from: "sm", cell: (job) => <span className="one-line">{resourcesOf(job)}</span> },
  hosts: { title: "Hosts", from: "lg", cell: (job) => clipped(job.hosts) },
  submitted: { title: "Submitted", from: "lg", cell: (job) => clipped(formatTime(job.submitted)) },
  elapsed: { title: "Run time", from: "xs", kind: "figure", cell: (job) => <Elapsed job={job} /> },
} satisfies Record<string, Column<Job>>;

const BRIEF = [COLUMNS.id, COLUMNS.name, COLUMNS.state, COLUMNS.resources, COLUMNS.elapsed];

export function JobTable({ jobs, brief = false, empty }: { jobs: Job[]; brief?: boolean; empty?: ReactNode }) {
  const columns = brief ? BRIEF : Object.values(COLUMNS);
  return <DataTable<Job> label="Jobs" columns={columns} rows={jobs} rowKey={(job) => job.number} empty={empty} />;
}
