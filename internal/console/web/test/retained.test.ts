import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { button, confirm, gone, markup, open, row, see, useBroker } from "./rig";

describe("retained messages", () => {
  const broker = useBroker();
  const retain = (topic: string, rest: object) => broker.api("POST /publish", { topic, retain: true, ...rest });

  test("the tree opens by keyboard, pages, and deletes a message or a branch", async (t) => {
    const page = await open(t, broker, "#/retained");
    await see(page, "Nothing is retained");
    await Promise.all(Array.from({ length: 105 }, (_, i) => retain(`lamps/${100 + i}`, { payload: "on" })));
    await retain("/<i>x", { payload: markup, user_properties: [{ name: "by", value: markup }] });
    await page.reload();

    await page.getByRole("link", { name: "empty level" }).press("ArrowRight");
    await page.getByRole("link", { name: "<i>x" }).waitFor();
    await page.keyboard.press("ArrowDown");
    await page.keyboard.press("Enter");
    await see(page, `by: ${markup}`);
    assert.equal(await page.getByLabel("Payload", { exact: true }).innerText(), markup);
    await button(page, "Delete").click();
    await confirm(page, "Delete");
    await gone(page.getByText("empty level"));

    await page.getByRole("link", { name: "lamps" }).click();
    await button(page, "Show more").click();
    await see(page, "204");
    await button(page, "Delete them all").click();
    await confirm(page, "Delete all");
    await see(page, "105 retained messages are deleted.");
    await see(page, "Nothing is retained");
  });

  test("a huge payload is shortened, and bytes are shown in hex", async (t) => {
    await retain("big/text", { payload: "x".repeat(8 << 20), user_properties: Array(150).fill({ name: "n", value: "v" }) });
    await retain("big/bytes", { payload_base64: Buffer.from([0xff, 0, 0x41]).toString("base64") });
    const page = await open(t, broker, "#/retained?filter=big/%2B&topic=big/text");
    const payload = page.getByLabel("Payload", { exact: true });
    await see(page, "The first 64 KiB of 8 MiB");
    await see(page, "50 more user properties");
    assert.equal((await payload.textContent())?.length, 64 << 10);
    await row(page, "big/bytes").click();
    await see(payload, "0000 ff 00 41");
  });
});
