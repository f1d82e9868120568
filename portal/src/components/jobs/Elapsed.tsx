import { useEffect, useState } from "react";
import type { Job } from "../../api/types";
import { formatDuration } from "../../format";

/** Counts on from the server's figure, since the browser's clock may be wrong. */
function Ticking({ from }: { from: number }) {
  const [passed, setPassed] = useState(0);
  useEffect(() => {
    const start = Date.now();
    const timer = setInterval(() => setPassed(Math.round((Date.now() - start) / 1000)), 1000);
    return () => clearInterval(timer);
  }, []);
  return formatDuration(from + passed);
}

export function Elapsed({ job }: { job: Job }) {
  if (job.state === "RUNNING") return <Ticking key={job.elapsed_seconds} from={job.elapsed_seconds} />;
  return job.started === null || job.state === "PENDING" ? "–" : formatDuration(job.elapsed_seconds);
}
