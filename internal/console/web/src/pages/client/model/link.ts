// One attempt to connect, and the connection that comes of it. This is all that calls MQTT.js.

import { Buffer } from "buffer";
import mqtt, { type IClientOptions, type IPublishPacket, type MqttClient, type Packet, type Store } from "mqtt";
import type { Message, QoS } from "./messages";
import type { Profile, Subscription } from "./profiles";
import { type Reason, reasonOf } from "./reasons";
import { GatheringSocket } from "./socket";
import { steadyTimer } from "./timer";

const connectTime = 10_000;
const lost = "The connection ended before the broker answered.";

export interface LinkEvents {
  opened(details: { sessionPresent: boolean }): void;
  received(packet: IPublishPacket): void;
  /** Comes once, unless close came first. Only an end that the broker has explained has a reason. */
  ended(reason?: Reason): void;
}

/** It holds the QoS 2 messages that await their release, and so must last as long as the session. */
export function newReceipts(): Store {
  return new mqtt.Store({ clean: false });
}

function optionsOf(profile: Profile): IClientOptions {
  const { version, willTopic } = profile;
  return {
    protocolVersion: version,
    protocolId: version === 3 ? "MQIsdp" : "MQTT",
    clientId: profile.clientId,
    clean: profile.cleanStart,
    keepalive: profile.keepAlive,
    // MQTT.js sends a password only with a user name, though that may be empty.
    ...((profile.username || profile.password) && { username: profile.username }),
    ...(profile.password && { password: profile.password }),
    ...(version === 5 && { properties: { sessionExpiryInterval: profile.sessionExpiry } }),
    ...(willTopic && {
      will: {
        topic: willTopic,
        payload: Buffer.from(profile.willPayload),
        qos: profile.willQoS,
        retain: profile.willRetain,
        ...(version === 5 && { properties: { willDelayInterval: profile.willDelay } }),
      },
    }),
  };
}

/** The refusal in an acknowledgement, if it has one. */
function refusalIn(packet?: Packet): string | undefined {
  const answer = packet as { reasonCode?: number; granted?: number[]; properties?: { reasonString?: string } } | undefined;
  const code = answer?.granted?.[0] ?? answer?.reasonCode ?? 0;
  return code >= 0x80 ? reasonOf(code, answer?.properties?.reasonString).words : undefined;
}

export class Link {
  private readonly client: MqttClient;
  private readonly waiting = new Set<(error: Error) => void>();
  private over = false;

  constructor(url: URL, profile: Profile, receipts: Store, events: LinkEvents) {
    this.client = mqtt.connect({
      ...optionsOf(profile),
      protocol: url.protocol === "wss:" ? "wss" : "ws",
      createWebsocket: (_url, protocols) => new GatheringSocket(url, protocols),
      incomingStore: receipts,
      connectTimeout: connectTime,
      reconnectPeriod: 0,
      resubscribe: false,
      reschedulePings: false,
      writeCache: false,
      timerVariant: steadyTimer,
      log: () => undefined,
    });
    let reason: Reason | undefined;
    this.client.on("packetreceive", (packet) => {
      if (packet.cmd === "disconnect") reason = reasonOf(packet.reasonCode ?? 0, packet.properties?.reasonString);
      if (packet.cmd !== "connack") return;
      const code = packet.reasonCode ?? packet.returnCode;
      if (code) reason = reasonOf(code, packet.properties?.reasonString);
    });
    this.client.on("connect", (packet) => {
      if (!this.over) events.opened(packet);
    });
    this.client.on("message", (_topic, _payload, packet) => {
      events.received(packet);
    });
    this.client.on("close", () => {
      if (this.over) return;
      this.close(true);
      events.ended(reason);
    });
  }

  /** With abruptly, there is no DISCONNECT, so the broker publishes the will. */
  close(abruptly: boolean): void {
    this.over = true;
    for (const reject of this.waiting) reject(new Error(lost));
    // MQTT.js would wait for their answers before it sends DISCONNECT.
    for (const id of Object.keys(this.client.outgoing)) this.client.removeOutgoingMessage(Number(id));
    this.client.end(abruptly || !this.client.connected);
  }

  /** Resolves to the QoS that is granted. */
  async subscribe(s: Subscription): Promise<QoS> {
    const options = { qos: s.qos, nl: s.noLocal, rap: s.retainAsPublished, rh: s.retainHandling };
    const answer = await this.ask((done) =>
      this.client.subscribe(s.filter, options, (error, _granted, packet) => {
        done(error, packet);
      }),
    );
    return answer?.cmd === "suback" ? (answer.granted[0] as QoS) : s.qos;
  }

  async unsubscribe(filter: string): Promise<void> {
    await this.ask((done) => this.client.unsubscribe(filter, done));
  }

  async publish({ topic, payload, qos, retain, properties }: Message): Promise<void> {
    await this.ask((done) => this.client.publish(topic, Buffer.from(payload.buffer), { qos, retain, properties }, done));
  }

  private ask(send: (done: (error?: Error | null, answer?: Packet) => void) => unknown): Promise<Packet | undefined> {
    return new Promise((resolve, reject) => {
      this.waiting.add(reject);
      send((error, answer) => {
        this.waiting.delete(reject);
        if (error) reject(new Error(refusalIn(answer) ?? (error.message === "Connection closed" ? lost : error.message)));
        else resolve(answer);
      });
    });
  }
}

/** A packet's bytes are slices of a whole WebSocket frame, which they would keep in memory. */
export function copyOf({ payload, properties }: IPublishPacket): Pick<Message, "payload" | "properties"> {
  const correlation = properties?.correlationData;
  return {
    payload: new Uint8Array(payload as Buffer),
    properties: correlation ? { ...properties, correlationData: Buffer.from(correlation) } : properties,
  };
}
