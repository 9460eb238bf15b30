// The client's one session. It lives outside the page, so it goes on while another page is on show.

import type { IPublishPacket } from "mqtt";
import { asApiError } from "../../../api";
import { login } from "../../../api/state";
import { Store } from "../../../lib/store";
import { brokerUrl, refuseMixed, whyUnreachable } from "./address";
import { log, paint, paintSoon } from "./inbox";
import { copyOf, Link, newReceipts } from "./link";
import type { Message } from "./messages";
import { profiles, randomId, saveProfile, type Profile, type Subscription } from "./profiles";
import type { Reason } from "./reasons";
import { Subscriptions } from "./subscriptions";

const firstPause = 500;
const longestPause = 8000;
/** About what a message takes beside its packet's bytes. */
const overhead = 200;

export type State =
  | { is: "idle" | "connecting" }
  | { is: "connected"; url: string; clientId: string; resumed: boolean; lostAt?: number; since: number }
  | { is: "reconnecting"; why: string }
  | { is: "failed"; title: string; why: string; aboutAccess?: boolean };

export type Outgoing = Pick<Message, "topic" | "payload" | "qos" | "retain" | "properties">;

/** Lasts from a press of Connect until Disconnect or a failure, across lost connections. */
interface Run {
  clientId: string;
  url?: URL;
  link?: Link;
  lostAt?: number;
  pause: number;
  retry?: number;
  /** Resolves once it has subscribed, or is over. */
  settled: Promise<void>;
  settle: () => void;
}

class Session {
  readonly state = new Store<State>({ is: "idle" });
  readonly profile = new Store(profiles.value[0]);
  subscriptions = new Subscriptions(this.profile.value.subscriptions);
  received = 0;
  private receipts = newReceipts();
  private run?: Run;

  /** Saves a profile and makes it the one in use, without a connection. */
  use(profile: Profile) {
    this.disconnect();
    const { id, url, clientId } = this.profile.value;
    if (profile.id !== id || profile.url !== url || profile.clientId !== clientId) {
      this.subscriptions = new Subscriptions(profile.subscriptions);
      this.receipts = newReceipts();
    }
    this.save(profile);
  }

  /** Resolves to whether it is connected. */
  async connect(): Promise<boolean> {
    if (!this.run) {
      let settle = () => {};
      const settled = new Promise<void>((resolve) => (settle = resolve));
      this.run = { clientId: this.profile.value.clientId || `console-${randomId()}`, pause: firstPause, settled, settle };
      this.state.set({ is: "connecting" });
      void this.attempt(this.run);
    }
    await this.run?.settled;
    return this.link !== undefined;
  }

  /** With abruptly, it ends as a failing device does, so that the broker publishes its will. */
  disconnect({ abruptly = false } = {}) {
    this.run?.link?.close(abruptly);
    this.stop({ is: "idle" });
  }

  async subscribe(subscription: Subscription) {
    const added = this.subscriptions.add(subscription, this.link);
    this.save();
    await added;
  }

  async unsubscribe(filter: string) {
    const removed = this.subscriptions.remove(filter, this.link);
    this.save();
    await removed;
  }

  async publish(outgoing: Outgoing) {
    const { link } = this;
    if (!link) throw new Error("Nothing was sent, as there is no connection.");
    const message = log.add({ ...outgoing, direction: "sent", weight: outgoing.payload.length + outgoing.topic.length + overhead });
    paint();
    try {
      await link.publish(message);
    } catch (error) {
      message.failure = asApiError(error).message;
      paint();
      throw error;
    }
  }

  private get link() {
    return this.state.value.is === "connected" ? this.run?.link : undefined;
  }

  private save(profile = this.profile.value) {
    this.profile.set({ ...profile, subscriptions: this.subscriptions.saved });
    saveProfile(this.profile.value);
  }

  private stop(state: State) {
    clearTimeout(this.run?.retry);
    this.run?.settle();
    this.run = undefined;
    this.state.set(state);
  }

  private async attempt(run: Run) {
    try {
      const url = await this.locate(run);
      if (this.run === run) this.open(run, url);
    } catch (error) {
      if (this.run === run) this.stop({ is: "failed", title: "Could not connect.", why: asApiError(error).message });
    }
  }

  /** It asks each time, since a listener may have another port after a restart. */
  private async locate(run: Run): Promise<URL> {
    const { url } = this.profile.value;
    try {
      return (run.url = url ? new URL(url) : await brokerUrl());
    } catch (error) {
      if (run.url) return run.url;
      throw error;
    }
  }

  private open(run: Run, url: URL) {
    refuseMixed(url);
    const link = new Link(url, { ...this.profile.value, clientId: run.clientId }, this.receipts, {
      opened: ({ sessionPresent }) => {
        this.state.set({
          is: "connected",
          url: url.href,
          clientId: run.clientId,
          resumed: sessionPresent,
          lostAt: run.lostAt,
          since: Date.now(),
        });
        void this.subscriptions.restore(link, sessionPresent).then(run.settle);
      },
      received: (packet) => this.receive(packet),
      ended: (reason) => this.recover(run, url, reason),
    });
    run.link = link;
  }

  private recover(run: Run, url: URL, reason?: Reason) {
    const was = this.state.value;
    run.link = undefined;
    if (reason && (was.is === "connecting" || !reason.passing)) {
      const title = was.is === "connected" ? "The broker closed the connection." : "The broker refused the connection.";
      return this.stop({ is: "failed", title, why: `${reason.words}.`, aboutAccess: reason.aboutAccess });
    }
    if (was.is === "connecting") return this.stop({ is: "failed", title: "Could not connect.", why: whyUnreachable(url) });
    if (was.is === "connected") {
      run.lostAt = Date.now();
      // One that is closed again at once keeps slowing down.
      if (run.lostAt - was.since > longestPause) run.pause = firstPause;
    }
    if (reason || was.is === "connected") this.state.set({ is: "reconnecting", why: reason ? `${reason.words}.` : "" });
    run.retry = window.setTimeout(() => void this.attempt(run), run.pause);
    run.pause = Math.min(2 * run.pause, longestPause);
  }

  private receive(packet: IPublishPacket) {
    const { topic, qos, retain, dup, length = 0 } = packet;
    this.received++;
    const colour = this.subscriptions.count(topic);
    log.add({ direction: "received", topic, qos, retain, duplicate: dup, colour, weight: length + overhead, ...copyOf(packet) });
    paintSoon();
  }
}

export const session = new Session();

// Without a login there is no page on which to see the connection, or to end it.
login.subscribe(() => login.value ?? session.disconnect());
