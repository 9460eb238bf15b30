import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { X509Certificate } from "node:crypto";
import { describe, test } from "node:test";
import { button, confirm, eventually, gone, markup, open, row, see, useBroker } from "./rig";

const persistent = { clean: false, properties: { sessionExpiryInterval: 600 } };

/** A key and its own certificate, which serves as the authority's, the broker's and the client's. */
function selfSigned(): string {
  const key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout -";
  const names = "-subj /CN=Archivist -addext subjectAltName=IP:127.0.0.1,DNS:archive.example";
  return execFileSync("openssl", `req -x509 ${key} ${names}`.split(" "), { encoding: "utf8", stdio: "pipe" });
}

describe("sessions and subscriptions", () => {
  const pem = selfSigned();
  const secure = { type: "tls", address: "127.0.0.1:0", cert_file: "all.pem", key_file: "all.pem", client_ca_file: "all.pem" };
  const broker = useBroker({ config: { clients: { applications: ["archive"] }, listeners: { secure } }, files: { "all.pem": pem } });

  test("the list pages and searches, and its URL keeps the place", async (t) => {
    await Promise.all(Array.from({ length: 60 }, (_, i) => broker.connect(`meter-${100 + i}`)));
    const page = await open(t, broker, "#/sessions");
    await see(page, "1–50");
    await button(page, "Next").click();
    await see(page, "51–60");
    await page.reload();
    await see(page, "meter-159");
    await page.keyboard.press("/");
    await page.keyboard.type("r-11");
    await eventually(async () =>
      assert.deepEqual(
        (await row(page, "").getByRole("link").allInnerTexts()).join(),
        Array.from({ length: 10 }, (_, i) => `meter-11${i}`).join(),
      ),
    );
    await page.getByLabel("Offline").check();
    await see(page, "No session matches");
    await page.goto(`${broker.url}/#/sessions?by=address&q=nonsense`);
    await see(page.getByRole("alert"), "Address:");
  });

  test("a list's late change of its URL does not undo a click that leads away", async (t) => {
    const page = await open(t, broker, "#/sessions");
    await page.getByLabel("Offline").evaluate((choice: HTMLElement) => {
      location.hash = "#/retained"; // the page hears of this only later
      choice.click();
    });
    assert.equal(await page.evaluate(() => location.hash), "#/retained");
  });

  test("any client ID is text, and can be opened and disconnected", async (t) => {
    const page = await open(t, broker, "#/sessions");
    for (const id of [`${markup}/?#%2F+ é`, ".."]) {
      const client = await broker.connect(id);
      await client.subscribeAsync("..");
      await page.getByRole("searchbox").fill(id);
      await page.waitForURL(/[?&]q=/);
      await gone(row(page, "meter-"));
      await page.getByRole("link", { name: id, exact: true }).click();
      await page.getByRole("heading", { name: id, exact: true }).waitFor();
      await page.getByRole("navigation", { name: "Views" }).getByText("Subscriptions").click();
      await button(page, "Remove the subscription").click();
      await confirm(page, "Unsubscribe");
      await see(page, "This client has no subscriptions");
      assert.equal(await page.locator("img, b").count(), 0);
      await button(page, "Disconnect").click();
      await confirm(page, "Disconnect");
      await see(page, "This client has no session");
      await eventually(() => assert.ok(!client.connected));
      await page.getByRole("main").getByRole("link", { name: "Sessions" }).click();
    }
  });

  test("one client: its certificate, will, trace, queue, rewind, block and deletion", async (t) => {
    const will = { topic: "archive/state", payload: Buffer.from("gone") };
    const client = await broker.connect("archive", { ...persistent, will, ca: pem, cert: pem, key: pem }, "secure");
    const received: string[] = [];
    client.on("message", (_, payload) => received.push(payload.toString()));
    const page = await open(t, broker, "#/sessions/archive");
    const tab = (name: string) => page.getByRole("navigation", { name: "Views" }).getByText(name).click();
    await see(page.getByRole("region", { name: "Will" }), "gone");
    const fingerprint = new X509Certificate(pem).fingerprint256.replaceAll(":", "").toLowerCase();
    for (const text of ["Archivist", "archive.example", fingerprint]) await see(page.getByRole("region", { name: "Certificate" }), text);

    await tab("Subscriptions");
    await button(page, "Add a subscription").click();
    await page.getByLabel("Topic filter").fill("plant/#/wrong");
    await button(page, "Subscribe").click();
    await page.locator("[name=filter][aria-invalid=true]").waitFor();
    await page.getByLabel("Topic filter").fill("plant/#");
    await confirm(page, "Subscribe");

    await tab("Trace");
    await see(page, "Live");
    await broker.api("POST /publish", { topic: "plant/1", payload: markup });
    await see(page.getByRole("listitem").filter({ hasText: "PUBLISH" }), markup);
    await see(page, "PUBACK");
    await button(page, "Rewind").click();
    await confirm(page, "Rewind");
    await eventually(() => assert.deepEqual(received, [markup, markup]));

    await button(page, "Block").click();
    await confirm(page, "Block");
    await see(page, "Offline");
    await assert.rejects(broker.connect("archive"), /Banned|Not authorized/);
    await broker.api("POST /publish", { topic: "plant/2", payload: '{"id":12345678901234567890}' });
    await tab("Queue");
    await row(page, "plant/2").click();
    await see(page.getByRole("dialog"), '"id": 12345678901234567890');
    await page.keyboard.press("Escape");

    // A second Enter does no harm, and the focus comes back.
    await button(page, "Delete").press("Enter");
    await see(page, "Delete this session?");
    await page.keyboard.press("Enter");
    await gone(page.getByRole("dialog"));
    assert.equal(await page.locator(":focus").innerText(), "Delete");
    await broker.api("GET /sessions/archive");
    await button(page, "Delete").click();
    await confirm(page, "Delete");
    await assert.rejects(broker.api("GET /sessions/archive"), /404/);
  });

  test("subscriptions answer who gets a topic, and a group shows its members", async (t) => {
    const [first, second] = await Promise.all([broker.connect("worker-1", persistent), broker.connect("worker-2", persistent)]);
    await Promise.all([
      first.subscribeAsync(["$share/pool/jobs/+", "other"], { qos: 1 }),
      second.subscribeAsync("$share/pool/jobs/+", { qos: 1 }),
    ]);
    await second.endAsync();
    const page = await open(t, broker, "#/subscriptions");
    await row(page, "other").waitFor();
    await page.getByLabel("Search by").selectOption("topic");
    await page.getByRole("searchbox").fill("jobs/7");
    await gone(row(page, "other"));
    await see(row(page, "worker-2"), "Offline");
    await page.getByRole("link", { name: "Shared groups" }).click();
    await row(page, "1 of 2").click();
    await button(row(page, "worker-2"), "Remove the subscription").click();
    await confirm(page, "Unsubscribe");
    await gone(row(page, "worker-2"));
    await see(row(page, "worker-1"), "Connected");

    await page.getByRole("link", { name: "Trace" }).click();
    await page.getByLabel("Topic filter").fill("jobs/#");
    await page.keyboard.press("Enter");
    await see(page, "Live");
    await broker.api("POST /publish", { topic: "jobs/7" });
    await see(page.getByRole("listitem").filter({ hasText: "PUBLISH" }), "worker-1");
  });

  test("a read-only token is offered no change, and a phone need not scroll sideways", async (t) => {
    const id = "long-".repeat(40);
    const client = await broker.connect(id, persistent);
    await client.subscribeAsync(`$share/long/${id}`, { qos: 1 });
    await client.publishAsync(`kept/${id}`, id, { qos: 1, retain: true });
    const token = await broker.newToken("viewer", "read-only");
    const page = await open(t, broker, "#/", { token, viewport: { width: 375, height: 700 }, colorScheme: "dark" });
    const views = {
      "": "Nodes",
      sessions: id,
      [`sessions/${id}`]: "Keep-alive",
      [`sessions/${id}/subscriptions`]: "$share/long",
      [`subscriptions/groups/${encodeURIComponent(`$share/long/${id}`)}`]: "Members",
      client: "No messages yet",
      "security/audit": "tokens create",
      [`retained?topic=kept/${id}&filter=kept/%23`]: "Published",
    };
    for (const [view, text] of Object.entries(views)) {
      await page.goto(`${broker.url}/#/${view}`);
      await see(page, text);
      assert.deepEqual(await button(page, /Delete|Remove|Block|Disconnect|Add/).allInnerTexts(), [], view);
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), view);
      assert.equal(await page.locator("main .icon-only:visible:not(:has(svg:visible))").count(), 0, `a blank button in ${view}`);
    }
    await button(page, "Menu").click();
    const canvas = () => page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor);
    const dark = await canvas();
    await button(page, "Light theme").click();
    await page.reload();
    assert.notEqual(await canvas(), dark);
  });
});
