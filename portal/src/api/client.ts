const BASE = "/api/v1";

/** A refusal or failure. `message` is the cause. The status is 0 if the server could not be reached. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    cause: string,
    readonly remedy = "",
  ) {
    super(cause);
  }
}

/** Parameters of a query string. Those that are undefined or empty are left out. */
export type Query = Record<string, string | number | boolean | undefined>;

export interface RequestOptions {
  query?: Query;
  json?: unknown;
  body?: BodyInit;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

export function apiUrl(path: string, query: Query = {}): string {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    value === undefined || value === "" ? [] : [`${name}=${encodeURIComponent(value)}`],
  );
  return BASE + path + (pairs.length > 0 ? `?${pairs.join("&")}` : "");
}

export function socketUrl(path: string, query: Query = {}): string {
  return location.origin.replace(/^http/, "ws") + apiUrl(path, query);
}

/** Emits "refused" whenever the server no longer knows this login. */
export const loginEvents = new EventTarget();

async function errorOf(response: Response): Promise<ApiError> {
  const reply = (await response.json().catch(() => null)) as { error?: { cause: string; remedy?: string } } | null;
  return reply?.error
    ? new ApiError(response.status, reply.error.cause, reply.error.remedy)
    : new ApiError(response.status, `the server answered ${response.status}`, "try again in a moment");
}

/** Sends one request, and throws an ApiError unless it succeeds. */
export async function request(method: string, path: string, options: RequestOptions = {}): Promise<Response> {
  const { query, json, body, headers, signal } = options;
  let response: Response;
  try {
    response = await fetch(apiUrl(path, query), {
      method,
      signal,
      headers: json === undefined ? headers : { "Content-Type": "application/json", ...headers },
      body: json === undefined ? body : JSON.stringify(json),
    });
  } catch (error) {
    if (signal?.aborted) throw error;
    throw new ApiError(0, "the server cannot be reached", "check your connection and try again");
  }
  if (response.status === 401) loginEvents.dispatchEvent(new Event("refused"));
  if (!response.ok) throw await errorOf(response);
  return response;
}

/** As `request`, with the reply read as JSON. A reply without a body gives undefined. */
export async function call<Reply = undefined>(method: string, path: string, options?: RequestOptions): Promise<Reply> {
  const text = await (await request(method, path, options)).text();
  return (text === "" ? undefined : JSON.parse(text)) as Reply;
}

/** A value for the Idempotency-Key header. */
export function newIdempotencyKey(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}
