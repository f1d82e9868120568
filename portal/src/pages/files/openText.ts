import { ApiError, call, request } from "../../api/client";
import type { Reply } from "../../api/types";
import type { Place } from "./places";
import { decodeText, encodeText, type TextFormat } from "./text";

export const MOST_TEXT_BYTES = 4 * 1024 * 1024;

export interface OpenText {
  text: string;
  format: TextFormat;
  /** Of the version that the text was read from. */
  etag: string;
  /** The file is too large, and this is only its beginning. */
  isCut: boolean;
}

/** Null if the file is not text. */
export async function openText(place: Place, signal?: AbortSignal): Promise<OpenText | null> {
  const read = (headers = {}) => request("GET", "/files/content", { query: place, headers, signal });
  const response = await read({ Range: `bytes=0-${MOST_TEXT_BYTES - 1}` }).catch((error: unknown) => {
    if (error instanceof ApiError && error.status === 416) return read(); // An empty file has no range.
    throw error;
  });
  const etag = response.headers.get("ETag");
  if (etag === null) {
    await response.body?.cancel();
    throw new Error("this is a folder");
  }
  const isCut = Number(response.headers.get("Content-Range")?.split("/")[1]) > MOST_TEXT_BYTES;
  const decoded = decodeText(new Uint8Array(await response.arrayBuffer()), isCut);
  return decoded ? { ...decoded, etag, isCut } : null;
}

/** Returns the new tag. Unless `overwrite` is set, fails with status 412 if the file is no longer what was read. */
export async function saveText(place: Place, { text, format, etag }: OpenText, overwrite: boolean): Promise<string> {
  const saved = await call<Reply<"saveFile">>("PUT", "/files/content", {
    query: { ...place, replace: overwrite },
    headers: overwrite ? {} : { "If-Match": etag },
    body: encodeText(text, format),
  });
  return saved.etag;
}
