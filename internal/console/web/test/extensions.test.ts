import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { describe, test } from "node:test";
import { button, confirm, eventually, gone, markup, open, row, see, useBroker } from "./rig";

/** The sink's target, which takes what it is sent only while its status is 200. */
const target = { status: 200, taken: [] as string[] };
const server = createServer((request, response) => {
  void text(request).then((body) => {
    if (target.status === 200) target.taken.push(body);
    response.writeHead(target.status).end();
  });
});
await once(server.listen(0, "127.0.0.1").unref(), "listening");
const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;

describe("extensions and integrations", () => {
  const broker = useBroker({
    config: {
      extensions: { people: { use: "basic", runtime: "builtin" } },
      auth: { chain: ["people"] },
      integrations: { hook: { use: "http", runtime: "builtin", topics: ["out/#"], config: { url, format: "raw" } } },
    },
  });
  const publish = (topic: string, payload: string) => broker.api("POST /publish", { topic, payload });

  test("a sink shows its failure and its lag, pauses, and has its dead letters retried and deleted", async (t) => {
    target.status = 422;
    for (const payload of ["first", "second", "third"]) await publish(`out/${markup}`, payload);
    await eventually(async () => assert.equal((await broker.api<{ dead_letters: number }>("GET /integrations/hook")).dead_letters, 3));

    const reader = await open(t, broker, "#/extensions/integrations/hook", { token: await broker.newToken("reader", "read-only") });
    await button(row(reader, "second"), "Details").click();
    await see(reader.getByRole("dialog"), markup);
    assert.equal(await button(reader, /Pause|Retry|Delete/).count(), 0);
    await reader.close();

    const page = await open(t, broker, "#/extensions");
    await page.getByRole("table", { name: "Integrations" }).getByRole("link", { name: "hook" }).click();
    await see(row(page, "first"), "422");
    target.status = 200;
    await button(row(page, "first"), "Retry").click();
    await eventually(() => assert.deepEqual(target.taken, ["first"]));
    await gone(row(page, "first"));
    await button(row(page, "second"), "Delete").click();
    await confirm(page, "Delete");
    await gone(row(page, "second"));
    await button(page, "Retry all").click();
    await confirm(page, "Retry all");
    await eventually(() => assert.deepEqual(target.taken, ["first", "third"]));

    await button(page, "Pause").click();
    await confirm(page, "Pause");
    await publish("out/1", "held");
    await see(page.getByRole("group", { name: "Waiting" }), /^1$/);
    target.status = 503;
    await button(page, "Resume").click();
    await see(page.getByRole("alert"), "503");
    await see(page, "No dead letters");
  });

  test("an extension shows its health, and runs its commands", async (t) => {
    const page = await open(t, broker, "#/extensions");
    await see(row(page, "people"), "Healthy");
    await page.getByRole("link", { name: "people" }).click();
    await button(row(page, /^put/), "Run…").click();
    await page.getByLabel("Input, as JSON").fill('{"username": "ada", "password": "pw"}');
    await button(page, "Run, and make the change").click();
    await see(page.getByRole("dialog"), '"scram"');
    await broker.connect("ada", { username: "ada", password: "pw" });

    await page.goto(`${broker.url}/#/extensions/integrations/absent`);
    await see(page, "There is no integration of this name");
  });
});
