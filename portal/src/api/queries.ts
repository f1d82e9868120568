import { QueryClient, useMutation, useQuery, type UseQueryOptions } from "@tanstack/react-query";
import { notifyDone, notifyFailure } from "../components/notify";
import { ApiError, call, type Query } from "./client";

function mayPass(error: Error): boolean {
  return error instanceof ApiError && (error.status === 0 || error.status >= 502);
}

export const queryClient = new QueryClient({
  defaultOptions: {
    // The browser's idea of being offline says nothing about a server on this machine.
    queries: { networkMode: "always", retry: (failures, error) => failures < 2 && mayPass(error) },
    mutations: { networkMode: "always" },
  },
});

type ReadOptions<Reply> = Pick<UseQueryOptions<Reply>, "enabled" | "placeholderData" | "refetchInterval" | "staleTime">;

/** Reads a path of the API, and reads it again after `refresh`. */
export function useApi<Reply>(path: string, query: Query = {}, options: ReadOptions<Reply> = {}) {
  return useQuery<Reply>({
    queryKey: [path, query],
    queryFn: ({ signal }) => call<Reply>("GET", path, { query, signal }),
    ...options,
  });
}

/** Reads again whatever is on screen from paths that start with one of these. */
export function refresh(...prefixes: string[]): Promise<void> {
  return queryClient.invalidateQueries({
    predicate: ({ queryKey: [path] }) => typeof path === "string" && prefixes.some((start) => path.startsWith(start)),
  });
}

interface ActionOptions<Reply, Input> {
  /** The paths whose replies the action changes. */
  refreshes?: string[];
  /** What to tell the user afterwards. */
  done?: string;
  /** The caller shows `error` beside its form, so no notification is needed. */
  showsError?: boolean;
  onSuccess?: (reply: Reply, input: Input) => void;
}

/** A change that the user asks for. A failure is always shown. */
export function useAction<Reply, Input = void>(
  action: (input: Input) => Promise<Reply>,
  { refreshes = [], done, showsError = false, onSuccess }: ActionOptions<Reply, Input> = {},
) {
  return useMutation({
    mutationFn: action,
    onError: showsError ? undefined : notifyFailure,
    onSuccess(reply, input) {
      if (done) notifyDone(done);
      void refresh(...refreshes);
      onSuccess?.(reply, input);
    },
  });
}
