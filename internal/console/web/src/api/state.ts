// What the whole console knows of its login and of its connection to the broker.
import { savedStore, Store, useStore } from "../lib/store";
import type { Schemas } from "./types";

/** The browser keeps this, which expires, and never the token that it came from. */
export const login = savedStore<Schemas["Login"] | null>("login", null);

/** Why the last login ended, unless its owner logged out. */
export const loginEnded = new Store("");

/** Why the broker cannot be reached, or "" if it can. */
export const outage = new Store("");

/** Counts the times that everything on show had to be read again. */
export const revision = new Store(0);

export const refresh = () => revision.set(revision.value + 1);

export const useIsAdmin = () => useStore(login)?.role === "admin";
