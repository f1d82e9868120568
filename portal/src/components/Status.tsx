import type { JobState } from "../api/types";
import classes from "./Status.module.css";

export type Tone = "good" | "busy" | "waiting" | "bad" | "plain";

export function Status({ tone = "plain", children }: { tone?: Tone; children: string }) {
  return (
    <span className={`${classes.status} ${classes[tone] ?? ""}`}>
      {children.charAt(0).toUpperCase() + children.slice(1)}
    </span>
  );
}

const JOB_STATES: Partial<Record<string, [string, Tone]>> = {
  PENDING: ["Waiting", "waiting"],
  RUNNING: ["Running", "busy"],
  SUSPENDED: ["Suspended", "waiting"],
  COMPLETING: ["Ending", "busy"],
  COMPLETED: ["Completed", "good"],
  FAILED: ["Failed", "bad"],
  CANCELLED: ["Cancelled", "plain"],
  TIMEOUT: ["Out of time", "bad"],
  NODE_FAIL: ["Host failed", "bad"],
  REQUEUED: ["Requeued", "waiting"],
  DEADLINE: ["Missed deadline", "bad"],
  OUT_OF_MEMORY: ["Out of memory", "bad"],
  PREEMPTED: ["Preempted", "plain"],
  RESIZING: ["Resizing", "busy"],
} satisfies Record<JobState, [string, Tone]>;

export function JobStatus({ state, held = false }: { state: string; held?: boolean }) {
  const [label, tone] = JOB_STATES[state] ?? [state, "plain"];
  return held && state === "PENDING" ? <Status>Held</Status> : <Status tone={tone}>{label}</Status>;
}
