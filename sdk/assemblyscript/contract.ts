// Code generated from sdk.proto by `go generate ./sdk`. DO NOT EDIT.

import { NO_BYTES, Reader, Writer } from "./wire";

/**
 * Call numbers the methods of both services, for the WASM ABI and for a native
 * plugin's stream.
 */
export enum Call {
  /** Invalid. */
  Unspecified = 0,
  /** Extension.Init. */
  Init = 1,
  /** Extension.Close. */
  Close = 2,
  /** Extension.Authenticate. */
  Authenticate = 3,
  /** Extension.Authorize. */
  Authorize = 4,
  /** Extension.Intercept. */
  Intercept = 5,
  /** Extension.Deliver. */
  Deliver = 6,
  /** Extension.Run. */
  Run = 7,
  /** Extension.Tick. */
  Tick = 8,
  /** Extension.Command. */
  Command = 9,
  /** Host.Log. */
  Log = 101,
  /** Host.Metric. */
  Metric = 102,
  /** Host.Get. */
  Get = 103,
  /** Host.Put. */
  Put = 104,
  /** Host.Delete. */
  Delete = 105,
  /** Host.List. */
  List = 106,
  /** Host.Http. */
  Http = 107,
  /** Host.Recheck. */
  Recheck = 108,
  /** Host.Publish. */
  Publish = 109,
}

/** ClientType picks how a persistent session's backlog is stored. */
export enum ClientType {
  /** The broker decides by the client ID. */
  Unspecified = 0,
  /** One of many clients with little inbound traffic each: a bounded mailbox. */
  Device = 1,
  /** One of few clients that must get very many messages: a stream of its own. */
  Application = 2,
}

/** Hook names a call that an extension may declare. */
export enum Hook {
  /** Invalid. */
  Unspecified = 0,
  /** Decides who may connect. */
  Authenticate = 1,
  /** Decides who may publish and subscribe to what. */
  Authorize = 2,
  /** Rewrites or rejects messages before they are stored. */
  Intercept = 3,
  /** Takes stored messages and client events, as a sink. */
  Deliver = 4,
  /** Runs a source's loop. Not for WASM. */
  Run = 5,
  /** Does periodic work and reports health. */
  Tick = 6,
  /** Answers operators. */
  Command = 7,
}

/** Decision is the answer of an authenticator or an authorizer. */
export enum Decision {
  /** Invalid, and treated as an error. */
  Unspecified = 0,
  /** Let the client in, or let it do this. */
  Allow = 1,
  /** Refuse. */
  Deny = 2,
  /**
   * Authenticate only: ask the next extension in the chain. After a challenge
   * it means DENY.
   */
  Next = 3,
  /** Cannot tell now. A connecting client gets "server unavailable" (0x88). */
  Unavailable = 4,
  /**
   * Authenticate only: send auth_data to the client in an AUTH packet, and call
   * this extension again with the reply. Refuses a client that named no
   * Authentication Method.
   */
  Challenge = 5,
}

/** Refusal picks the reason code for a client that is denied. */
export enum Refusal {
  /**
   * BAD_CREDENTIALS if the client sent a user name or password, and otherwise
   * NOT_AUTHORIZED.
   */
  Unspecified = 0,
  /** 0x86. */
  BadCredentials = 1,
  /** 0x87. */
  NotAuthorized = 2,
  /** 0x8A. */
  Banned = 3,
  /** 0x85. */
  BadClientId = 4,
  /** 0x8C. */
  BadAuthMethod = 5,
  /** 0x97. */
  QuotaExceeded = 6,
}

/** Action is what a client wants to do with a topic. */
export enum Action {
  /** Invalid. */
  Unspecified = 0,
  /** Publish a message, or leave a will. */
  Publish = 1,
  /** Subscribe to a filter. */
  Subscribe = 2,
}

/** EventKind says what happened to a client. */
export enum EventKind {
  /** Invalid. */
  Unspecified = 0,
  /** Its CONNECT was accepted. */
  Connected = 1,
  /** Its connection ended. */
  Disconnected = 2,
  /** It was granted a subscription. */
  Subscribed = 3,
  /** It ended a subscription. */
  Unsubscribed = 4,
  /** Its CONNECT was refused. */
  Refused = 5,
}

/** Space picks one of an extension's two private key-value spaces. */
export enum Space {
  /** Invalid. */
  Unspecified = 0,
  /** Durable, and shared by every node. */
  Replicated = 1,
  /** In memory, shared by the instances on one node. An entry may go at any time. */
  Cache = 2,
}

/** Outcome says whether the message goes on. */
export enum InterceptionOutcome {
  /** Invalid; the message is rejected. */
  Unspecified = 0,
  /** Store the message as it is. */
  Keep = 1,
  /** Store replacement instead. */
  Replace = 2,
  /** Refuse the message. */
  Reject = 3,
}

/** Outcome says whether the item is finished. */
export enum ReceiptOutcome {
  /** Invalid; the item is retried. */
  Unspecified = 0,
  /** The target has it. */
  Done = 1,
  /** Try again, before anything later from the same publisher. */
  Retry = 2,
  /** The target will never take it: move it to the dead letters. */
  Reject = 3,
}

/** Kind says how value is applied. */
export enum MetricRequestKind {
  /** Invalid. */
  Unspecified = 0,
  /** Add it. */
  Counter = 1,
  /** Set it. */
  Gauge = 2,
  /** Observe it. */
  Histogram = 3,
}

/**
 * Message is an MQTT application message. The broker sets the fields from
 * client_id on, and ignores them in a message that it is given.
 */
export class Message {
  /** The topic name, without wildcards. */
  topic: string = "";
  /** Any bytes. An empty retained payload clears the topic's retained message. */
  payload: Uint8Array = NO_BYTES;
  /** 0, 1 or 2. */
  qos: u32 = 0;
  /** Whether the message is kept for later subscribers. */
  retain: bool = false;
  /** The Payload Format Indicator: the payload is UTF-8 text. */
  payloadIsUtf8: bool = false;
  /** The Message Expiry Interval. Absent: the message does not expire. */
  expirySeconds: i64 /* -1: absent */ = -1;
  /** The Content Type, such as "application/json". Empty: none. */
  contentType: string = "";
  /** The Response Topic. Empty: none. */
  responseTopic: string = "";
  /** The Correlation Data. Empty: none. */
  correlationData: Uint8Array = NO_BYTES;
  /** The User Properties, in order. A name may repeat. */
  userProperties: Pair[] = [];
  /** The publisher's client ID. Empty if no client published the message. */
  clientId: string = "";
  /** The publisher's user name. */
  username: string = "";
  /** When the broker accepted the message. */
  timeUnixMs: i64 = 0;
  /** The extension that published the message. Empty for a client. */
  origin: string = "";
  /**
   * Opaque, and the same in every attempt to deliver this message, so that a
   * receiver can drop repeats. Empty until the message is stored.
   */
  id: string = "";

  decode(r: Reader): this {
    while (r.next()) {
      switch (r.field) {
        case 1: this.topic = r.string(); break;
        case 2: this.payload = r.bytes(); break;
        case 3: this.qos = r.uint32(); break;
        case 4: this.retain = r.bool(); break;
        case 5: this.payloadIsUtf8 = r.bool(); break;
        case 6: this.expirySeconds = r.uint32(); break;
        case 7: this.contentType = r.string(); break;
        case 8: this.responseTopic = r.string(); break;
        case 9: this.correlationData = r.bytes(); break;
        case 10: this.userProperties.push(new Pair().decode(r.nested())); break;
        case 11: this.clientId = r.string(); break;
        case 12: this.username = r.string(); break;
        case 13: this.timeUnixMs = r.int64(); break;
        case 14: this.origin = r.string(); break;
        case 15: this.id = r.string(); break;
        default: r.skip();
      }
    }
    return this;
  }

  encode(w: Writer): void {
    w.string(1, this.topic);
    w.bytes(2, this.payload);
    w.uint32(3, this.qos);
    w.bool(4, this.retain);
    w.bool(5, this.payloadIsUtf8);
    w.optional(6, this.expirySeconds);
    w.string(7, this.contentType);
    w.string(8, this.responseTopic);
    w.bytes(9, this.correlationData);
    w.messages(10, this.userProperties);
    w.string(11, this.clientId);
    w.string(12, this.username);
    w.int64(13, this.timeUnixMs);
    w.string(14, this.origin);
    w.string(15, this.id);
  }
}

/** Pair is an MQTT User Property or an HTTP header. */
export class Pair {
  /** Need not be unique in its list. */
  name: string = "";
  /** Any UTF-8 text. */
  value: string = "";

  decode(r: Reader): this {
    while (r.next()) {
      switch (r.field) {
        case 1: this.name = r.string(); break;
        case 2: this.value = r.string(); break;
        default: r.skip();
      }
    }
    return this;
  }

  encode(w: Writer): void {
    w.string(1, this.name);
    w.string(2, this.value);
  }
}

/** Client describes a connection, or the last connection of an offline session. */
export class Client {
  /** The client ID, which the broker assigned if the client sent none. */
  id: string = "";
  /** The user name in CONNECT. Empty if there was none. */
  username: string = "";
  /** The IP address, from the PROXY header if a trusted proxy sent one. */
  ip: string = "";
  /** The TCP port that goes with ip. */
  port: u32 = 0;
  /** The name of the listener that accepted the connection. */
  listener: string = "";
  /** 3 for MQTT 3.1, 4 for 3.1.1, 5 for 5.0. */
  protocolVersion: u32 = 0;
  /** The name that the client asked for in its TLS handshake (SNI). */
  serverName: string = "";
  /** The verified client certificate. Absent if there is none. */
  cert: Certificate | null = null;
  /**
   * What authentication granted, with identity and type filled in. Absent in
   * Authenticate.
   */
  grant: Grant | null = null;

  decode(r: Reader): this {
    while (r.next()) {
      switch (r.field) {
        case 1: this.id = r.string(); break;
        case 2: this.username = r.string(); break;
        case 3: this.ip = r.string(); break;
        case 4: this.port = r.uint32(); break;
        case 5: this.listener = r.string(); break;
        case 6: this.protocolVersion = r.uint32(); break;
        case 7: this.serverName = r.string(); break;
        case 8: this.cert = new Certificate().decode(r.nested()); break;
        case 9: this.grant = new Grant().decode(r.nested()); break;
        default: r.skip();
      }
    }
    return this;
  }

  encode(w: Writer): void {
    w.string(1, this.id);
    w.string(2, this.username);
    w.string(3, this.ip);
    w.uint32(4, this.port);
    w.string(5, this.listener);
    w.uint32(6, this.protocolVersion);
    w.string(7, this.serverName);
    w.message<Certificate>(8, this.cert);
    w.message<Grant>(9, this.grant);
  }
}

/** Certificate summarises an X.509 certificate that the listener has verified. */
export class Certificate {
  /** The subject's common name. */
  cn: string = "";
  /**
   * The subject alternative names: DNS names, e-mail addresses, IP addresses
   * and URIs, in that order.
   */
  sans: string[] = [];
  /** The SHA-256 of the DER form, in lower-case hex without separators. */
  fingerprint: string = "";
  /** The chain above this certificate, nearest first. Set on the leaf only. */
  issuers: Certificate[] = [];
  /** The whole certificate. Set in Authenticate only. */
  der: Uint8Array = NO_BYTES;

  decode(r: Reader): this {
    while (r.next()) {
      switch (r.field) {
        case 1: this.cn = r.string(); break;
        case 2: this.sans.push(r.string()); break;
        case 3: this.fingerprint = r.string(); break;
        case 4: this.issuers.push(new Certificate().decode(r.nested())); break;
        case 5: this.der = r.bytes(); break;
        default: r.skip();
      }
    }
    return this;
  }

  encode(w: Writer): void {
    w.string(1, this.cn);
    w.strings(2, this.sans);
    w.string(3, this.fingerprint);
    w.messages(4, this.issuers);
    w.bytes(5, this.der);
  }
}

/**
 * Grant is what an authenticator says about a client that it allows. It is
 * stored with the session, and may take up to 1 MiB encoded.
 */
export class Grant {
  /** Who the client is. Empty: its user name, or else its certificate's CN. */
  identity: string = "";
  /** Unspecified: the broker decides by the client ID. */
  type: ClientType = ClientType.Unspecified;
  /** Free-form facts for authorizers. */
  attributes: Map<string, string> = new Map<string, string>();
  /** A token's claims, as a JSON object. Empty: none. */
  claims: string = "";
  /** The topics that the client may publish to, its will included. Absent: all. */
  publish: TopicRules | null = null;
  /** The filters that the client may subscribe to. Absent: all. */
  subscribe: TopicRules | null = null;
  /** How fast the client may publish and be sent to. Absent: the broker's own limits. */
  limits: RateLimits | null = null;
  /** When the client is disconnected, unless it re-authenticates. 0: never. */
  expiresUnixMs: i64 = 0;

  decode(r: Reader): this {
    while (r.next()) {
      switch (r.field) {
        case 1: this.identity = r.string(); break;
        case 2: this.type = r.enumeration(); break;
        case 3: r.entry(this.attributes); break;
        case 4: this.claims = r.string(); break;
        case 5: this.publish = new TopicRules().decode(r.nested()); break;
        case 6: this.subscribe = new TopicRules().decode(r.nested()); break;
        case 7: this.limits = new RateLimits().decode(r.nested()); break;
        case 8: this.expiresUnixMs = r.int64(); break;
        default: r.skip();
      }
    }
    return this;
  }

  encode(w: Writer): void {
    w.string(1, this.identity);
    w.enumeration(2, this.type);
    w.map(3, this.attributes);
    w.string(4, this.claims);
    w.message<TopicRules>(5, this.publish);
    w.message<TopicRules>(6, this.subscribe);
    w.message<RateLimits>(7, this.limits);
    w.int64(8, this.expiresUnixMs);
  }
}

/**
 * TopicRules are MQTT topic filters, without $share/group/ and without
 * placeholders. As in MQTT, "#" does not match topics that start with "$". One
 * invalid filter voids the whole answer.
 */
export class TopicRules {
  /**
   * A topic must match one of these, and a subscription must lie wholly within
   * one. Empty: nothing is allowed.
   */
  allow: string[] = [];
  /**
   * These win over allow. A subscription that lies wholly within one is
   * refused; one that only overlaps it is granted, less the matching topics.
   */
  deny: string[] = [];

  decode(r: Reader): this {
    while (r.next()) {
      switch (r.field) {
        case 1: this.allow.push(r.string()); break;
        case 2: this.deny.push(r.string()); break;
        default: r.skip();
      }
    }
    return this;
  }

  encode(w: Writer): void {
    w.strings(1, this.allow);
    w.strings(2, this.deny);
  }
}

/** RateLimits bound what one client publishes and is sent. 0 leaves the broker's own limit, if any. */
export class RateLimits {
  /** PUBLISH packets from the client a second. */
  messagesPerSecond: u32 = 0;
  /** Bytes of those packets a second. */
  bytesPerSecond: u64 = 0;
  /** PUBLISH packets to the client a second. */
  messagesOutPerSecond: u32 = 0;
  /** Bytes of those packets a second. */
  bytesOutPerSecond: u64 = 0;

  decode(r: Reader): this {
    while (r.next()) {
      switch (r.field) {
        case 1: this.messagesPerSecond = r.uint32(); break;
        case 2: this.bytesPerSecond = r.uint64(); break;
        case 3: this.messagesOutPerSecond = r.uint32(); break;
        case 4: this.bytesOutPerSecond = r.uint64(); break;
        default: r.skip();
      }
    }
    return this;
  }

  encode(w: Writer): void {
    w.uint32(1, this.messagesPerSecond);
    w.uint64(2, this.bytesPerSecond);
    w.uint32(3, this.messagesOutPerSecond);
    w.uint64(4, this.bytesOutPerSecond);
  }
}

/** InitRequest is the first call to an instance. An error refuses the start. */
export class InitRequest {
  /** The extension's name in the broker's configuration. */
  name: string = "";
  /** The extension's own configuration as JSON; "{}" if it has none. */
  config: string = "";
  /**
   * The contents of the extension's configured files, by configured path. A file
   * in a configured folder is under that folder's path, a slash and its own.
   */
  files: Map<string, Uint8Array> = new Map<string, Uint8Array>();
  /** This node's name in its cluster. Empty: it is the only node. */
  node: string = "";
  /** The topic filters that the broker's configuration sends to it. */
  deliverFilters: string[] = [];
  /** The kinds of client event that the broker's configuration sends to it. */
  deliverEvents: EventKind[] = [];
  /** The topic filters within which it may publish. Empty: it may not. */
  publishFilters: string[] = [];

  decode(r: Reader): this {
    while (r.next()) {
      switch (r.field) {
        case 1: this.name = r.string(); break;
        case 2: this.config = r.string(); break;
        case 3: r.entry(this.files); break;
        case 4: this.node = r.string(); break;
        case 5: this.deliverFilters.push(r.string()); break;
        case 6: r.enumerations(this.deliverEvents); break;
        case 7: this.publishFilters.push(r.string()); break;
        default: r.skip();
      }
    }
    return this;
  }

  encode(w: Writer): void {
    w.string(1, this.name);
    w.string(2, this.config);
    w.map(3, this.files);
    w.string(4, this.node);
    w.strings(5, this.deliverFilters);
    w.enumerations(6, this.deliverEvents);
    w.strings(7, this.publishFilters);
  }
}

/** InitResponse declares what the extension wants to be called for. */
export class InitResponse {
  /** The broker calls these and no others. */
  hooks: Hook[] = [];
  /** The extension's own version, for operators. */
  version: string = "";
  /** With INTERCEPT: the topic filters whose messages it gets. */
  interceptFilters: string[] = [];
  /**
   * With DELIVER: the topic filters whose messages it gets, unless the broker's
   * configuration names others.
   */
  deliverFilters: string[] = [];
  /**
   * With DELIVER: the kinds of client event that it gets, unless the broker's
   * configuration names others.
   */
  deliverEvents: EventKind[] = [];
  /** With RUN: run on one node at a time, under a lease, instead of on each. */
  runOnOneNode: bool = false;
  /** With TICK: the time between calls. */
  tickIntervalMs: u32 = 0;
  /** With COMMAND: the operations that it offers. */
  commands: CommandInfo[] = [];

  decode(r: Reader): this {
    while (r.next()) {
      switch (r.field) {
        case 1: r.enumerations(this.hooks); break;
        case 2: this.version = r.string(); break;
        case 3: this.interceptFilters.push(r.string()); break;
        case 4: this.deliverFilters.push(r.string()); break;
        case 5: r.enumerations(this.deliverEvents); break;
        case 6: this.runOnOneNode = r.bool(); break;
        case 7: this.tickIntervalMs = r.uint32(); break;
        case 8: this.commands.push(new CommandInfo().decode(r.nested())); break;
        default: r.skip();
      }
    }
    return this;
  }

  encode(w: Writer): void {
    w.enumerations(1, this.hooks);
    w.string(2, this.version);
    w.strings(3, this.interceptFilters);
    w.strings(4, this.deliverFilters);
    w.enumerations(5, this.deliverEvents);
    w.bool(6, this.runOnOneNode);
    w.uint32(7, this.tickIntervalMs);
    w.messages(8, this.commands);
  }
}

/** CloseRequest is the last call to an instance: finish and release everything. */
export class CloseRequest {
  decode(r: Reader): this {
    while (r.next()) r.skip();
    return this;
  }

  encode(_: Writer): void {}
}

/** CloseResponse says that the instance has drained. */
export class CloseResponse {
  decode(r: Reader): this {
    while (r.next()) r.skip();
    return this;
  }

  encode(_: Writer): void {}
}

/** AuthenticateRequest is a CONNECT, or a later step of MQTT 5 authentication. */
export class AuthenticateRequest {
  /** Who is asking. Only cert, ip, port and listener are more than its own claim. */
  client: Client = new Client();
  /** The password in CONNECT. Empty if there was none. Never log it. */
  password: Uint8Array = NO_BYTES;
  /**
   * The MQTT 5 Authentication Method. Empty: none. Answer NEXT to a method that
   * you do not know.
   */
  authMethod: string = "";
  /** The Authentication Data of this step. Never log it. */
  authData: Uint8Array = NO_BYTES;
  /** The state of the challenge that this step replies to. */
  state: Uint8Array = NO_BYTES;
  /** How many challenges this exchange has had: 0 in its first call. */
  step: u32 = 0;
  /** Whether a connected client started this exchange. */
  reauthentication: bool = false;
  /** The User Properties in CONNECT. */
  userProperties: Pair[] = [];
  /** The Clean Start, or Clean Session, flag. */
  cleanStart: bool = false;

  decode(r: Reader): this {
    while (r.next()) {
      switch (r.field) {
        case 1: this.client.decode(r.nested()); break;
        case 2: this.password = r.bytes(); break;
        case 3: this.authMethod = r.string(); break;
        case 4: this.authData = r.bytes(); break;
        case 5: this.state = r.bytes(); break;
        case 6: this.step = r.uint32(); break;
        case 7: this.reauthentication = r.bool(); break;
        case 8: this.userProperties.push(new Pair().decode(r.nested())); break;
        case 9: this.cleanStart = r.bool(); break;
        default: r.skip();
      }
    }
    return this;
  }

  encode(w: Writer): void {
    w.message<Client>(1, this.client);
    w.bytes(2, this.password);
    w.string(3, this.authMethod);
    w.bytes(4, this.authData);
    w.bytes(5, this.state);
    w.uint32(6, this.step);
    w.bool(7, this.reauthentication);
    w.messages(8, this.userProperties);
    w.bool(9, this.cleanStart);
  }
}

/** AuthenticateResponse is an authenticator's answer. */
export class AuthenticateResponse {
  /** Required. */
  decision: Decision = Decision.Unspecified;
  /** With ALLOW. Absent: the defaults of every field. */
  grant: Grant | null = null;
  /** With DENY. */
  refusal: Refusal = Refusal.Unspecified;
  /**
   * With DENY, NEXT or UNAVAILABLE: why, for the broker's log if the client is
   * refused. The client never sees it.
   */
  reason: string = "";
  /**
   * With CHALLENGE or ALLOW: Authentication Data for a client that named a
   * method, up to 65,535 bytes.
   */
  authData: Uint8Array = NO_BYTES;
  /**
   * With CHALLENGE: up to 65,535 bytes that come back with the client's reply.
   * They stay in the broker.
   */
  state: Uint8Array = NO_BYTES;

  decode(r: Reader): this {
    while (r.next()) {
      switch (r.field) {
        case 1: this.decision = r.enumeration(); break;
        case 2: this.grant = new Grant().decode(r.nested()); break;
        case 3: this.refusal = r.enumeration(); break;
        case 4: this.reason = r.string(); break;
        case 5: this.authData = r.bytes(); break;
        case 6: this.state = r.bytes(); break;
        default: r.skip();
      }
    }
    return this;
  }

  encode(w: Writer): void {
    w.enumeration(1, this.decision);
    w.message<Grant>(2, this.grant);
    w.enumeration(3, this.refusal);
    w.string(4, this.reason);
    w.bytes(5, this.authData);
    w.bytes(6, this.state);
  }
}

/** AuthorizeRequest asks about something that the client's Grant allows. */
export class AuthorizeRequest {
  /** Who is asking. It may be offline, when subscriptions are rechecked. */
  client: Client = new Client();
  /** What it wants to do. */
  action: Action = Action.Unspecified;
  /** A topic name with any alias resolved, or a filter without $share/group/. */
  topic: string = "";
  /** The message's QoS, or the subscription's highest. */
  qos: u32 = 0;
  /** The message's retain flag. */
  retain: bool = false;
  /** The group of a shared subscription. */
  shareGroup: string = "";

  decode(r: Reader): this {
    while (r.next()) {
      switch (r.field) {
        case 1: this.client.decode(r.nested()); break;
        case 2: this.action = r.enumeration(); break;
        case 3: this.topic = r.string(); break;
        case 4: this.qos = r.uint32(); break;
        case 5: this.retain = r.bool(); break;
        case 6: this.shareGroup = r.string(); break;
        default: r.skip();
      }
    }
    return this;
  }

  encode(w: Writer): void {
    w.message<Client>(1, this.client);
    w.enumeration(2, this.action);
    w.string(3, this.topic);
    w.uint32(4, this.qos);
    w.bool(5, this.retain);
    w.string(6, this.shareGroup);
  }
}

/** AuthorizeResponse is an authorizer's answer. */
export class AuthorizeResponse {
  /** ALLOW, DENY or UNAVAILABLE. All but ALLOW refuse. */
  decision: Decision = Decision.Unspecified;
  /** Why not, for the broker's log. */
  reason: string = "";
  /**
   * How long this connection may reuse the answer. Absent: until a reload or a
   * Recheck. 0: not at all.
   */
  cacheMs: i64 /* -1: absent */ = -1;
  /**
   * With an allowed subscription: it receives only topics that these allow.
   * Absent: all that its filter matches. A shared subscription is refused unless
   * they allow all of it.
   */
  narrow: TopicRules | null = null;

  decode(r: Reader): this {
    while (r.next()) {
      switch (r.field) {
        case 1: this.decision = r.enumeration(); break;
        case 2: this.reason = r.string(); break;
        case 3: this.cacheMs = r.uint32(); break;
        case 4: this.narrow = new TopicRules().decode(r.nested()); break;
        default: r.skip();
      }
    }
    return this;
  }

  encode(w: Writer): void {
    w.enumeration(1, this.decision);
    w.string(2, this.reason);
    w.optional(3, this.cacheMs);
    w.message<TopicRules>(4, this.narrow);
  }
}

/** InterceptRequest holds authorized messages that are not stored yet. */
export class InterceptRequest {
  /** In each publisher's order. */
  messages: Message[] = [];

  decode(r: Reader): this {
    while (r.next()) {
      switch (r.field) {
        case 1: this.messages.push(new Message().decode(r.nested())); break;
        default: r.skip();
      }
    }
    return this;
  }

  encode(w: Writer): void {
    w.messages(1, this.messages);
  }
}

/** InterceptResponse says what becomes of each message. */
export class InterceptResponse {
  /** One for each message, in order. Any other count rejects them all. */
  results: Interception[] = [];

  decode(r: Reader): this {
    while (r.next()) {
      switch (r.field) {
        case 1: this.results.push(new Interception().decode(r.nested())); break;
        default: r.skip();
      }
    }
    return this;
  }

  encode(w: Writer): void {
    w.messages(1, this.results);
  }
}

/** Interception is the fate of one message. */
export class Interception {
  /** Required. */
  outcome: InterceptionOutcome = InterceptionOutcome.Unspecified;
  /** With REPLACE: the whole new message. */
  replacement: Message | null = null;
  /** With REJECT: why, for the broker's log. */
  reason: string = "";

  decode(r: Reader): this {
    while (r.next()) {
      switch (r.field) {
        case 1: this.outcome = r.enumeration(); break;
        case 2: this.replacement = new Message().decode(r.nested()); break;
        case 3: this.reason = r.string(); break;
        default: r.skip();
      }
    }
    return this;
  }

  encode(w: Writer): void {
    w.enumeration(1, this.outcome);
    w.message<Message>(2, this.replacement);
    w.string(3, this.reason);
  }
}

/** Event is something that happened to a client. */
export class Event {
  /** What happened. */
  kind: EventKind = EventKind.Unspecified;
  /** To whom. */
  client: Client = new Client();
  /** When. */
  timeUnixMs: i64 = 0;
  /** With SUBSCRIBED and UNSUBSCRIBED: the topic filter. */
  filter: string = "";
  /** With DISCONNECTED and REFUSED: why, such as "keep_alive_timeout". */
  cause: string = "";
  /** Opaque, and the same in every attempt to deliver this event. */
  id: string = "";

  decode(r: Reader): this {
    while (r.next()) {
      switch (r.field) {
        case 1: this.kind = r.enumeration(); break;
        case 2: this.client.decode(r.nested()); break;
        case 3: this.timeUnixMs = r.int64(); break;
        case 4: this.filter = r.string(); break;
        case 5: this.cause = r.string(); break;
        case 6: this.id = r.string(); break;
        default: r.skip();
      }
    }
    return this;
  }

  encode(w: Writer): void {
    w.enumeration(1, this.kind);
    w.message<Client>(2, this.client);
    w.int64(3, this.timeUnixMs);
    w.string(4, this.filter);
    w.string(5, this.cause);
    w.string(6, this.id);
  }
}

/** Delivery is one item for a sink. Exactly one of message and event is set. */
export class Delivery {
  /** A stored message. */
  message: Message | null = null;
  /** A client event. */
  event: Event | null = null;
  /** How many earlier attempts are known to have failed. */
  retries: u32 = 0;

  decode(r: Reader): this {
    while (r.next()) {
      switch (r.field) {
        case 1: this.message = new Message().decode(r.nested()); break;
        case 2: this.event = new Event().decode(r.nested()); break;
        case 3: this.retries = r.uint32(); break;
        default: r.skip();
      }
    }
    return this;
  }

  encode(w: Writer): void {
    w.message<Message>(1, this.message);
    w.message<Event>(2, this.event);
    w.uint32(3, this.retries);
  }
}

/**
 * DeliverRequest is a batch for a sink. Each item comes at least once; an error
 * means RETRY for all of them.
 */
export class DeliverRequest {
  /** In each publisher's order. */
  deliveries: Delivery[] = [];

  decode(r: Reader): this {
    while (r.next()) {
      switch (r.field) {
        case 1: this.deliveries.push(new Delivery().decode(r.nested())); break;
        default: r.skip();
      }
    }
    return this;
  }

  encode(w: Writer): void {
    w.messages(1, this.deliveries);
  }
}

/** DeliverResponse says what became of each item. */
export class DeliverResponse {
  /** One for each delivery, in order. Any other count retries them all. */
  receipts: Receipt[] = [];

  decode(r: Reader): this {
    while (r.next()) {
      switch (r.field) {
        case 1: this.receipts.push(new Receipt().decode(r.nested())); break;
        default: r.skip();
      }
    }
    return this;
  }

  encode(w: Writer): void {
    w.messages(1, this.receipts);
  }
}

/** Receipt is the fate of one delivery. */
export class Receipt {
  /** Required. */
  outcome: ReceiptOutcome = ReceiptOutcome.Unspecified;
  /** With RETRY or REJECT: why, for operators. */
  reason: string = "";
  /** With RETRY: the least time to wait. 0: the broker's own back-off. */
  retryAfterMs: u32 = 0;

  decode(r: Reader): this {
    while (r.next()) {
      switch (r.field) {
        case 1: this.outcome = r.enumeration(); break;
        case 2: this.reason = r.string(); break;
        case 3: this.retryAfterMs = r.uint32(); break;
        default: r.skip();
      }
    }
    return this;
  }

  encode(w: Writer): void {
    w.enumeration(1, this.outcome);
    w.string(2, this.reason);
    w.uint32(3, this.retryAfterMs);
  }
}

/**
 * RunRequest starts a source's loop. The call lasts until the broker cancels it;
 * one that ends sooner is made again after a back-off.
 */
export class RunRequest {
  /** Grows each time the lease changes hands. 0 without run_on_one_node. */
  leaseEpoch: u64 = 0;

  decode(r: Reader): this {
    while (r.next()) {
      switch (r.field) {
        case 1: this.leaseEpoch = r.uint64(); break;
        default: r.skip();
      }
    }
    return this;
  }

  encode(w: Writer): void {
    w.uint64(1, this.leaseEpoch);
  }
}

/** RunResponse says that the loop has stopped. */
export class RunResponse {
  decode(r: Reader): this {
    while (r.next()) r.skip();
    return this;
  }

  encode(_: Writer): void {}
}

/** TickRequest asks for periodic work, such as refreshing keys. */
export class TickRequest {
  decode(r: Reader): this {
    while (r.next()) r.skip();
    return this;
  }

  encode(_: Writer): void {}
}

/** TickResponse is the extension's health. */
export class TickResponse {
  /** What is wrong, for operators. Empty: healthy. */
  problem: string = "";

  decode(r: Reader): this {
    while (r.next()) {
      switch (r.field) {
        case 1: this.problem = r.string(); break;
        default: r.skip();
      }
    }
    return this;
  }

  encode(w: Writer): void {
    w.string(1, this.problem);
  }
}

/** CommandInfo declares an operation for operators. */
export class CommandInfo {
  /** Unique within the extension. */
  name: string = "";
  /** One line that says what it does. */
  summary: string = "";
  /** Whether it changes nothing, so that a read-only operator may call it. */
  readOnly: bool = false;
  /** A JSON Schema for its input. Empty: any JSON. */
  inputSchema: string = "";

  decode(r: Reader): this {
    while (r.next()) {
      switch (r.field) {
        case 1: this.name = r.string(); break;
        case 2: this.summary = r.string(); break;
        case 3: this.readOnly = r.bool(); break;
        case 4: this.inputSchema = r.string(); break;
        default: r.skip();
      }
    }
    return this;
  }

  encode(w: Writer): void {
    w.string(1, this.name);
    w.string(2, this.summary);
    w.bool(3, this.readOnly);
    w.string(4, this.inputSchema);
  }
}

/** CommandRequest calls a declared operation. */
export class CommandRequest {
  /** The name in its CommandInfo. */
  name: string = "";
  /** JSON. */
  input: string = "";

  decode(r: Reader): this {
    while (r.next()) {
      switch (r.field) {
        case 1: this.name = r.string(); break;
        case 2: this.input = r.string(); break;
        default: r.skip();
      }
    }
    return this;
  }

  encode(w: Writer): void {
    w.string(1, this.name);
    w.string(2, this.input);
  }
}

/** CommandResponse is an operation's result. */
export class CommandResponse {
  /** JSON. */
  output: string = "";
  /** Why the input was refused, for the operator. Empty: it succeeded. */
  problem: string = "";

  decode(r: Reader): this {
    while (r.next()) {
      switch (r.field) {
        case 1: this.output = r.string(); break;
        case 2: this.problem = r.string(); break;
        default: r.skip();
      }
    }
    return this;
  }

  encode(w: Writer): void {
    w.string(1, this.output);
    w.string(2, this.problem);
  }
}

/** LogRequest writes a line to the broker's log, under the extension's name. */
export class LogRequest {
  /** As in Go's log/slog: -4 debug, 0 info, 4 warning, 8 error. */
  level: i32 = 0;
  /** The line's text. */
  message: string = "";
  /** The line's structured fields. */
  fields: Pair[] = [];

  decode(r: Reader): this {
    while (r.next()) {
      switch (r.field) {
        case 1: this.level = r.sint32(); break;
        case 2: this.message = r.string(); break;
        case 3: this.fields.push(new Pair().decode(r.nested())); break;
        default: r.skip();
      }
    }
    return this;
  }

  encode(w: Writer): void {
    w.sint32(1, this.level);
    w.string(2, this.message);
    w.messages(3, this.fields);
  }
}

/** LogResponse is empty. */
export class LogResponse {
  decode(r: Reader): this {
    while (r.next()) r.skip();
    return this;
  }

  encode(_: Writer): void {}
}

/** MetricRequest records a measurement. */
export class MetricRequest {
  /** The same in every request with this name. */
  kind: MetricRequestKind = MetricRequestKind.Unspecified;
  /** Lower-case letters, digits and underscores. The broker adds a prefix. */
  name: string = "";
  /** The measurement. */
  value: f64 = 0;
  /** Few distinct values each: never a client ID or a topic. */
  labels: Map<string, string> = new Map<string, string>();

  decode(r: Reader): this {
    while (r.next()) {
      switch (r.field) {
        case 1: this.kind = r.enumeration(); break;
        case 2: this.name = r.string(); break;
        case 3: this.value = r.double(); break;
        case 4: r.entry(this.labels); break;
        default: r.skip();
      }
    }
    return this;
  }

  encode(w: Writer): void {
    w.enumeration(1, this.kind);
    w.string(2, this.name);
    w.double(3, this.value);
    w.map(4, this.labels);
  }
}

/** MetricResponse is empty. */
export class MetricResponse {
  decode(r: Reader): this {
    while (r.next()) r.skip();
    return this;
  }

  encode(_: Writer): void {}
}

/** Entry is a key with its value. */
export class Entry {
  /** Not empty. */
  key: string = "";
  /** Any bytes. */
  value: Uint8Array = NO_BYTES;

  decode(r: Reader): this {
    while (r.next()) {
      switch (r.field) {
        case 1: this.key = r.string(); break;
        case 2: this.value = r.bytes(); break;
        default: r.skip();
      }
    }
    return this;
  }

  encode(w: Writer): void {
    w.string(1, this.key);
    w.bytes(2, this.value);
  }
}

/** GetRequest reads one key. */
export class GetRequest {
  /** Where to look. */
  space: Space = Space.Unspecified;
  /** What to look for. */
  key: string = "";

  decode(r: Reader): this {
    while (r.next()) {
      switch (r.field) {
        case 1: this.space = r.enumeration(); break;
        case 2: this.key = r.string(); break;
        default: r.skip();
      }
    }
    return this;
  }

  encode(w: Writer): void {
    w.enumeration(1, this.space);
    w.string(2, this.key);
  }
}

/** GetResponse holds what was found. */
export class GetResponse {
  /** Absent if the key is not set. */
  entry: Entry | null = null;

  decode(r: Reader): this {
    while (r.next()) {
      switch (r.field) {
        case 1: this.entry = new Entry().decode(r.nested()); break;
        default: r.skip();
      }
    }
    return this;
  }

  encode(w: Writer): void {
    w.message<Entry>(1, this.entry);
  }
}

/** PutRequest sets one key. The last write wins. */
export class PutRequest {
  /** Where to write. */
  space: Space = Space.Unspecified;
  /** What to write. */
  entry: Entry | null = null;
  /** With CACHE: when to forget the entry. 0: only to make room. */
  ttlMs: u64 = 0;

  decode(r: Reader): this {
    while (r.next()) {
      switch (r.field) {
        case 1: this.space = r.enumeration(); break;
        case 2: this.entry = new Entry().decode(r.nested()); break;
        case 3: this.ttlMs = r.uint64(); break;
        default: r.skip();
      }
    }
    return this;
  }

  encode(w: Writer): void {
    w.enumeration(1, this.space);
    w.message<Entry>(2, this.entry);
    w.uint64(3, this.ttlMs);
  }
}

/** PutResponse says that the write is done, and durable in REPLICATED. */
export class PutResponse {
  decode(r: Reader): this {
    while (r.next()) r.skip();
    return this;
  }

  encode(_: Writer): void {}
}

/** DeleteRequest removes one key, which need not be set. */
export class DeleteRequest {
  /** Where to remove it. */
  space: Space = Space.Unspecified;
  /** What to remove. */
  key: string = "";

  decode(r: Reader): this {
    while (r.next()) {
      switch (r.field) {
        case 1: this.space = r.enumeration(); break;
        case 2: this.key = r.string(); break;
        default: r.skip();
      }
    }
    return this;
  }

  encode(w: Writer): void {
    w.enumeration(1, this.space);
    w.string(2, this.key);
  }
}

/** DeleteResponse says that the key is gone. */
export class DeleteResponse {
  decode(r: Reader): this {
    while (r.next()) r.skip();
    return this;
  }

  encode(_: Writer): void {}
}

/** ListRequest reads a page of the REPLICATED space, in key order. */
export class ListRequest {
  /** Only keys that start with this. */
  prefix: string = "";
  /** Only keys that sort after this, such as the last of the page before. */
  after: string = "";
  /** The most entries to return. 0: the broker's choice. */
  limit: u32 = 0;

  decode(r: Reader): this {
    while (r.next()) {
      switch (r.field) {
        case 1: this.prefix = r.string(); break;
        case 2: this.after = r.string(); break;
        case 3: this.limit = r.uint32(); break;
        default: r.skip();
      }
    }
    return this;
  }

  encode(w: Writer): void {
    w.string(1, this.prefix);
    w.string(2, this.after);
    w.uint32(3, this.limit);
  }
}

/** ListResponse is a page of entries. */
export class ListResponse {
  /** In key order. */
  entries: Entry[] = [];
  /** Whether another page follows. */
  more: bool = false;

  decode(r: Reader): this {
    while (r.next()) {
      switch (r.field) {
        case 1: this.entries.push(new Entry().decode(r.nested())); break;
        case 2: this.more = r.bool(); break;
        default: r.skip();
      }
    }
    return this;
  }

  encode(w: Writer): void {
    w.messages(1, this.entries);
    w.bool(2, this.more);
  }
}

/**
 * HttpRequest asks a host that the extension's configuration allows. The same
 * list binds redirects.
 */
export class HttpRequest {
  /** Empty: GET. */
  method: string = "";
  /** An absolute http or https URL. */
  url: string = "";
  /** The request's headers. */
  headers: Pair[] = [];
  /** The request's body. */
  body: Uint8Array = NO_BYTES;
  /** Shortens the configured time-out. 0: leave it. */
  timeoutMs: u32 = 0;
  /**
   * Return a redirect as the reply. Following one can turn a POST into a GET
   * of some other page, whose success means nothing.
   */
  noRedirects: bool = false;

  decode(r: Reader): this {
    while (r.next()) {
      switch (r.field) {
        case 1: this.method = r.string(); break;
        case 2: this.url = r.string(); break;
        case 3: this.headers.push(new Pair().decode(r.nested())); break;
        case 4: this.body = r.bytes(); break;
        case 5: this.timeoutMs = r.uint32(); break;
        case 6: this.noRedirects = r.bool(); break;
        default: r.skip();
      }
    }
    return this;
  }

  encode(w: Writer): void {
    w.string(1, this.method);
    w.string(2, this.url);
    w.messages(3, this.headers);
    w.bytes(4, this.body);
    w.uint32(5, this.timeoutMs);
    w.bool(6, this.noRedirects);
  }
}

/** HttpResponse is the server's reply, whatever its status. */
export class HttpResponse {
  /** The HTTP status code. */
  status: u32 = 0;
  /** The reply's headers. */
  headers: Pair[] = [];
  /** The whole body. One over the configured size is an error. */
  body: Uint8Array = NO_BYTES;

  decode(r: Reader): this {
    while (r.next()) {
      switch (r.field) {
        case 1: this.status = r.uint32(); break;
        case 2: this.headers.push(new Pair().decode(r.nested())); break;
        case 3: this.body = r.bytes(); break;
        default: r.skip();
      }
    }
    return this;
  }

  encode(w: Writer): void {
    w.uint32(1, this.status);
    w.messages(2, this.headers);
    w.bytes(3, this.body);
  }
}

/**
 * RecheckRequest drops the cached Authorize answers of matching clients, and
 * authorizes their live and offline subscriptions again. A client must match
 * every field that is set, so an empty request matches all.
 */
export class RecheckRequest {
  /** One of these client IDs. */
  clientIds: string[] = [];
  /** One of these identities. */
  identities: string[] = [];
  /** All of these attributes. */
  attributes: Map<string, string> = new Map<string, string>();
  /**
   * Only this node's connections and its share of the offline sessions. Set it in
   * what every node does by itself, such as Tick.
   */
  thisNodeOnly: bool = false;

  decode(r: Reader): this {
    while (r.next()) {
      switch (r.field) {
        case 1: this.clientIds.push(r.string()); break;
        case 2: this.identities.push(r.string()); break;
        case 3: r.entry(this.attributes); break;
        case 4: this.thisNodeOnly = r.bool(); break;
        default: r.skip();
      }
    }
    return this;
  }

  encode(w: Writer): void {
    w.strings(1, this.clientIds);
    w.strings(2, this.identities);
    w.map(3, this.attributes);
    w.bool(4, this.thisNodeOnly);
  }
}

/** RecheckResponse says that the recheck has begun. */
export class RecheckResponse {
  decode(r: Reader): this {
    while (r.next()) r.skip();
    return this;
  }

  encode(_: Writer): void {}
}

/** PublishRequest publishes messages, with the extension as their origin. */
export class PublishRequest {
  /** Delivered in this order. */
  messages: Message[] = [];
  /**
   * Leave out each message that the broker will never take, as one that is too
   * large or outside the publish filters, instead of failing the call. An error
   * is then worth a retry.
   */
  skipInvalid: bool = false;

  decode(r: Reader): this {
    while (r.next()) {
      switch (r.field) {
        case 1: this.messages.push(new Message().decode(r.nested())); break;
        case 2: this.skipInvalid = r.bool(); break;
        default: r.skip();
      }
    }
    return this;
  }

  encode(w: Writer): void {
    w.messages(1, this.messages);
    w.bool(2, this.skipInvalid);
  }
}

/**
 * PublishResponse says that every message is stored, but for those that it
 * lists. After an error, any of them may have been.
 */
export class PublishResponse {
  /** With skip_invalid: the messages that were left out, in order. */
  skipped: Skipped[] = [];

  decode(r: Reader): this {
    while (r.next()) {
      switch (r.field) {
        case 1: this.skipped.push(new Skipped().decode(r.nested())); break;
        default: r.skip();
      }
    }
    return this;
  }

  encode(w: Writer): void {
    w.messages(1, this.skipped);
  }
}

/** Skipped is a message that the broker will never take. */
export class Skipped {
  /** Its place in the request, from 0. */
  index: u32 = 0;
  /** What is wrong with it, for operators. */
  reason: string = "";

  decode(r: Reader): this {
    while (r.next()) {
      switch (r.field) {
        case 1: this.index = r.uint32(); break;
        case 2: this.reason = r.string(); break;
        default: r.skip();
      }
    }
    return this;
  }

  encode(w: Writer): void {
    w.uint32(1, this.index);
    w.string(2, this.reason);
  }
}
