const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
const TIME_UNITS = [
  ["day", 86400],
  ["h", 3600],
  ["min", 60],
  ["s", 1],
] as const;

const HALF_A_YEAR_MS = 182 * 86400 * 1000;

const numbers = new Intl.NumberFormat(undefined, { maximumFractionDigits: 2 });
const nearby = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
});
const distant = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

export function formatNumber(value: number): string {
  return numbers.format(value);
}

/** "1 GPU", "2 GPUs". */
export function formatCount(count: number, noun: string): string {
  return `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function formatBytes(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), BYTE_UNITS.length - 1);
  const value = bytes / 1024 ** power;
  return `${formatNumber(Number(value.toFixed(value < 10 ? 1 : 0)))} ${BYTE_UNITS[power] ?? ""}`;
}

/** The largest unit and the one after it: "2 h 5 min". */
export function formatDuration(seconds: number): string {
  const largest = TIME_UNITS.findIndex(([, size]) => seconds >= size);
  if (largest < 0) return "0 s";
  let left = seconds;
  return TIME_UNITS.slice(largest, largest + 2)
    .flatMap(([name, size]) => {
      const count = Math.floor(left / size);
      left -= count * size;
      return count > 0 ? [name === "day" ? formatCount(count, name) : `${count} ${name}`] : [];
    })
    .join(" ");
}

/** In the browser's own time zone. */
export function formatTime(moment: Date | string): string {
  const time = new Date(moment);
  return (Math.abs(time.getTime() - Date.now()) < HALF_A_YEAR_MS ? nearby : distant).format(time);
}

/** The server words causes and remedies as clauses. One that starts with a name or an option keeps its spelling. */
export function asSentence(clause: string): string {
  const capital = clause.replace(/^[a-z](?=[a-z']*[ ,]|[a-z]*$)/, (letter) => letter.toUpperCase());
  return clause === "" || /[.!?]$/.test(capital) ? capital : `${capital}.`;
}

export function formatMib(mib: number): string {
  return formatBytes(mib * 2 ** 20);
}
