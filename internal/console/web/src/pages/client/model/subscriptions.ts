// What has become of each subscription that the user wants.

import { asApiError } from "../../../api";
import { paintSoon } from "./inbox";
import type { Link } from "./link";
import type { QoS } from "./messages";
import type { Subscription } from "./profiles";
import { matcherOf } from "./topics";

const colours = 5;

export interface Tracked extends Subscription {
  colour: number;
  received: number;
  granted?: QoS;
  refusal?: string;
  matches: (topic: string) => boolean;
}

export class Subscriptions {
  readonly wanted = new Map<string, Tracked>();
  /** Those that were removed without a connection, which a resumed session still has. */
  private readonly unwanted = new Set<string>();
  private added = 0;

  constructor(saved: Subscription[]) {
    for (const subscription of saved) void this.add(subscription);
  }

  get saved(): Subscription[] {
    return [...this.wanted.values()].map(({ filter, qos, noLocal, retainAsPublished, retainHandling }) => {
      return { filter, qos, noLocal, retainAsPublished, retainHandling };
    });
  }

  /** It replaces one with the same filter, as at the broker. */
  async add(subscription: Subscription, link?: Link) {
    const { filter } = subscription;
    const { colour, received } = this.wanted.get(filter) ?? { colour: (this.added++ % colours) + 1, received: 0 };
    const tracked = { ...subscription, colour, received, matches: matcherOf(filter) };
    this.wanted.set(filter, tracked);
    this.unwanted.delete(filter);
    if (link) await request(tracked, link);
  }

  async remove(filter: string, link?: Link) {
    this.wanted.delete(filter);
    this.unwanted.add(filter);
    try {
      await link?.unsubscribe(filter);
      if (link) this.unwanted.delete(filter);
    } catch {
      // The connection has ended, and the next one tries again.
    }
  }

  /** A resumed session is not asked for what it has, which would bring the retained messages again. */
  async restore(link: Link, sessionPresent: boolean) {
    if (!sessionPresent) this.unwanted.clear();
    const lacking = [...this.wanted.values()].filter(({ granted }) => !sessionPresent || granted === undefined);
    await Promise.all([
      ...lacking.map((tracked) => request(tracked, link)),
      ...[...this.unwanted].map((filter) => this.remove(filter, link)),
    ]);
  }

  /** Counts a message for those that it matches, and returns the colour of the first. */
  count(topic: string): number | undefined {
    let colour;
    for (const tracked of this.wanted.values()) {
      if (tracked.refusal || !tracked.matches(topic)) continue;
      tracked.received++;
      colour ??= tracked.colour;
    }
    return colour;
  }
}

async function request(tracked: Tracked, link: Link) {
  tracked.granted = tracked.refusal = undefined;
  try {
    tracked.granted = await link.subscribe(tracked);
  } catch (error) {
    tracked.refusal = asApiError(error).message;
  }
  paintSoon();
}
