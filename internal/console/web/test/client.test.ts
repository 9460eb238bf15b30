import assert from "node:assert/strict";
import { describe, test } from "node:test";
import type { IPublishPacket, MqttClient } from "mqtt";
import type { Page } from "playwright-core";
import { button, confirm, eventually, gone, markup, open, see, soon, useBroker } from "./rig";

const messages = (page: Page) => page.getByRole("listbox").getByRole("option");
const received = (page: Page, text: string) => messages(page).filter({ has: page.getByLabel("received"), hasText: text });
const selected = (page: Page) => page.getByRole("region", { name: "Selected message" });
const field = (page: Page, label: string) => page.getByLabel(label, { exact: true });
const status = (page: Page, word: string) => page.getByRole("status", { name: "Connection" }).getByText(word, { exact: true }).waitFor();

async function subscribe(page: Page, filter: string, outcome = "QoS") {
  await field(page, "Topic filter").fill(filter);
  await page.keyboard.press("Enter");
  await status(page, "Connected");
  await see(page.getByRole("listitem").filter({ hasText: filter }), outcome);
}

function hasLoadedMqtt(page: Page) {
  return page.evaluate(async () => {
    const scripts = performance.getEntriesByType("resource").filter(({ name }) => name.endsWith(".js"));
    const texts = await Promise.all(scripts.map(async ({ name }) => (await fetch(name)).text()));
    return texts.some((text) => text.includes("pingreq"));
  });
}

async function nextPacket(client: MqttClient, filter: string) {
  const packet = new Promise<IPublishPacket>((resolve) => client.once("message", (_topic, _payload, packet) => resolve(packet)));
  await client.subscribeAsync(filter, { qos: 2, rap: true });
  return () => soon(packet);
}

describe("the MQTT client", () => {
  const broker = useBroker();

  test("one click brings a first message, and the connection outlasts other pages and a restart", async (t) => {
    const page = await open(t, broker, "#/cluster");
    await see(page, "This node runs alone");
    assert.equal(await hasLoadedMqtt(page), false);
    await page.getByRole("link", { name: "MQTT client" }).click();
    await button(page, "Send a first message").click();
    assert.equal(await hasLoadedMqtt(page), true);
    await received(page, "it works").click();
    assert.equal(await selected(page).locator("pre").innerText(), '{\n  "greeting": "it works"\n}');

    await page.getByRole("link", { name: "Cluster" }).click();
    await see(page, "This node runs alone");
    await broker.api("POST /publish", { topic: `hello/${markup}`, payload: markup });
    await page.goBack();
    await received(page, `hello/${markup}`).click();
    assert.equal(await selected(page).locator("pre").innerText(), markup);
    assert.equal(await page.locator("main img, main b").count(), 0);

    await broker.stop();
    await see(page, "The MQTT connection is lost.");
    await broker.start();
    await see(page, "Connected again.");
    await see(page.getByRole("list", { name: "Subscriptions" }), "QoS 1");
    await broker.api("POST /publish", { topic: "hello/again", payload: "back" });
    await received(page, "back").waitFor();

    // It does not fight over its client ID.
    await broker.connect(await page.getByRole("link", { name: /^console-/ }).innerText());
    await see(page, "Session taken over by another connection with this client ID (0x8E)");
    await status(page, "Not connected");
  });

  test("it publishes any bytes with QoS, retain and properties, and shows those of others", async (t) => {
    const page = await open(t, broker, "#/client?topic=valve/7");
    const arrival = await nextPacket(await broker.connect("watcher"), "valve/#");
    await subscribe(page, "valve/+");
    await field(page, "Format").selectOption("Hex");
    await field(page, "Payload").fill("00 ff 1");
    await button(page, "Publish").click();
    await see(page, "Hex is pairs of digits");
    await field(page, "Payload").fill("00 ff 10");
    await field(page, "QoS").selectOption("QoS 2");
    await field(page, "Retain").check();
    await page.getByText("Properties").click();
    const properties = { "Content type": "a/b", "Response topic": "replies/7", "Correlation data": "ask-1", "Expiry, in seconds": "600" };
    for (const [label, text] of Object.entries(properties)) await field(page, label).fill(text);
    for (const number of [1, 2]) {
      await button(page, "Add a user property").click();
      await field(page, `Name ${number}`).fill("via");
      await field(page, `Value ${number}`).fill(`hop ${number}`);
    }
    await page.keyboard.press("Control+Enter");
    await see(page, "Acknowledged at");

    const packet = await arrival();
    const { contentType, responseTopic, correlationData, userProperties, messageExpiryInterval } = packet.properties!;
    assert.deepEqual([packet.topic, packet.payload, packet.qos, packet.retain], ["valve/7", Buffer.from([0, 255, 16]), 2, true]);
    assert.deepEqual(
      [contentType, responseTopic, String(correlationData), userProperties?.via],
      ["a/b", "replies/7", "ask-1", ["hop 1", "hop 2"]],
    );
    assert.ok(messageExpiryInterval! > 500);
    await received(page, "00 ff 10").click();
    for (const text of ["0000  00 ff 10", "replies/7", "ask-1", "hop 2"]) await see(selected(page), text);

    await page.getByRole("textbox", { name: "Payload" }).fill("");
    await button(page, "Publish").click();
    await confirm(page, "Publish");
    await assert.rejects(broker.api("GET /retained/message?topic=valve/7"), /404/);

    await field(page, "Topic filter").fill("a/#/b");
    await page.keyboard.press("Enter");
    await see(page, "# must be the whole of the last level");
    await button(page, "Unsubscribe from valve/+").click();
    await eventually(async () => assert.deepEqual((await broker.api<{ items: [] }>("GET /subscriptions?filter=valve/%2B")).items, []));
  });

  test("a flood is bounded, virtualised and filtered, and a huge payload is shortened", async (t) => {
    const page = await open(t, broker, "#/client");
    await subscribe(page, "flood/#");
    const publisher = await broker.connect("flooder");
    for (let i = 1; i <= 20_500; i++) publisher.publish(`flood/${i % 100}/n`, `number ${i}.`);
    await see(page, "20,000 messages · 500 older ones are gone");
    assert.ok((await messages(page).count()) < 40);

    await page.getByRole("listbox").press("End");
    await see(selected(page), "number 501.");
    await publisher.publishAsync("flood/huge", "x".repeat(8 << 20));
    await button(page, "1 new message").waitFor();
    await received(page, "number 501.").waitFor(); // the rows stand still while it is scrolled
    await button(page, "1 new message").click();
    await received(page, "flood/huge").click();
    await see(selected(page), "The first 64 KiB of 8 MiB");

    await page.getByRole("searchbox").fill("flood/7/+");
    await see(page, "200 of 20,000 messages");
    await page.getByRole("searchbox").fill("NUMBER 12345.");
    await see(page, "1 of 20,000 messages");
    await received(page, "flood/45/n").waitFor();
    await button(page, "Clear the list").click();
    await see(page, "Waiting for messages");
  });
});

describe("the MQTT client's saved connections", () => {
  const broker = useBroker({ config: { auth: { chain: ["people"] }, extensions: { people: { use: "basic", runtime: "builtin" } } } });
  const stored = (page: Page) => page.evaluate(() => JSON.stringify(localStorage));

  test("a refusal has words, and a password is kept only if that is asked for", async (t) => {
    await broker.api("PUT /credentials/entry", {
      username: "ada",
      password: "s3cret",
      grant: { publish: ["ada/#"], subscribe: ["ada/#"] },
    });
    const page = await open(t, broker, "#/client");
    await button(page, "Connect").click();
    await see(page, /The broker refused the connection.*\(0x8[67]\)/);
    await button(page, "Enter credentials").click();
    await field(page, "URL").fill("mqtt://localhost:1883");
    await button(page, "Save and connect").click();
    await see(page, "It must start with ws:// or wss://.");
    await field(page, "URL").fill(`${broker.urls.websocket}/nowhere`);
    await field(page, "User name").fill("ada");
    await field(page, "Password").fill("s3cret");
    await confirm(page, "Save and connect");
    await see(page, "No MQTT connection came about");
    await button(page, "Settings").click();
    await field(page, "URL").fill("");
    await confirm(page, "Save and connect");

    await subscribe(page, "bob/#", "Not authorized (0x87)");
    await button(page, "Publish").click();
    await see(page.getByRole("region", { name: "Publish" }), "Not authorized (0x87)");
    await see(page, "password not kept");
    assert.doesNotMatch(await stored(page), /s3cret/);

    await page.reload();
    await see(page, "bob/#");
    await button(page, "Connect").click();
    await field(page, "Password").fill("s3cret");
    await page.getByLabel("Keep the password").check();
    await confirm(page, "Connect");
    await status(page, "Connected");
    await page.reload();
    await see(page, "password kept in this browser");
    await button(page, "Connect").click();
    await status(page, "Connected");

    await button(page, "Edit the connection").click();
    await button(page, "Delete the connection").click();
    await confirm(page, "Delete");
    await status(page, "Not connected");
    assert.doesNotMatch(await stored(page), /s3cret/);
  });

  test("it speaks MQTT 3, resumes a session, and leaves a will only when it is dropped", async (t) => {
    await broker.api("PUT /credentials/entry", { username: "eve", password: "pw" });
    const will = await nextPacket(await broker.connect("mourner", { username: "eve", password: "pw" }), "gone/#");
    const page = await open(t, broker, "#/client");
    await button(page, "New connection").click();
    const dialog = page.getByRole("dialog");
    for (const part of ["Session", "Will"]) await dialog.getByText(part, { exact: true }).click();
    const fields = { "Client ID": "old-timer", "User name": "eve", Password: "pw", "Will topic": "gone/old", "Will payload": "too early" };
    for (const [label, text] of Object.entries(fields)) await field(page, label).fill(text);
    await field(page, "Version").selectOption("MQTT 3.1");
    await page.getByLabel("Clean start").uncheck();
    await confirm(page, "Save and connect");
    await subscribe(page, "news/#");
    assert.equal((await broker.api<{ protocol: string }>("GET /sessions/old-timer")).protocol, "3.1");

    await button(page, "Disconnect").click();
    await eventually(async () => assert.equal((await broker.api<{ connected: boolean }>("GET /sessions/old-timer")).connected, false));
    await broker.api("POST /publish", { topic: "news/1", payload: "while away" });
    await button(page, "Edit the connection").click();
    await field(page, "Version").selectOption("MQTT 3.1.1");
    await field(page, "Will payload").fill("farewell");
    await confirm(page, "Save and connect");
    await received(page, "while away").waitFor();
    await see(page, "session resumed");

    await button(page, "Drop and send the will").click();
    assert.equal(String((await will()).payload), "farewell");
    await field(page, "Saved connection").selectOption("This broker");
    await gone(page.getByRole("listitem").filter({ hasText: "news/#" }));
  });
});
