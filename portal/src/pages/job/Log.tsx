import { Box, Button, SegmentedControl } from "@mantine/core";
import { Download } from "lucide-react";
import { useLayoutEffect, useRef, useState } from "react";
import { apiUrl } from "../../api/client";
import { isActive, jobPath } from "../../api/jobs";
import type { Job } from "../../api/types";
import { Section } from "../../components/Section";
import { Failure } from "../../components/states";
import { formatNumber } from "../../format";
import classes from "./Log.module.css";
import { MOST_LINES } from "./logTail";
import { useLog } from "./useLog";

const STREAMS = [
  { value: "output", label: "Output" },
  { value: "error", label: "Errors" },
];

/** Keeps to the end of the log, unless the reader has scrolled up. */
function LogText({ job, stream }: { job: Job; stream: string }) {
  const log = useLog(job.id, stream, isActive(job));
  const view = useRef<HTMLPreElement>(null);
  const atEnd = useRef(true);
  useLayoutEffect(() => {
    if (atEnd.current) view.current?.scrollTo({ top: view.current.scrollHeight });
  }, [log.text]);

  return (
    <>
      {log.error && (
        <Box px="md" pb="md">
          <Failure error={log.error} />
        </Box>
      )}
      <pre
        ref={view}
        className={classes.log}
        hidden={log.error !== null && log.text === ""}
        role="log"
        aria-label="Log"
        aria-live="off"
        tabIndex={0}
        onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
          atEnd.current = scrollHeight - scrollTop - clientHeight < 24;
        }}
      >
        {log.isFull && (
          <div className={classes.note}>These are the last {formatNumber(MOST_LINES)} lines. The download has all.</div>
        )}
        {log.text || (
          <span className={classes.note}>{log.ended ? "The job wrote nothing here." : "Waiting for output…"}</span>
        )}
      </pre>
    </>
  );
}

export function Log({ job, hasErrorFile }: { job: Job; hasErrorFile: boolean }) {
  const [stream, setStream] = useState("output");
  const actions = (
    <>
      {hasErrorFile && (
        <SegmentedControl size="xs" aria-label="File" data={STREAMS} value={stream} onChange={setStream} />
      )}
      <Button
        component="a"
        href={apiUrl(`${jobPath(job.id)}/log`, { stream })}
        download={`job-${job.id}-${stream}.txt`}
        variant="default"
        size="xs"
        leftSection={<Download size={14} />}
      >
        Download
      </Button>
    </>
  );
  return (
    <Section title="Log" actions={actions} flush>
      <LogText key={`${stream} ${job.attempt}`} job={job} stream={stream} />
    </Section>
  );
}
