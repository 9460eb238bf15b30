import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { describe, test } from "node:test";
import { button, confirm, open, row, see, soon, useBroker } from "./rig";

describe("a node that runs alone", () => {
  const broker = useBroker();

  test("it says what it lacks, and is drained and resumed", async (t) => {
    const reader = await open(t, broker, "#/cluster", { token: await broker.newToken("reader", "read-only") });
    await see(reader.getByRole("table", { name: "Nodes" }), "Ready");
    assert.equal(await button(reader, "Drain").count(), 0);
    const lacks = {
      "cluster/topics": "This node runs alone",
      "security/credentials": "No extension keeps credentials",
      "security/policies": "No policies are loaded",
      extensions: "No integrations",
    };
    for (const [view, text] of Object.entries(lacks)) {
      await reader.goto(`${broker.url}/#/${view}`);
      await see(reader, text);
    }

    const client = await broker.connect("moved");
    const reason = new Promise((resolve) => client.once("disconnect", ({ reasonCode }) => resolve(reasonCode)));
    const page = await open(t, broker, "#/cluster");
    await see(row(page, "WebSocket"), broker.urls.websocket!);
    await button(page, "Drain").click();
    await see(page, "No other node is ready.");
    await confirm(page, "Drain");
    assert.equal(await soon(reason), 0x9c);
    await see(page, "It has disconnected 1 client");
    await button(page, "Resume").click();
    await see(page.getByRole("table", { name: "Nodes" }), /^Ready$/);
    await broker.connect("moved");
  });
});

const { WEIR_TEST_KAFKA: kafka, WEIR_TEST_REDIS: redis } = process.env;

describe("a cluster", { skip: !(kafka && redis) && "it needs WEIR_TEST_KAFKA and WEIR_TEST_REDIS, which `make test` sets" }, () => {
  const name = `console-${randomUUID().slice(0, 8)}`;
  const cluster = { name, node_id: "north", partitions: 2, kafka: { brokers: kafka!.split(",") }, redis: { addresses: [redis] } };
  const broker = useBroker({ config: { cluster, clients: { applications: ["archive"] } } });

  test("it shows its nodes, its Kafka topics and its readers' lag", async (t) => {
    const page = await open(t, broker, "#/cluster");
    await see(row(page, "north"), "Ready");
    await page.getByRole("link", { name: "Kafka topics" }).click();
    await see(row(page, `${name}.inbox`), "In sync");
    await see(page.getByRole("table", { name: "Kafka brokers" }), `:${kafka!.split(":").at(-1)}`);
    const archive = await broker.connect("archive", { clean: false, properties: { sessionExpiryInterval: 600 } });
    await archive.subscribeAsync("kept", { qos: 1 });
    await archive.endAsync();
    await broker.api("POST /publish", { topic: "kept" });
    await page.getByRole("link", { name: "Consumer groups" }).click();
    await see(row(page, "dispatch"), /\d+ batch/);
    await see(row(page, "archive"), "1 message");
  });
});
