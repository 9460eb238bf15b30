// What the publish form holds, and the message that it stands for.

import { Buffer } from "buffer";
import { asApiError } from "../../../api";
import { bytesOf, textOf } from "../../../lib/payload";
import { Store } from "../../../lib/store";
import { insist, wholeNumberProblem } from "../../../ui";
import type { Message, QoS } from "./messages";
import type { Outgoing } from "./session";
import { stringProblem, topicProblem } from "./topics";

export const longestInterval = 0xffff_ffff;

export interface Draft {
  topic: string;
  payload: string;
  format: "text" | "json" | "hex" | "base64";
  qos: QoS;
  retain: boolean;
  contentType: string;
  responseTopic: string;
  correlationData: string;
  expiry: string;
  utf8: boolean;
  userProperties: [name: string, value: string][];
}

export const firstDraft: Draft = {
  topic: "hello/weir",
  payload: '{"greeting": "it works"}',
  format: "text",
  qos: 1,
  retain: false,
  contentType: "",
  responseTopic: "",
  correlationData: "",
  expiry: "",
  utf8: false,
  userProperties: [],
};

export const draft = new Store(firstDraft);

function payloadProblem({ payload, format }: Draft): string | undefined {
  if (format === "hex")
    return /^([0-9a-f]{2})*$/i.test(payload.replace(/\s/g, "")) ? undefined : "Hex is pairs of digits, such as 01 ff 7a.";
  try {
    if (format === "base64") atob(payload);
    if (format === "json") JSON.parse(payload);
  } catch (error) {
    return format === "json" ? `It is not JSON: ${asApiError(error).message}` : "It is not base64.";
  }
  return undefined;
}

function payloadOf({ payload, format }: Draft) {
  if (format === "hex") return new Uint8Array(Buffer.from(payload.replace(/\s/g, ""), "hex"));
  return new Uint8Array(bytesOf(format === "base64" ? { payload_base64: payload } : { payload }));
}

/** Those that are set. */
export function propertiesOf(d: Draft): NonNullable<Message["properties"]> {
  const pairs = d.userProperties.filter(([name, value]) => name || value);
  const byName = pairs.map(([name]) => [name, pairs.filter((pair) => pair[0] === name).map(([, value]) => value)] as const);
  return {
    ...(d.contentType && { contentType: d.contentType }),
    ...(d.responseTopic && { responseTopic: d.responseTopic }),
    ...(d.correlationData && { correlationData: Buffer.from(d.correlationData) }),
    ...(d.expiry && { messageExpiryInterval: Number(d.expiry) }),
    ...(d.utf8 && { payloadFormatIndicator: true }),
    ...(pairs.length > 0 && { userProperties: Object.fromEntries(byName) }),
  };
}

/** Throws what is wrong with its fields. */
export function outgoingOf(d: Draft, version: number): Outgoing {
  insist({ topic: topicProblem(d.topic), payload: payloadProblem(d) });
  const plain = { topic: d.topic, payload: payloadOf(d), qos: d.qos, retain: d.retain };
  if (version < 5) return plain;
  insist({
    contentType: stringProblem(d.contentType),
    responseTopic: d.responseTopic && topicProblem(d.responseTopic),
    correlationData: stringProblem(d.correlationData),
    expiry: d.expiry && wholeNumberProblem(d.expiry, 0, longestInterval),
    userProperties: d.userProperties.flat().map(stringProblem).find(Boolean),
  });
  return { ...plain, properties: propertiesOf(d) };
}

export function userPropertiesOf({ properties }: Message): Draft["userProperties"] {
  return Object.entries(properties?.userProperties ?? {}).flatMap(([name, values]) =>
    [values].flat().map((value): [string, string] => [name, value]),
  );
}

/** The form's contents that would send a message again. Correlation data that is not text is left out. */
export function draftOf(message: Message): Draft {
  const { topic, payload, qos, retain, properties = {} } = message;
  const text = textOf(payload, Infinity);
  // A text area would change the ends of lines.
  const asText = text !== undefined && !text.includes("\r");
  return {
    topic,
    payload: asText
      ? text
      : Buffer.from(payload)
          .toString("hex")
          .replace(/..(?!$)/g, "$& "),
    format: asText ? "text" : "hex",
    qos,
    retain,
    contentType: properties.contentType ?? "",
    responseTopic: properties.responseTopic ?? "",
    correlationData: textOf(properties.correlationData ?? new Uint8Array(), Infinity) ?? "",
    expiry: String(properties.messageExpiryInterval ?? ""),
    utf8: properties.payloadFormatIndicator ?? false,
    userProperties: userPropertiesOf(message),
  };
}
