// The queue of uploads. It lives outside React, so that they go on while the user is on another page.

import { useSyncExternalStore } from "react";
import { ApiError, call } from "../../api/client";
import { refresh } from "../../api/queries";
import { notifyFailure } from "../../components/notify";
import { formatCount } from "../../format";
import type { Chosen } from "./chosen";
import { parentOf, within, type Place } from "./places";
import { discardTransfer, transfer } from "./transfer";

export interface Upload {
  readonly id: number;
  readonly name: string;
  readonly file: File;
  readonly place: Place;
  state: "waiting" | "sending" | "reconnecting" | "paused" | "exists" | "failed" | "done";
  sent: number;
  replace: boolean;
  error?: Error;
  stopper?: AbortController;
}

const AT_ONCE = 3; // A browser has six connections to a site, and the pages need some.
const RETRY_SECONDS = [1, 2, 5, 10, 20, 30, 60, 60, 60];

let uploads: Upload[] = [];
let lastId = 0;
let shownUploads = uploads;
let timer: number | undefined;
let hasChangedFiles = false;
const listeners = new Set<() => void>();
const madeFolders = new Map<string, Promise<unknown>>();

export const isUnderWay = ({ state }: Upload) => state === "waiting" || state === "sending" || state === "reconnecting";

/** Thousands of small files must not mean thousands of renderings and listings. */
function announce() {
  timer ??= window.setTimeout(() => {
    timer = undefined;
    shownUploads = [...uploads];
    for (const listener of listeners) listener();
    if (hasChangedFiles) void refresh("/files");
    hasChangedFiles = false;
  }, 150);
}

function makeFolder(place: Place): Promise<unknown> {
  const key = JSON.stringify(place);
  const made = madeFolders.get(key) ?? call("POST", "/files/folder", { query: { ...place, parents: true } });
  madeFolders.set(key, made);
  made.catch(() => madeFolders.delete(key));
  return made;
}

function mayPass(error: unknown): boolean {
  return error instanceof ApiError && (error.status === 0 || error.status === 429 || error.status >= 502);
}

async function sendPatiently(upload: Upload, signal: AbortSignal) {
  let failures = 0;
  let furthest = 0;
  const onProgress = (sent: number) => {
    if (signal.aborted) return;
    if (sent > furthest) [furthest, failures] = [sent, 0];
    Object.assign(upload, { sent, state: "sending" });
    announce();
  };
  for (;;) {
    try {
      if (upload.name.includes("/")) await makeFolder(parentOf(upload.place));
      await transfer({ ...upload, signal, onProgress });
      return;
    } catch (error) {
      const seconds = RETRY_SECONDS[failures++];
      if (signal.aborted || !mayPass(error) || seconds === undefined) throw error;
      upload.state = "reconnecting";
      announce();
      await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
    }
  }
}

/** On another page, silence would read as success. */
function tellOfUnsent() {
  if (listeners.size > 0 || uploads.some(isUnderWay)) return;
  const unsent = uploads.filter(({ state }) => state === "failed" || state === "exists").length;
  if (unsent > 0) notifyFailure(new ApiError(0, `${formatCount(unsent, "file")} not uploaded`, "see why under Files"));
}

async function run(upload: Upload) {
  const { signal } = (upload.stopper = new AbortController());
  upload.state = "sending";
  try {
    await sendPatiently(upload, signal);
    Object.assign(upload, { state: "done", sent: upload.file.size });
  } catch (error) {
    const isTaken = error instanceof ApiError && error.status === 409 && !upload.replace;
    if (!signal.aborted) Object.assign(upload, { state: isTaken ? "exists" : "failed", error });
  }
  hasChangedFiles = true;
  advance();
  tellOfUnsent();
}

function advance() {
  const busy = uploads.filter(({ state }) => state === "sending" || state === "reconnecting").length;
  const waiting = uploads.filter(({ state }) => state === "waiting");
  for (const upload of waiting.slice(0, AT_ONCE - busy)) void run(upload);
  if (busy + waiting.length === 0) madeFolders.clear();
  announce();
}

export function startUploads(folder: Place, { files, emptyFolders }: Chosen) {
  const added = files.map(({ name, file }): Upload => {
    return { id: ++lastId, name, file, place: within(folder, name), state: "waiting", sent: 0, replace: false };
  });
  // Choosing a file again takes over from its earlier upload.
  const paths = new Set(added.map(({ place }) => place.path));
  const isSuperseded = ({ place }: Upload) => place.job === folder.job && paths.has(place.path);
  for (const upload of uploads.filter(isSuperseded)) upload.stopper?.abort();
  uploads = [...uploads.filter((upload) => !isSuperseded(upload)), ...added];
  for (const name of emptyFolders) makeFolder(within(folder, name)).then(() => refresh("/files"), notifyFailure);
  advance();
}

export function pauseUpload(upload: Upload) {
  upload.stopper?.abort();
  upload.state = "paused";
  advance();
}

export function resumeUploads(chosen: Upload[], { replace = false } = {}) {
  for (const upload of chosen) Object.assign(upload, { state: "waiting", replace: upload.replace || replace });
  advance();
}

/** Takes them off the list. What has arrived of an unfinished one is thrown away. */
export function dropUploads(chosen: Upload[]) {
  for (const { state, stopper, sent, file, place } of chosen) {
    stopper?.abort();
    if (state !== "done" && sent > 0) discardTransfer(file, place).then(() => refresh("/files"), notifyFailure);
  }
  const dropped = new Set(chosen);
  uploads = uploads.filter((upload) => !dropped.has(upload));
  advance();
}

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function useUploads(): Upload[] {
  return useSyncExternalStore(subscribe, () => shownUploads);
}

window.addEventListener("beforeunload", (event) => {
  if (uploads.some(isUnderWay)) event.preventDefault();
});
