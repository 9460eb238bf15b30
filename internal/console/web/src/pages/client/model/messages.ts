// The messages that the client has sent and received: the newest, within bounds, and those that a filter picks.

import type { IPublishPacket } from "mqtt";
import { filterProblem, matcherOf } from "./topics";

export const mostMessages = 20_000;
export const mostBytes = 64 << 20;
/** How much of a payload a filter looks at. */
export const searchedBytes = 4096;

export type QoS = 0 | 1 | 2;
export type Direction = "received" | "sent";

export interface Message {
  id: number;
  time: number;
  direction: Direction;
  topic: string;
  payload: Uint8Array<ArrayBuffer>;
  qos: QoS;
  retain: boolean;
  duplicate?: boolean;
  properties?: IPublishPacket["properties"];
  /** What it counts for against mostBytes. */
  weight: number;
  /** The colour of the first subscription that it matches. */
  colour?: number;
  /** Why one that was sent may not have arrived. */
  failure?: string;
}

const decoder = new TextDecoder();

/** Text with a wildcard is a topic filter. Any other is looked for in topics and payloads, in any letter case. */
function testOf(query: string, direction?: Direction): (message: Message) => boolean {
  const matches = /[+#]/.test(query) && !filterProblem(query) ? matcherOf(query) : undefined;
  const part = query.toLowerCase();
  return (message) => {
    if (direction && message.direction !== direction) return false;
    if (matches) return matches(message.topic);
    if (part === "" || message.topic.toLowerCase().includes(part)) return true;
    return decoder.decode(message.payload.subarray(0, searchedBytes)).toLowerCase().includes(part);
  };
}

export class MessageLog {
  /** How many have made room for newer ones. */
  forgotten = 0;
  /** How many that the filter picks have come since the list was held. */
  waiting = 0;
  /** Oldest first. */
  private all: Message[] = [];
  private shown: Message[] = [];
  private held?: { all: Message[]; shown: Message[] };
  private bytes = 0;
  private lastId = 0;
  private test = testOf("");

  /** What the filter picks, oldest first. */
  get rows(): readonly Message[] {
    return this.held?.shown ?? this.shown;
  }

  get total(): number {
    return (this.held?.all ?? this.all).length;
  }

  /** Keeps the rows as they are, for reading, while messages go on arriving. */
  hold(still: boolean): void {
    this.trim();
    this.held = still ? (this.held ?? { all: [...this.all], shown: [...this.shown] }) : undefined;
    if (!still) this.waiting = 0;
  }

  add(fields: Omit<Message, "id" | "time">): Message {
    const message = { id: ++this.lastId, time: Date.now(), ...fields };
    this.all.push(message);
    this.bytes += message.weight;
    if (this.test(message)) {
      this.shown.push(message);
      if (this.held) this.waiting++;
    }
    // A trim copies the lists, so between two frames they may run a little over.
    if (this.all.length > mostMessages * 1.1 || this.bytes > mostBytes * 1.1) this.trim();
    return message;
  }

  /** Forgets the oldest that are over the bounds, but never the newest. */
  trim(): void {
    let count = 0;
    for (const message of this.all) {
      const left = this.all.length - count;
      if (left === 1 || (left <= mostMessages && this.bytes <= mostBytes)) break;
      this.bytes -= message.weight;
      count++;
    }
    if (count === 0) return;
    this.forgotten += count;
    this.all = this.all.slice(count);
    const oldest = this.all[0]?.id ?? 0;
    const first = this.shown.findIndex((message) => message.id >= oldest);
    this.shown = first < 0 ? [] : this.shown.slice(first);
  }

  filter(query: string, direction?: Direction): void {
    this.test = testOf(query, direction);
    this.shown = this.all.filter(this.test);
    if (!this.held) return;
    const newestHeld = this.held.all.at(-1)?.id ?? 0;
    this.held.shown = this.held.all.filter(this.test);
    this.waiting = this.shown.filter((message) => message.id > newestHeld).length;
  }

  clear(): void {
    this.all = [];
    this.shown = [];
    this.held &&= { all: [], shown: [] };
    this.bytes = this.forgotten = this.waiting = 0;
  }
}
