// Paging by cursor.
import { useState } from "preact/hooks";
import { href, navigate, useRoute } from "../lib/router";
import { call } from "./client";
import { useLoaded, type Query, type QueryOptions } from "./query";
import type { ArgsAnd, Item, ListRoute } from "./types";

export interface List<T> {
  items: T[];
  next?: string;
  missing?: string[] | null;
}

export interface Pages<T> extends Query<List<T>> {
  /** How many items come before this page. Unknown if the page was reached by its URL. */
  offset?: number;
  /** Each is absent at its end of the list. */
  toPrevious?: () => void;
  toNext?: () => void;
}

interface PageOptions extends QueryOptions {
  size?: number;
  /** Keeps the cursor out of the URL, for a view's second list. */
  local?: boolean;
}

/** The API's cursors lead only forward, so the way back is remembered. */
const trail = new Map<string, { previous?: string; offset?: number }>();

/** A search answers with what it has found in a second, so this asks on until it has something to show. */
export async function fetchPage<T>(route: ListRoute, args: object, cursor: string | undefined, limit: number, signal: AbortSignal) {
  const { query, ...rest } = args as { query?: object };
  for (;;) {
    const page = (await call(route as "GET /sessions", { ...rest, query: { ...query, cursor, limit } }, { signal })) as List<T>;
    if (page.items.length > 0 || !page.next) return page;
    cursor = page.next;
  }
}

export function usePages<R extends ListRoute>(route: R, ...[args, options]: ArgsAnd<R, PageOptions>): Pages<Item<R>> {
  const { size = 50, local = false } = options ?? {};
  const { path, params } = useRoute();
  const list = JSON.stringify([route, args]);
  const [own, setOwn] = useState<{ list?: string; cursor?: string }>({});
  const cursor = local ? (own.list === list ? own.cursor : undefined) : params.cursor;
  const load = (signal: AbortSignal) => fetchPage<Item<R>>(route, args ?? {}, cursor, size, signal);
  const query = useLoaded(list + (cursor ?? ""), load, { keep: true, ...options });

  const go = (to?: string) => {
    if (local) return setOwn({ list, cursor: to });
    navigate(href(path, { ...params, cursor: to }));
    scrollTo(0, 0);
  };
  const { previous, offset } = cursor ? (trail.get(list + cursor) ?? {}) : { previous: undefined, offset: 0 };
  const { next, items = [] } = query.data ?? {};
  const toNext = () => {
    if (query.loading) return;
    trail.set(list + next, { previous: cursor, offset: offset === undefined ? undefined : offset + items.length });
    go(next);
  };
  return { ...query, offset, toPrevious: cursor ? () => go(previous) : undefined, toNext: next ? toNext : undefined };
}
