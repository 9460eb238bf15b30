// The module that sdk.test.js drives, whose commands try one part of the SDK each.
// Its other hooks are for ../../testdata/guest.yaml.

import {
  AuthenticateRequest,
  AuthorizeRequest,
  AuthorizeResponse,
  CommandRequest,
  CommandResponse,
  Decision,
  DeliverRequest,
  DeliverResponse,
  Extension,
  fromUtf8,
  Hook,
  Host,
  InitRequest,
  InitResponse,
  Interception,
  InterceptionOutcome,
  Json,
  Log,
  LogRequest,
  Message,
  MetricRequest,
  MetricRequestKind,
  nowUnixMs,
  Receipt,
  ReceiptOutcome,
  randomBytes,
  register,
  Space,
  sameSecret,
  TickRequest,
  TickResponse,
  toUtf8,
  validLevel,
} from "../index";
import { encode, Reader } from "../wire";

export { handle, weir_abi_1_protobuf } from "../index";

function roundTrip<T>(hex: string): string {
  const data = new Uint8Array(hex.length / 2);
  for (let i = 0; i < data.length; i++) data[i] = u8.parse(hex.substr(2 * i, 2), 16);
  const written = encode(instantiate<T>().decode(new Reader(data)));
  return written.reduce<string>((all, byte) => all + byte.toString(16).padStart(2, "0"), "");
}

function readConfig(text: string): string {
  const config = Json.parse(text, "config").only(["name", "ports", "on"]);
  const ports = config
    .get("ports")
    .list()
    .map<string>((port: Json): string => port.number().toString());
  return `[${Json.quote(config.get("name").text("none"))}, [${ports.join()}], ${config.get("on").bool()}]`;
}

function lookUp(key: string): string {
  const result = Host.get({ space: Space.Cache, key: key });
  const error = result.error;
  if (error !== null) {
    Log.warn(error);
    return "failed";
  }
  const entry = result.unwrap().entry;
  return entry ? fromUtf8(entry.value) : "absent";
}

function run(name: string, input: string): string {
  if (name === "InitRequest") return roundTrip<InitRequest>(input);
  if (name === "InitResponse") return roundTrip<InitResponse>(input);
  if (name === "AuthenticateRequest") return roundTrip<AuthenticateRequest>(input);
  if (name === "AuthorizeResponse") return roundTrip<AuthorizeResponse>(input);
  if (name === "DeliverRequest") return roundTrip<DeliverRequest>(input);
  if (name === "LogRequest") return roundTrip<LogRequest>(input);
  if (name === "MetricRequest") return roundTrip<MetricRequest>(input);
  if (name === "config") return readConfig(input);
  if (name === "get") return lookUp(input);
  if (name === "level") return validLevel(input).toString();
  if (name === "secret") return sameSecret(toUtf8(input), toUtf8("abc")).toString();
  throw new Error(`no command ${name}`);
}

function forward(message: Message | null): Receipt {
  if (!message) return { outcome: ReceiptOutcome.Reject, reason: "an event" };
  const reply = Host.http({ method: "POST", url: `https://${message.topic}`, body: message.payload });
  const error = reply.error;
  if (error !== null) return { outcome: ReceiptOutcome.Retry, reason: error };
  Host.publish({ messages: [{ topic: "replies", payload: reply.unwrap().body }] }).unwrap();
  return { outcome: ReceiptOutcome.Done };
}

class Probe extends Extension {
  init(_request: InitRequest): InitResponse {
    return { hooks: [Hook.Command, Hook.Intercept, Hook.Authorize, Hook.Deliver, Hook.Tick] };
  }

  authorize(request: AuthorizeRequest): AuthorizeResponse {
    return { decision: Decision.Allow, cacheMs: 0, narrow: { allow: [`${request.topic}/${request.client.id}`] } };
  }

  deliver(request: DeliverRequest): DeliverResponse {
    const response = new DeliverResponse();
    for (let i = 0; i < request.deliveries.length; i++) response.receipts.push(forward(request.deliveries[i].message));
    return response;
  }

  tick(_request: TickRequest): TickResponse {
    const old = Host.list({ prefix: "old/" }).unwrap().entries;
    for (let i = 0; i < old.length; i++) {
      Host.delete({ space: Space.Replicated, key: old[i].key }).unwrap();
      Host.recheck({ identities: [old[i].key] }).unwrap();
    }
    const found = Host.get({ space: Space.Replicated, key: "kept" }).unwrap().entry;
    if (found) Host.put({ space: Space.Replicated, entry: { key: "copy", value: found.value } }).unwrap();
    Host.metric({ kind: MetricRequestKind.Counter, name: "ticks", value: 1 }).unwrap();
    Log.warn("ticked");
    const real = randomBytes(16).some((byte) => byte > 0) && nowUnixMs() > 1_700_000_000_000;
    return { problem: `real: ${real}` };
  }

  command(request: CommandRequest): CommandResponse {
    return { output: run(request.name, request.input) };
  }

  intercept(message: Message): Interception {
    return { outcome: message.retain ? InterceptionOutcome.Reject : InterceptionOutcome.Keep };
  }
}

register(new Probe());
