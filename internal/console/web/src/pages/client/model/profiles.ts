// Saved connections, which are kept in this browser.

import { savedStore, Store } from "../../../lib/store";
import type { QoS } from "./messages";

export interface Subscription {
  filter: string;
  qos: QoS;
  noLocal: boolean;
  retainAsPublished: boolean;
  retainHandling: 0 | 1 | 2;
}

export interface Profile {
  id: string;
  name: string;
  /** Empty for the WebSocket listener of the broker that serves the console. */
  url: string;
  version: 3 | 4 | 5;
  /** Empty for a random one. */
  clientId: string;
  username: string;
  password: string;
  keepPassword: boolean;
  /** If it has one that was not kept, that is asked for. */
  hasPassword: boolean;
  cleanStart: boolean;
  keepAlive: number;
  sessionExpiry: number;
  /** Empty for no will. */
  willTopic: string;
  willPayload: string;
  willQoS: QoS;
  willRetain: boolean;
  willDelay: number;
  subscriptions: Subscription[];
}

export function randomId(): string {
  return Array.from(crypto.getRandomValues(new Uint8Array(4)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export function subscriptionTo(filter: string): Subscription {
  return { filter, qos: 1, noLocal: false, retainAsPublished: false, retainHandling: 0 };
}

export function newProfile(name: string): Profile {
  return {
    id: randomId(),
    name,
    url: "",
    version: 5,
    clientId: "",
    username: "",
    password: "",
    keepPassword: false,
    hasPassword: false,
    cleanStart: true,
    keepAlive: 60,
    sessionExpiry: 0,
    willTopic: "",
    willPayload: "",
    willQoS: 0,
    willRetain: false,
    willDelay: 0,
    subscriptions: [],
  };
}

function firstProfile(): Profile {
  return { ...newProfile("This broker"), id: "first", subscriptions: [subscriptionTo("hello/#")] };
}

/** Takes of stored only the fields that have the type of their default: another version may have written it. */
function over<T extends object>(defaults: T, stored: unknown): T {
  const fields = Object(stored) as Record<string, unknown>;
  return Object.fromEntries(
    Object.entries(defaults).map(([key, value]) => [key, typeof fields[key] === typeof value ? fields[key] : value]),
  ) as T;
}

function listOf(stored: unknown): unknown[] {
  return Array.isArray(stored) ? stored : [];
}

const saved = savedStore<unknown>("connections", null);
/** The passwords that are not to be kept last as long as the page, by profile. */
const passwords = new Map<string, string>();

function read(): [Profile, ...Profile[]] {
  const [first = firstProfile(), ...others] = listOf(saved.value).map((stored) => {
    const profile = over(newProfile("Unnamed"), stored);
    const subscriptions = listOf(profile.subscriptions).map((subscription) => over(subscriptionTo("#"), subscription));
    return { ...profile, subscriptions, password: profile.password || (passwords.get(profile.id) ?? "") };
  });
  return [first, ...others];
}

/** Never empty. The one that was saved last comes first. */
export const profiles = new Store(read());
saved.subscribe(() => profiles.set(read()));

function store(all: Profile[]) {
  saved.set(all.map((profile) => (profile.keepPassword ? profile : { ...profile, password: "" })));
}

export function saveProfile(profile: Profile) {
  passwords.set(profile.id, profile.password);
  store([profile, ...profiles.value.filter(({ id }) => id !== profile.id)]);
}

export function deleteProfile(id: string) {
  passwords.delete(id);
  store(profiles.value.filter((profile) => profile.id !== id));
}
