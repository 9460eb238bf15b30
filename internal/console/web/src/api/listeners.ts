import type { Schemas } from "./types";

const schemes = { tcp: "mqtt", tls: "mqtts", ws: "ws", wss: "wss" };

/** Where a client on the browser's machine finds a listener. One that is bound to every interface is under the console's own host. */
export function listenerUrl({ type, address, path }: Schemas["Listener"]): string {
  return `${schemes[type]}://${address.replace(/^(0\.0\.0\.0|\[::\])(?=:)/, location.hostname)}${path ?? ""}`;
}
