import { ApiError, apiUrl, call, loginEvents } from "../../api/client";
import type { Reply } from "../../api/types";
import type { Place } from "./places";

type Progress = Reply<"appendUpload">;

const SMALL_BYTES = 256 * 1024; // Sent in one request, since there is little to lose.
const PIECE_BYTES = 32 * 1024 * 1024;
const SAMPLE_BYTES = 64 * 1024;

export interface Transfer {
  file: File;
  place: Place;
  replace: boolean;
  signal: AbortSignal;
  onProgress: (sent: number) => void;
}

/** The same for the same file in any tab or on any day, so that choosing it again resumes its upload. */
async function uploadQuery(file: File, place: Place) {
  const sample = new Blob([String(file.lastModified), file.slice(0, SAMPLE_BYTES), file.slice(-SAMPLE_BYTES)]);
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", await sample.arrayBuffer()));
  return { ...place, size: file.size, key: Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("") };
}

/** By XMLHttpRequest, because fetch tells nothing of an upload's progress. */
function sendPiece(url: string, piece: Blob, signal: AbortSignal, onProgress: (sent: number) => void) {
  signal.throwIfAborted();
  const xhr = new XMLHttpRequest();
  const abort = () => xhr.abort();
  signal.addEventListener("abort", abort);
  return new Promise<Progress>((resolve, reject) => {
    xhr.open("PATCH", url);
    xhr.responseType = "json";
    xhr.upload.onprogress = ({ loaded }) => onProgress(loaded);
    xhr.onloadend = () => {
      signal.removeEventListener("abort", abort);
      const { error } = (xhr.response ?? {}) as { error?: { cause: string; remedy?: string } };
      if (xhr.status === 401) loginEvents.dispatchEvent(new Event("refused"));
      if (xhr.status === 200) resolve(xhr.response as Progress);
      else reject(new ApiError(xhr.status, error?.cause ?? "the connection was lost", error?.remedy));
    };
    xhr.send(piece);
  });
}

/** Sends what the server lacks of the file. It fails with status 409 only if the name is taken. */
export async function transfer({ file, place, replace, signal, onProgress }: Transfer): Promise<void> {
  if (file.size <= SMALL_BYTES) {
    await call("PUT", "/files/content", { query: { ...place, replace }, body: await file.arrayBuffer(), signal });
    return;
  }
  const query = await uploadQuery(file, place);
  const stored = async () => (await call<Progress>("GET", "/files/upload", { query, signal })).offset;

  // The first piece is empty, so that a refusal comes before any bytes are spent.
  for (let offset = await stored(), length = 0; ; length = PIECE_BYTES) {
    const start = offset;
    onProgress(start);
    try {
      const url = apiUrl("/files/upload", { ...query, replace, offset });
      const reply = await sendPiece(url, file.slice(start, start + length), signal, (sent) => onProgress(start + sent));
      if (reply.file) return;
      offset = reply.offset;
    } catch (error) {
      if (!(error instanceof ApiError) || error.status !== 409) throw error;
      offset = await stored();
      if (offset === start) throw error;
    }
  }
}

export async function discardTransfer(file: File, place: Place): Promise<void> {
  if (file.size > SMALL_BYTES) await call("DELETE", "/files/upload", { query: await uploadQuery(file, place) });
}
