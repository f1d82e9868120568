import { Stack, Text } from "@mantine/core";
import type { CSSProperties } from "react";
import { jobPath } from "../../api/jobs";
import { useApi } from "../../api/queries";
import type { Job, Reply } from "../../api/types";
import { Copyable } from "../../components/Copyable";
import { Facts } from "../../components/Facts";
import { Section } from "../../components/Section";
import { Loaded } from "../../components/states";
import { asSentence, formatMib, formatNumber } from "../../format";
import { Chart } from "./Chart";

type JobUsage = Reply<"getJobUsage">;

const READING_GAP_MS = 3000;
const formatPercent = (value: number) => `${Math.round(value)}%`;

function Charts({ job, usage: { load, runs } }: { job: Job; usage: JobUsage }) {
  const times = load.map(({ start }) => Date.parse(start) / 1000);
  const deviceMemory = runs[0]?.devices[0]?.memory_mib ?? 0;
  const charts = [
    { title: "GPU load", values: load.map((point) => point.device_load_percent), ceiling: 100, format: formatPercent },
    {
      title: "GPU memory",
      values: load.map((point) => point.device_memory_mib),
      ceiling: deviceMemory,
      format: formatMib,
    },
    { title: "CPUs busy", values: load.map((point) => point.cpus_busy), ceiling: job.cpus, format: formatNumber },
    { title: "Memory", values: load.map((point) => point.memory_mib), ceiling: job.memory_mib, format: formatMib },
  ];
  return (
    <div className="cards" style={{ "--card-width": "18rem", columnGap: "2.5rem" } as CSSProperties}>
      {charts.map(
        (chart) => chart.values.some((value) => value !== null) && <Chart key={chart.title} times={times} {...chart} />,
      )}
    </div>
  );
}

function Totals({ job, usage }: { job: Job; usage: JobUsage }) {
  const run = usage.runs[0];
  return (
    <>
      <Facts
        facts={{
          "CPUs busy": run?.cpus_busy != null && `${formatNumber(run.cpus_busy)} of ${job.cpus}`,
          "Peak memory":
            run?.peak_memory_mib != null && `${formatMib(run.peak_memory_mib)} of ${formatMib(job.memory_mib)}`,
        }}
      />
      <Text size="sm" c="dimmed">
        {job.state === "RUNNING" ? "Charts appear after the first few readings." : "The job was too short for charts."}
      </Text>
    </>
  );
}

/** What a job that has started has used, over time. */
export function Usage({ job }: { job: Job }) {
  const query = useApi<JobUsage>(
    `${jobPath(job.id)}/usage`,
    {},
    { refetchInterval: job.state === "RUNNING" && READING_GAP_MS },
  );
  return (
    <Section title="Usage">
      <Loaded query={query}>
        {(usage) => (
          <Stack gap="xs">
            {usage.load.length > 1 ? <Charts job={job} usage={usage} /> : <Totals job={job} usage={usage} />}
            {usage.suggestion.notes.map((note) => (
              <Text key={note} size="sm" c="dimmed">
                {asSentence(note)}
              </Text>
            ))}
            {usage.suggestion.flags.length > 0 && (
              <>
                <Text size="sm">Options that would suit the next run:</Text>
                <Copyable label="the options" text={usage.suggestion.flags.join(" ")} />
              </>
            )}
          </Stack>
        )}
      </Loaded>
    </Section>
  );
}
