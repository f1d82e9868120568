import { useSearch } from "wouter/use-browser-location";
import { apiUrl } from "../../api/client";
import type { Reply } from "../../api/types";

export type Entry = Listing["entries"][number];
export type Listing = Reply<"listFiles">;

/** A path, on the login host or as one of the user's jobs sees it. It is also the query of every file route. */
export type Place = Readonly<{ path: string; job?: string }>;

export function baseName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

export function parentOf({ path, job }: Place): Place {
  return { path: path.slice(0, path.lastIndexOf("/")) || "/", job };
}

export function within({ path, job }: Place, name: string): Place {
  return { path: `${path.replace(/\/$/, "")}/${name}`, job };
}

function pageLink(parameters: Record<string, string | undefined>): string {
  const given = Object.entries(parameters).flatMap(([name, value]) => (value ? [[name, value]] : []));
  return `/files?${new URLSearchParams(given).toString().replaceAll("%2F", "/")}`;
}

export function folderLink({ path, job }: Partial<Place>): string {
  return pageLink({ path, job });
}

export function fileLink({ path, job }: Place): string {
  return pageLink({ file: path, job });
}

export function contentUrl(place: Place): string {
  return apiUrl("/files/content", place);
}

export function submitLink({ path }: Place): string {
  return `/submit?script=${encodeURIComponent(path)}`;
}

/** The router's own `useSearch` decodes once too often for a name with a percent sign. */
export function useAddress(): Partial<Record<"path" | "file" | "job", string>> {
  return Object.fromEntries(new URLSearchParams(useSearch()));
}

/** A name with nothing in it that hides or reorders the rest, as "photo\u202egnp.sh" would. */
export function shown(name: string): string {
  return name.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069\uef80-\uefff]/gu, "\ufffd");
}
