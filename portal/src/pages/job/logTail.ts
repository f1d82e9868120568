export const MOST_LINES = 2000;
const LONGEST_LINE = 4000;

// Colours, cursor movements and window titles; then any other control character but the tab.
// eslint-disable-next-line no-control-regex
const CONTROLS = /\x1b\[[0-?]*[ -/]*[@-~]?|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)?|\x1b[ -/]*[0-~]?|[\0-\x08\x0b-\x1f\x7f]/g;

/** A progress bar redraws its line after each carriage return. Only the last drawing counts. */
function lastDrawing(line: string): string {
  let end = line.length;
  while (line[end - 1] === "\r") end--;
  return line.slice(line.lastIndexOf("\r", end - 1) + 1, end + 1);
}

function readable(line: string): string {
  const drawn = lastDrawing(line);
  return drawn.slice(0, LONGEST_LINE).replace(CONTROLS, "") + (drawn.length > LONGEST_LINE ? "…" : "");
}

/** The end of a growing log as plain text, in bounded memory. */
export class LogTail {
  private lines: string[] = [];
  private unfinished = "";

  add(text: string): void {
    const lines = (this.unfinished + text).split("\n");
    const last = lastDrawing(lines.pop() ?? "");
    this.unfinished =
      last.length > LONGEST_LINE ? last.slice(0, LONGEST_LINE + 1) + (last.endsWith("\r") ? "\r" : "") : last;
    this.lines = this.lines.concat(lines.slice(-MOST_LINES).map(readable)).slice(-MOST_LINES);
  }

  get text(): string {
    return [...this.lines, readable(this.unfinished)].join("\n");
  }

  get isFull(): boolean {
    return this.lines.length === MOST_LINES;
  }
}
