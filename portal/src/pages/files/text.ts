// A file is saved as it was found: the same encoding, mark and line ends.

export interface TextFormat {
  encoding: "utf-8" | "utf-16le" | "utf-16be" | "windows-1252";
  marked: boolean;
  /** Undefined if the file has several kinds, which then stay in the text. */
  lineEnd: string | undefined;
}

export const UNIX: TextFormat = { encoding: "utf-8", marked: false, lineEnd: "\n" };

const MARK = "\ufeff";
const LINE_END = /\r\n|\r|\n/g;

function decodeAs(encoding: TextFormat["encoding"], bytes: Uint8Array, cutShort = false): string | undefined {
  try {
    return new TextDecoder(encoding, { fatal: true, ignoreBOM: true }).decode(bytes, { stream: cutShort });
  } catch {
    return undefined;
  }
}

function encodingsFor([first, second]: Uint8Array): TextFormat["encoding"][] {
  if (first === 0xff && second === 0xfe) return ["utf-16le"];
  if (first === 0xfe && second === 0xff) return ["utf-16be"];
  return ["utf-8", "windows-1252"];
}

/** Undefined for what is not text. With `cutShort`, the bytes may end inside a character. */
export function decodeText(bytes: Uint8Array, cutShort = false): { text: string; format: TextFormat } | undefined {
  for (const encoding of encodingsFor(bytes)) {
    const decoded = decodeAs(encoding, bytes, cutShort);
    if (decoded === undefined || decoded.includes("\0")) continue;
    const marked = decoded.startsWith(MARK);
    const body = decoded.slice(marked ? 1 : 0);
    const ends = new Set(body.match(LINE_END));
    const lineEnd = ends.size > 1 ? undefined : ([...ends][0] ?? "\n");
    return { text: lineEnd ? withUnixLines(body) : body, format: { encoding, marked, lineEnd } };
  }
  return undefined;
}

export function withUnixLines(text: string): string {
  return text.replace(LINE_END, "\n");
}

function encodeUtf16(text: string, littleEndian: boolean): Uint8Array {
  const view = new DataView(new ArrayBuffer(2 * text.length));
  for (let i = 0; i < text.length; i++) view.setUint16(2 * i, text.charCodeAt(i), littleEndian);
  return new Uint8Array(view.buffer);
}

function encodeWindows1252(text: string): Uint8Array {
  const characters = decodeAs("windows-1252", Uint8Array.from(Array(256).keys())) ?? "";
  return Uint8Array.from(text, (character) => {
    const byte = characters.indexOf(character);
    if (byte < 0) throw new Error(`Windows-1252 has no “${character}”. Convert the file to Unix text, and save again.`);
    return byte;
  });
}

export function encodeText(text: string, { encoding, marked, lineEnd }: TextFormat): Uint8Array {
  const whole = (marked ? MARK : "") + (lineEnd ? text.replaceAll("\n", lineEnd) : text);
  if (encoding === "utf-8") return new TextEncoder().encode(whole);
  return encoding === "windows-1252" ? encodeWindows1252(whole) : encodeUtf16(whole, encoding === "utf-16le");
}

/** How it differs from UTF-8 with LF, which programs on a cluster expect. */
export function peculiarities({ encoding, marked, lineEnd }: TextFormat): string[] {
  return [
    encoding === "windows-1252" && "Not UTF-8; shown as Windows-1252",
    encoding.startsWith("utf-16") && "UTF-16",
    encoding === "utf-8" && marked && "Byte-order mark",
    lineEnd === "\r\n" && "Windows line ends",
    lineEnd === "\r" && "Old Mac line ends",
    lineEnd === undefined && "Mixed line ends",
  ].filter((words) => words !== false);
}
