// Calls the REST API.
import { login, loginEnded, outage, refresh } from "./state";
import type { Answer, ApiRoute, Args, ArgsAnd, Schemas } from "./types";

/** A refusal by the API or, with status 0, no answer from it. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
    /** What is wrong with each field, by its name without "body." or "query.". */
    readonly fields: Record<string, string> = {},
  ) {
    super(message);
  }
}

interface CallOptions {
  signal?: AbortSignal;
  /** Sent in place of the login's secret. */
  secret?: string;
}

interface Untyped {
  path?: Record<string, string>;
  query?: Record<string, string | number | boolean | undefined>;
  body?: unknown;
}

/** Slightly longer than the API gives itself. */
const answerTime = 35_000;

const unreachable = "The broker does not answer.";

export async function call<R extends ApiRoute>(route: R, ...[args, options]: ArgsAnd<R, CallOptions>): Promise<Answer<R>> {
  const signal = AbortSignal.any([AbortSignal.timeout(answerTime), ...(options?.signal ? [options.signal] : [])]);
  const response = await send(route, args ?? {}, { ...options, signal });
  const text = await response.text().catch((error: unknown) => lost(error, signal));
  return (text ? JSON.parse(text) : undefined) as Answer<R>;
}

/** Yields a stream's documents, as many at a time as have arrived. */
export async function* stream<R extends ApiRoute>(route: R, args: Args<R>, signal: AbortSignal): AsyncGenerator<Answer<R>[]> {
  const response = await send(route, args, { signal });
  const reader = response.body!.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ;) {
    const { done, value } = await reader.read().catch((error: unknown) => lost(error, signal));
    if (done) return;
    const lines = (rest + value).split("\n");
    rest = lines.pop() ?? "";
    yield lines.map((line) => JSON.parse(line) as Answer<R>);
  }
}

async function send(route: string, { path, query, body }: Untyped, { signal, secret }: CallOptions): Promise<Response> {
  const [method, template = ""] = route.split(" ");
  const sent = secret ?? login.value?.secret;
  const headers: Record<string, string> = { Authorization: `Bearer ${sent ?? ""}` };
  const raw = body === undefined || body instanceof Blob;
  if (!raw) headers["Content-Type"] = "application/json";
  const request = { method, headers, signal, body: raw ? body : JSON.stringify(body) };
  const response = await fetch(urlOf(template, path, query), request).catch((error: unknown) => lost(error, signal));

  const isProblem = response.headers.get("Content-Type")?.startsWith("application/problem+json");
  if (!isProblem && response.status >= 502) lost(undefined, signal); // a proxy speaks for a broker that is away
  if (response.ok) {
    if (outage.value) {
      outage.set("");
      refresh();
    }
    return response;
  }
  if (response.status === 401 && sent === login.value?.secret) {
    loginEnded.set("Your login has ended. Log in again to carry on where you were.");
    login.set(null);
  }
  throw errorOf(response.status, isProblem ? ((await response.json()) as Schemas["ErrorModel"]) : {});
}

function urlOf(template: string, path: Untyped["path"] = {}, query: Untyped["query"] = {}): string {
  const search = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    if (value !== undefined && value !== "") search.set(name, String(value));
  }
  const filled = template.replace(/\{(\w+)\}/g, (_, name: string) => {
    const value = path[name] ?? "";
    if (value !== "." && value !== "..") return encodeURIComponent(value);
    // A browser takes these for steps along the path, however they are escaped.
    search.set(name, value);
    return "-";
  });
  return `api/v1${filled}${search.size > 0 ? `?${search}` : ""}`;
}

function lost(error: unknown, signal?: AbortSignal): never {
  if (signal?.aborted && (signal.reason as Error).name === "AbortError") throw error;
  outage.set(unreachable);
  throw new ApiError(0, unreachable);
}

/** The API's messages start in lower case and have no full stop. */
export const sentence = (text: string) => text.charAt(0).toUpperCase() + text.slice(1) + (/[.?!]$/.test(text) ? "" : ".");

function errorOf(status: number, problem: Schemas["ErrorModel"]): ApiError {
  const details = (problem.errors ?? []).map(({ location = "", message = "" }) => ({
    field: location.replace(/^(body|query|path)\.?/, ""),
    message,
  }));
  const parts = details.map(({ field, message }) => (field ? `${field.replaceAll("_", " ")}: ${message}` : message));
  if (problem.detail && problem.detail !== "validation failed") parts.unshift(problem.detail);
  const fields = Object.fromEntries(details.map(({ field, message }) => [field, sentence(message)]));
  return new ApiError(status, parts.map(sentence).join("\n") || `The server answered with status ${status}.`, fields);
}

export const asApiError = (error: unknown) =>
  error instanceof ApiError ? error : new ApiError(-1, error instanceof Error ? error.message : String(error));
