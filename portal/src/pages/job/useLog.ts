import { useDocumentVisibility } from "@mantine/hooks";
import { useEffect, useState } from "react";
import { ApiError, request } from "../../api/client";
import { jobPath } from "../../api/jobs";
import { LogTail, MOST_LINES } from "./logTail";

interface Log {
  text: string;
  isFull: boolean;
  ended: boolean;
  error: Error | null;
}

const REDRAW_GAP_MS = 60;
const RETRY_MS = 3000;
const PASSING_STATUSES = [0, 401, 429, 502, 503, 504];
const CUT_OFF = new ApiError(0, "the log was cut off", "it will go on once the server answers again");

async function follow(id: string, stream: string, signal: AbortSignal, show: (log: Log) => void): Promise<void> {
  const response = await request("GET", `${jobPath(id)}/log`, {
    query: { stream, follow: true, lines: MOST_LINES },
    signal,
  });
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  const tail = new LogTail();
  let shown = -Infinity;
  let timer: number | undefined;
  const draw = (ended = false) => {
    clearTimeout(timer);
    timer = undefined;
    shown = performance.now();
    if (!signal.aborted) show({ text: tail.text, isFull: tail.isFull, ended, error: null });
  };
  if (!signal.aborted) show({ text: "", isFull: false, ended: false, error: null });
  for (let piece = await reader?.read(); piece && !piece.done; piece = await reader?.read()) {
    tail.add(piece.value);
    timer ??= window.setTimeout(draw, shown + REDRAW_GAP_MS - performance.now());
  }
  draw(true);
}

/** A job's log as it grows. Like the event stream, it gives up its connection while the tab is hidden. */
export function useLog(id: string, stream: string, active: boolean): Log {
  const [log, setLog] = useState<Log>({ text: "", isFull: false, ended: false, error: null });
  const [tries, setTries] = useState(0);
  const following = useDocumentVisibility() === "visible" && !log.ended;

  useEffect(() => {
    if (!following) return;
    const stop = new AbortController();
    follow(id, stream, stop.signal, setLog).catch((error: unknown) => {
      if (!stop.signal.aborted) setLog((last) => ({ ...last, error: error instanceof ApiError ? error : CUT_OFF }));
    });
    return () => stop.abort();
  }, [id, stream, following, tries]);

  const mayMend = log.error instanceof ApiError && (active || PASSING_STATUSES.includes(log.error.status));
  useEffect(() => {
    if (!mayMend) return;
    const timer = setInterval(() => setTries((count) => count + 1), RETRY_MS);
    return () => clearInterval(timer);
  }, [mayMend]);

  return log;
}
