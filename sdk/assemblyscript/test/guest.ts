// The module that sdk.test.js drives. Its commands try one part of the SDK each.

import {
  AuthenticateRequest,
  AuthorizeResponse,
  CommandRequest,
  CommandResponse,
  DeliverRequest,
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
  register,
  Space,
  sameSecret,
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

class Probe extends Extension {
  init(_request: InitRequest): InitResponse {
    return { hooks: [Hook.Command, Hook.Intercept] };
  }

  command(request: CommandRequest): CommandResponse {
    return { output: run(request.name, request.input) };
  }

  intercept(message: Message): Interception {
    return { outcome: message.retain ? InterceptionOutcome.Reject : InterceptionOutcome.Keep };
  }
}

register(new Probe());
