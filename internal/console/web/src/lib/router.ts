// A view's URL is in the fragment, such as #/sessions/pump-7/queue?cursor=x. There a
// client ID may be "..", no name reaches a server's log, and a proxy may add a prefix.
import { Store, useStore } from "./store";

export type Params = Record<string, string | undefined>;

export interface Route {
  /** The decoded segments: ["sessions", "pump-7", "queue"]. */
  path: string[];
  params: Params;
}

function decode(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

function read(): Route {
  const [, path = "", query = ""] = /^#?\/?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  return { path: path.split("/").filter(Boolean).map(decode), params: Object.fromEntries(new URLSearchParams(query)) };
}

export const route = new Store(read());
addEventListener("hashchange", () => route.set(read()));

export const useRoute = () => useStore(route);

/** The URL of a view. Empty parameters are left out. */
export function href(path: string[], params: Params = {}): string {
  const query = new URLSearchParams(Object.entries(params).filter((pair): pair is [string, string] => Boolean(pair[1]))).toString();
  return `#/${path.map(encodeURIComponent).join("/")}${query && `?${query}`}`;
}

export function navigate(url: string, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", url);
  route.set(read());
}

/** Asks the address bar, which knows before the route does that a link has led away. */
export const isAt = (path: string[]) => href(read().path) === href(path);

/** Changes some of the view's parameters in place, and goes back to a list's first page. */
export function setParams(changes: Params) {
  const { path, params } = route.value;
  if (isAt(path)) navigate(href(path, { ...params, cursor: undefined, ...changes }), { replace: true });
}

/** Returns a parameter if it is one of the choices, since anyone can edit a URL. */
export function oneOf<const T extends string>(value: string | undefined, choices: readonly T[]): T | undefined {
  return choices.find((choice) => choice === value);
}
