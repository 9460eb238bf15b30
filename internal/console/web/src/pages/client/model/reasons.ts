// MQTT's reason codes, in words.

const reasons: Partial<Record<number, string>> = {
  0x10: "No matching subscribers",
  0x80: "Unspecified error",
  0x81: "Malformed packet",
  0x82: "Protocol error",
  0x83: "Implementation specific error",
  0x84: "Unsupported protocol version",
  0x85: "Client identifier not valid",
  0x86: "Bad user name or password",
  0x87: "Not authorized",
  0x88: "Server unavailable",
  0x89: "Server busy",
  0x8a: "Banned",
  0x8b: "Server shutting down",
  0x8c: "Bad authentication method",
  0x8d: "Keep alive timeout",
  0x8e: "Session taken over by another connection with this client ID",
  0x8f: "Topic filter invalid",
  0x90: "Topic name invalid",
  0x91: "Packet identifier in use",
  0x92: "Packet identifier not found",
  0x93: "Receive maximum exceeded",
  0x94: "Topic alias invalid",
  0x95: "Packet too large",
  0x96: "Message rate too high",
  0x97: "Quota exceeded",
  0x98: "Administrative action",
  0x99: "Payload format invalid",
  0x9a: "Retain not supported",
  0x9b: "QoS not supported",
  0x9c: "Use another server",
  0x9d: "Server moved",
  0x9e: "Shared subscriptions not supported",
  0x9f: "Connection rate exceeded",
  0xa0: "Maximum connect time",
  0xa1: "Subscription identifiers not supported",
  0xa2: "Wildcard subscriptions not supported",
};

/** The reason that each of MQTT 3's CONNACK return codes stands for. */
const returnCodes: Partial<Record<number, number>> = { 1: 0x84, 2: 0x85, 3: 0x88, 4: 0x86, 5: 0x87 };

/** What may be over by the next attempt. After any other, trying again would only repeat it, or fight over a client ID. */
const passing = new Set([0x00, 0x80, 0x88, 0x89, 0x8b, 0x8d, 0x96, 0x97, 0x98, 0x9c, 0x9d, 0x9f, 0xa0]);

export interface Reason {
  words: string;
  passing: boolean;
  /** Whether other credentials, or another permission, would help. */
  aboutAccess: boolean;
}

/** Takes a reason code of MQTT 5, or a return code of MQTT 3, and the broker's own words if it sent any. */
export function reasonOf(code: number, reasonString?: string): Reason {
  const reason = returnCodes[code] ?? code;
  const number = reason === code ? `0x${code.toString(16).toUpperCase().padStart(2, "0")}` : `code ${code}`;
  const name = reasons[reason] ?? "Reason";
  const more = reasonString && reasonString.toLowerCase() !== name.toLowerCase() ? `: ${reasonString}` : "";
  return { words: `${name} (${number})${more}`, passing: passing.has(reason), aboutAccess: [0x86, 0x87, 0x8a].includes(reason) };
}
