// Where to connect, and why that may have failed: a browser does not tell a page.

import { call, listenerUrl } from "../../../api";

const isLoopback = (host: string) => /^(localhost|.*\.localhost|127(\.\d+){3}|\[::1\])$/.test(host);
const isMixed = (url: URL) => location.protocol === "https:" && url.protocol === "ws:" && !isLoopback(url.hostname);
const isElsewhere = (url: URL) => isLoopback(url.hostname) && !isLoopback(location.hostname);

/** The broker's WebSocket listeners, with those first that this page is likeliest to reach. */
export async function brokerUrls(signal?: AbortSignal): Promise<URL[]> {
  const { items } = await call("GET /listeners", {}, { signal });
  const urls = items.filter(({ type }) => type === "ws" || type === "wss").map((listener) => new URL(listenerUrl(listener)));
  const doubt = (url: URL) =>
    isMixed(url) || isElsewhere(url) ? 2 : Number((url.protocol === "wss:") !== (location.protocol === "https:"));
  return urls.sort((a, b) => doubt(a) - doubt(b));
}

export async function brokerUrl(): Promise<URL> {
  const [url] = await brokerUrls();
  if (!url)
    throw new Error(
      'This broker has no WebSocket listener, which a browser needs. Add one with "type: ws" under listeners, or enter a URL.',
    );
  return url;
}

export function urlProblem(text: string): string | undefined {
  if (!/^wss?:\/\//i.test(text)) return "It must start with ws:// or wss://. A browser reaches MQTT only over WebSocket.";
  if (!URL.canParse(text)) return "It is not a URL such as wss://weir.example.com:8084/mqtt.";
  const url = new URL(text);
  if (url.username || url.password) return "Give the user name and the password in their own fields.";
  return text.includes("#") ? "A WebSocket's URL has no #." : undefined;
}

/** Throws if the browser would not even try. */
export function refuseMixed(url: URL) {
  if (isMixed(url)) throw new Error(`A page that came over HTTPS may not open ${url.href}. Use a wss:// URL.`);
}

export function whyUnreachable(url: URL): string {
  const start = `No MQTT connection came about at ${url.href}.`;
  if (isElsewhere(url)) return `${start} That address means your own machine: have the listener take other machines, or forward its port.`;
  const certificate = url.protocol === "wss:" ? " that this browser trusts its certificate," : "";
  return `${start} Check the port and the path, which a proxy or a container may change,${certificate} and that the listener's allowed_origins admits ${location.origin}.`;
}
