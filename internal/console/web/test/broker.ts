// The real program, on free ports and a folder of its own.
import { spawn, type ChildProcess } from "node:child_process";
import { randomInt } from "node:crypto";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { connectAsync, type IClientOptions, type MqttClient } from "mqtt";

const binary = resolve(process.env.WEIR_TEST_BINARY ?? "../../../bin/weir");

/** Returns an address that nothing takes while its broker is down, as FreeAddresses does in internal/testrig/daemon. */
async function reserveAddress(attempts = 100): Promise<string> {
  const host = "127.0.0.1";
  const port = randomInt(20_000, 32_000);
  try {
    await once(createSocket("udp4").bind(port, host).unref(), "listening");
    const probe = createServer().listen(port, host);
    await once(probe, "listening");
    await once(probe.close(), "close");
    return `${host}:${port}`;
  } catch (error) {
    if (attempts === 1) throw error;
    return reserveAddress(attempts - 1);
  }
}

export interface BrokerOptions {
  /** Sections of the configuration. Its listeners are added to "mqtt" and "websocket". */
  config?: { listeners?: object } & Record<string, unknown>;
  /** Files beside the configuration, by their relative paths. */
  files?: Record<string, string>;
}

export class Broker {
  readonly folder = mkdtempSync(join(tmpdir(), "weir-console-"));
  /** Each listener's URL by its name, and the console's as "admin". */
  urls: Record<string, string> = {};
  /** The start-up message. */
  banner = "";
  log = "";
  token = "";
  private process?: ChildProcess;
  private readonly clients: MqttClient[] = [];

  constructor({ config = {}, files = {} }: BrokerOptions = {}) {
    const address = "127.0.0.1:0";
    const listeners = { mqtt: { type: "tcp", address }, websocket: { type: "ws", address }, ...config.listeners };
    const settings = JSON.stringify({ data_dir: "data", ...config, listeners });
    for (const [name, contents] of Object.entries({ ...files, "weir.json": settings })) {
      mkdirSync(dirname(join(this.folder, name)), { recursive: true });
      writeFileSync(join(this.folder, name), contents);
    }
  }

  get url(): string {
    return this.urls.admin!;
  }

  /** After a stop, it starts again with the console on the same port. */
  async start() {
    const admin = this.urls.admin ? new URL(this.url).host : await reserveAddress();
    const child = (this.process = spawn(binary, ["serve", "--config", "weir.json", "--admin-address", admin], { cwd: this.folder }));
    const orphaned = () => child.kill("SIGKILL");
    process.once("exit", orphaned);
    child.once("exit", () => process.off("exit", orphaned));
    child.stderr.on("data", (data: Buffer) => (this.log += data.toString()));
    this.banner = await new Promise<string>((resolve, reject) => {
      let text = "";
      child.stdout.on("data", (data: Buffer) => (text += data.toString()).includes("/metrics\n") && resolve(text));
      child.once("error", reject).once("close", () => reject(new Error(`the broker has ended:\n${this.log}`)));
    });
    const rows = [...this.banner.split("\n\n")[0]!.matchAll(/^ {2}(\S+) +(\S+)/gm)];
    this.urls = Object.fromEntries(rows.map((row) => [row[1]!, row[2]!]));
    this.token = readFileSync(join(this.folder, "data/admin-token"), "utf8").trim();
  }

  async stop() {
    for (const client of this.clients.splice(0)) client.end(true);
    if (this.process?.kill("SIGKILL")) await once(this.process, "exit");
  }

  async remove() {
    await this.stop();
    rmSync(this.folder, { recursive: true, force: true });
  }

  /** Calls a route such as "POST /publish", and throws unless it succeeds. */
  async api<T = unknown>(route: string, body?: unknown, token = this.token): Promise<T> {
    const [method, path] = route.split(" ");
    const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
    const response = await fetch(`${this.url}/api/v1${path}`, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    if (!response.ok) throw new Error(`${route}: ${response.status} ${text}`);
    return (text ? JSON.parse(text) : undefined) as T;
  }

  async newToken(name: string, role: "admin" | "read-only"): Promise<string> {
    return (await this.api<{ token: string }>("POST /tokens", { name, role })).token;
  }

  /** Connects an MQTT 5 client, which ends with the broker. */
  async connect(clientId: string, options: IClientOptions = {}, listener = "mqtt"): Promise<MqttClient> {
    const client = await connectAsync(this.urls[listener]!, { clientId, protocolVersion: 5, reconnectPeriod: 0, ...options }, false);
    client.on("error", () => undefined); // tests disconnect clients on purpose
    this.clients.push(client);
    return client;
  }
}
