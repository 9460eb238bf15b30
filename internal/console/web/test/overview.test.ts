import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { button, eventually, gone, markup, open, row, see, useBroker } from "./rig";

describe("the overview", () => {
  const broker = useBroker({ config: { limits: { mailbox_messages: 2 } } });

  test("takes a newcomer to a first message, and then charts the traffic", async (t) => {
    const page = await open(t, broker, "");
    await see(page, `weir sub --url ${broker.urls.mqtt} "hello/#"`);
    await see(page, "All is well");
    await see(page, "Waiting for a message");
    await button(page, "Publish a test message").click();
    await see(page.getByRole("log"), "it works");

    const client = await broker.connect("first");
    await eventually(async () => {
      await client.publishAsync("hello/again", "1", { qos: 1 });
      assert.match(await page.getByRole("figure", { name: "Messages" }).innerText(), /In (0\.\d+|[1-9][\d.,]*)\/s/);
    });
    await see(page, "of 1 session");
    await see(page.getByRole("table", { name: "Nodes" }), "Ready");
  });

  test("charts each span of the broker's history", async (t) => {
    const page = await open(t, broker, "#/");
    for (const [label, hours] of Object.entries({ "1 h": 1, "6 h": 6, "24 h": 24, "7 d": 168 })) {
      // A broker this young has no past, so its answer gets a point that tells the spans apart.
      await page.route(`**/api/v1/history?*span=${hours * 3600}s*`, async (route) => {
        const response = await route.fetch();
        const time = new Date(Date.now() - hours * 1800_000).toISOString();
        await route.fulfill({ response, json: { items: [{ time, connections: hours, sessions: 0 }] } });
      });
      await page.getByLabel(label, { exact: true }).check();
      await see(page.getByRole("figure", { name: "Connections" }), new RegExp(`Connected ${hours}$`));
      assert.match(page.url(), new RegExp(`span=${label.replace(" ", "")}$`));
    }
    await page.unrouteAll({ behavior: "ignoreErrors" });
  });

  test("shows that a view is loading until its answer comes", async (t) => {
    const page = await open(t, broker, "#/trace");
    let answer = () => {};
    const answered = new Promise<void>((resolve) => (answer = resolve));
    await page.route("**/api/v1/groups*", (route) => answered.then(() => route.continue()));
    await page.goto(`${broker.url}/#/subscriptions/groups`);
    const loading = page.getByRole("status", { name: "Loading" });
    await loading.waitFor();
    answer();
    await see(page, "No shared groups yet");
    await gone(loading);
  });

  test("says what is being lost, and leads to whose it is", async (t) => {
    const absent = await broker.connect(markup, { clean: false, properties: { sessionExpiryInterval: 600 } });
    await absent.subscribeAsync("lost", { qos: 1 });
    await absent.endAsync();
    for (let i = 0; i < 5; i++) await broker.api("POST /publish", { topic: "lost" });

    const page = await open(t, broker, "#/");
    await page.getByRole("link", { name: "Backlog full: 3 messages dropped" }).click();
    await row(page, "Backlog full").getByRole("link", { name: markup }).click();
    await page.getByRole("heading", { name: markup }).waitFor();
    await see(page, "Drops in the last day");
  });

  test("names a node that did not answer, and says when it cannot load", async (t) => {
    const page = await open(t, broker, "#/trace");
    await page.route("**/api/v1/{stats,sessions}*", async (route) => {
      await route.fulfill({ json: { ...((await (await route.fetch()).json()) as object), missing: ["b"] } });
    });
    // Storage is down until the button is pressed, as a poll that succeeded would take the button away.
    await page.route("**/api/v1/groups*", async (route) => {
      if (await page.evaluate(() => "pressed" in window)) return route.continue();
      return route.fulfill({ status: 503, contentType: "application/problem+json", json: { detail: "storage is down" } });
    });
    await page.getByRole("link", { name: "Overview" }).click();
    await see(page, "Node b does not answer");
    await page.getByRole("link", { name: "Sessions", exact: true }).click();
    await see(page, "Node b did not answer.");
    await page.goto(`${broker.url}/#/subscriptions/groups`);
    await see(page, "Storage is down.");
    await page.evaluate(() => addEventListener("click", () => Object.assign(window, { pressed: true }), { capture: true }));
    await button(page, "Try again").click();
    await see(page, "No shared groups yet");
  });
});
