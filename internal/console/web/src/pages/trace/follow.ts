import { useEffect, useState } from "preact/hooks";
import { asApiError, stream, type ApiError, type Schemas } from "../../api";

export type Line = Schemas["TraceLine"] & { serial: number };

export const mostLines = 500;

const retryTime = 3000;

interface Trace {
  /** The newest first. */
  lines: Line[];
  state: "starting" | "running" | "stopped";
  error?: ApiError;
}

let serial = 0;

/** Follows a client, a filter or both for as long as it is on. It carries on after a lost connection. */
export function useTrace(query: { client_id?: string; filter?: string }, on: boolean): Trace & { clear: () => void } {
  const [trace, setTrace] = useState<Trace>({ lines: [], state: "starting" });
  const change = (changes: Partial<Trace>) => setTrace((old) => ({ ...old, ...changes }));

  useEffect(() => {
    if (!on) return change({ state: "stopped", error: undefined });
    const stop = new AbortController();
    let retry: number | undefined;
    const follow = async () => {
      try {
        change({ state: "starting" });
        for await (const arrived of stream("GET /trace", { query: { ...query, duration: "1h", payload_bytes: 1024 } }, stop.signal)) {
          const added = arrived
            .filter((line) => line.kind !== "note" || line.name !== "started")
            .map((line) => ({ ...line, serial: serial++ }));
          setTrace((old) => ({ state: "running", lines: [...added.toReversed(), ...old.lines].slice(0, mostLines) }));
        }
        change({ state: "stopped" });
      } catch (thrown) {
        if (stop.signal.aborted) return;
        const error = asApiError(thrown);
        const passing = error.status === 0 || error.status === 503;
        change({ error, state: passing ? "starting" : "stopped" });
        if (passing) retry = window.setTimeout(() => void follow(), retryTime);
      }
    };
    void follow();
    return () => {
      stop.abort();
      clearTimeout(retry);
    };
  }, [query.client_id, query.filter, on]);

  return { ...trace, clear: () => change({ lines: [] }) };
}
