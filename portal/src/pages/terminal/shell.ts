import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";
import { socketUrl } from "../../api/client";

/** The server holds output back once this much has yet to reach the screen, so that Ctrl+C works at once. */
const WINDOW_BYTES = 256 * 1024;
const MOST_MESSAGE_BYTES = 64 * 1024;

/** Keys that are left to the browser: copy, paste, and one to leave the terminal by. */
function isForBrowser(event: KeyboardEvent, terminal: Terminal): boolean {
  if (event.key === "Tab") return event.shiftKey;
  const key = event.ctrlKey && !event.altKey ? event.key.toLowerCase() : "";
  return key === "v" || (key === "c" && terminal.hasSelection());
}

/** A shell and its screen, which outlive the page that shows them. */
export class RemoteShell {
  /** Why it has ended, if it has. */
  ending: string | null = null;

  private readonly element = document.createElement("div");
  private readonly fitter = new FitAddon();
  private readonly listeners = new Set<() => void>();
  private readonly terminal = new Terminal({
    fontFamily: 'ui-monospace, "Cascadia Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace',
    fontSize: 14,
    minimumContrastRatio: 4.5,
    scrollback: 10_000,
    theme: { background: "#11131a", foreground: "#e4e7ee" },
  });
  private socket: WebSocket | null = null;
  private waiting: (string | Uint8Array)[] = [];

  /** With no job, it is on the login host. */
  constructor(private readonly job: string) {
    const { terminal } = this;
    this.element.style.height = "100%";
    terminal.loadAddon(this.fitter);
    terminal.attachCustomKeyEventHandler((event) => !isForBrowser(event, terminal));
    terminal.onData((text) => this.type(new TextEncoder().encode(text)));
    terminal.onBinary((text) => this.type(Uint8Array.from(text, (character) => character.charCodeAt(0))));
    terminal.onResize(({ rows, cols }) => this.send(`size ${rows} ${cols}`));
    // Or Ctrl+C would copy the same text for ever, and never interrupt.
    this.element.addEventListener("copy", () => terminal.clearSelection());
  }

  get isBeingTypedIn(): boolean {
    return this.ending === null && this.element.contains(document.activeElement);
  }

  readonly subscribe = (listener: () => void) => {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  };

  /** Shows it in `parent`, until the function that this returns is called. */
  attach(parent: HTMLElement): () => void {
    parent.append(this.element);
    if (!this.terminal.element) {
      this.terminal.open(this.element);
      // Or Shift+Tab would stop at what scrolls.
      this.element.querySelector(".xterm-viewport")?.setAttribute("tabindex", "-1");
    }
    this.fitter.fit();
    if (!this.socket) this.start();
    this.terminal.focus();
    const observer = new ResizeObserver(() => this.fitter.fit());
    observer.observe(parent);
    return () => {
      observer.disconnect();
      this.element.remove();
    };
  }

  start(): void {
    const { rows, cols } = this.terminal;
    const socket = new WebSocket(socketUrl("/terminal", { job: this.job, rows, columns: cols, window: WINDOW_BYTES }));
    let status = "";
    socket.binaryType = "arraybuffer";
    socket.onopen = () => this.waiting.splice(0).forEach((message) => socket.send(message));
    socket.onmessage = ({ data }: MessageEvent<string | ArrayBuffer>) => {
      if (typeof data === "string") status = data.replace("exit ", "");
      else this.terminal.write(new Uint8Array(data), () => this.send(`shown ${data.byteLength}`));
    };
    socket.onclose = ({ reason }) => {
      if (status) this.report(status === "0" ? "the shell has ended" : `the shell has ended with status ${status}`);
      else this.report(reason || "the connection is lost, or the login has ended");
    };
    this.socket = socket;
    this.waiting = [];
    this.terminal.reset();
    this.terminal.focus();
    this.report(null);
  }

  dispose(): void {
    this.socket?.close();
    this.terminal.dispose();
  }

  private type(bytes: Uint8Array): void {
    for (let start = 0; start < bytes.length; start += MOST_MESSAGE_BYTES) {
      this.send(bytes.subarray(start, start + MOST_MESSAGE_BYTES));
    }
  }

  private send(message: string | Uint8Array): void {
    if (this.socket?.readyState === WebSocket.OPEN) this.socket.send(message);
    else if (this.socket?.readyState === WebSocket.CONNECTING) this.waiting.push(message);
  }

  private report(ending: string | null): void {
    this.ending = ending;
    this.listeners.forEach((listener) => listener());
  }
}

const shells = new Map<string, RemoteShell>();
let owner = "";

// Ctrl+W erases a word in a shell, but closes the tab in a browser, and a page cannot have that key.
window.addEventListener("beforeunload", (event) => {
  if ([...shells.values()].some((shell) => shell.isBeingTypedIn)) event.preventDefault();
});

/** This tab has one shell for each place. Whoever logs in next sees none of them. */
export function shellAt(user: string, job: string): RemoteShell {
  if (user !== owner) {
    shells.forEach((shell) => shell.dispose());
    shells.clear();
    owner = user;
  }
  const shell = shells.get(job) ?? new RemoteShell(job);
  shells.set(job, shell);
  return shell;
}
