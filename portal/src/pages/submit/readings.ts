// How sbatch will read two values that people often mean otherwise: "2:30" is not two and a half hours.
import { formatDuration, formatMib } from "../../format";

function secondsOf(time: string): number | undefined {
  const [, days, clock] = /^(?:(\d+)-)?(\d+(?::\d+){0,2})$/.exec(time.trim()) ?? [];
  if (clock === undefined) return undefined;
  const parts = clock.split(":").map(Number);
  const [hours = 0, minutes = 0, seconds = 0] = days === undefined && parts.length < 3 ? [0, ...parts] : parts;
  return ((Number(days ?? 0) * 24 + hours) * 60 + minutes) * 60 + seconds;
}

export function readingOfTime(time: string): string | undefined {
  const seconds = secondsOf(time);
  return seconds ? `That is ${formatDuration(seconds)}` : undefined;
}

export function readingOfMemory(memory: string): string | undefined {
  return /^[1-9]\d*$/.test(memory.trim()) ? `That is ${formatMib(Number(memory))}. For gigabytes, add G.` : undefined;
}
