// Hooks that keep a view's data fresh.
import { useEffect, useState } from "preact/hooks";
import { useStore } from "../lib/store";
import { asApiError, call, type ApiError } from "./client";
import { refresh, revision } from "./state";
import type { Answer, ApiRoute, ArgsAnd } from "./types";

export interface QueryOptions {
  /** Read it again after so many milliseconds, while the tab is in view. */
  every?: number;
  enabled?: boolean;
  /** Show the old answer while that to new arguments is awaited. */
  keep?: boolean;
}

export interface Query<T> {
  /** The last answer. It outlives a failure that may pass, but not a refusal. */
  data?: T;
  error?: ApiError;
  /** Nothing has been answered for these arguments yet. */
  loading: boolean;
  reload: () => void;
}

export function useQuery<R extends ApiRoute>(route: R, ...[args, options]: ArgsAnd<R, QueryOptions>): Query<Answer<R>> {
  const load = (signal: AbortSignal) => call(route, ...([args, { signal }] as ArgsAnd<R, { signal: AbortSignal }>));
  return useLoaded(JSON.stringify([route, args]), load, options);
}

/** Runs load whenever the key changes, and after each refresh(). */
export function useLoaded<T>(key: string, load: (signal: AbortSignal) => Promise<T>, options: QueryOptions = {}): Query<T> {
  const { every, enabled = true, keep = false } = options;
  const [state, setState] = useState<{ key?: string; data?: T; error?: ApiError }>({});
  const current = useStore(revision);

  useEffect(() => {
    if (!enabled) return;
    const stop = new AbortController();
    const { signal } = stop;
    let timer: number | undefined;
    const run = async () => {
      const started = performance.now();
      try {
        const data = await load(signal);
        if (!signal.aborted) setState({ key, data });
      } catch (thrown) {
        const error = asApiError(thrown);
        const passing = error.status === 0 || error.status === 429 || error.status >= 500;
        if (!signal.aborted) setState((old) => ({ key, error, data: passing && old.key === key ? old.data : undefined }));
      }
      // An answer that takes long is asked for less often.
      if (every && !signal.aborted) timer = window.setTimeout(onceInView, Math.max(every, 2 * (performance.now() - started)));
    };
    const onceInView = () => {
      if (document.hidden) document.addEventListener("visibilitychange", onceInView, { once: true, signal });
      else void run();
    };
    void run();
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [key, current, every, enabled]);

  if (!enabled) return { loading: false, reload: refresh };
  const loading = state.key !== key;
  return { data: loading && !keep ? undefined : state.data, error: loading ? undefined : state.error, loading, reload: refresh };
}
