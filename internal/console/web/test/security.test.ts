import assert from "node:assert/strict";
import { describe, test } from "node:test";
import type { Page } from "playwright-core";
import { button, confirm, gone, markup, open, row, see, useBroker } from "./rig";

const policy = `package weir.authz

allow if {
	input.action == "publish"
	startswith(input.topic, concat("", ["users/", input.client.username, "/"]))
}

deny contains "nothing may be retained" if input.retain
`;

const tab = (page: Page, name: string) => page.getByRole("link", { name, exact: true }).click();
const field = (page: Page, label: string) => page.getByLabel(label, { exact: true });

describe("security", () => {
  const broker = useBroker({
    config: { auth: { chain: ["people"] }, extensions: { people: { use: "basic", runtime: "builtin" } }, acl: { policies: "policies" } },
    files: { "policies/users.rego": policy },
  });

  test("credentials are added, edited, imported and deleted", async (t) => {
    const page = await open(t, broker, "#/security/credentials");
    await see(page, "No credentials yet");
    await button(page, "Add a credential").click();
    await field(page, "User name").fill(markup);
    await field(page, "Password").fill("first");
    await field(page, "Grant").fill('{"publsh": []}');
    await button(page, "Add").click();
    await see(page.locator(".field-error"), "publsh");
    await field(page, "Grant").fill('{"publish": ["a/#"]}');
    await confirm(page, "Add");
    await see(row(page, markup), "a/#");

    await button(row(page, markup), "Edit").click();
    await field(page, "Grant").fill("");
    await confirm(page, "Save");
    await gone(row(page, "a/#"));
    await broker.connect("edited", { username: markup, password: "first" });

    const choose = (text: string) =>
      field(page, "CSV file").setInputFiles({ name: "a.csv", mimeType: "text/csv", buffer: Buffer.from(text, "utf16le") });
    await button(page, "Import CSV").click();
    await choose("\ufeffUser Name;Password\r\nzoë;pw\r\nyan;3.5E+14\r\n");
    await button(page, "Import").click();
    await see(page.getByRole("alert"), /line 3/i);
    await choose("\ufeffUser Name;Password\r\nzoë;pw\r\nyan;other\r\n");
    await confirm(page, "Import");
    await see(page, "Imported 2 credentials.");
    await broker.connect("imported", { username: "zoë", password: "pw" });

    await button(row(page, markup), "Delete").click();
    await confirm(page, "Delete");
    await gone(row(page, markup));
    await assert.rejects(broker.connect("deleted", { username: markup, password: "first" }));
  });

  test("a refused client is blocked from its row, and the audit log says by whom", async (t) => {
    await broker.api("PUT /credentials/entry", { username: "mal", password: "right" });
    await assert.rejects(broker.connect(markup, { username: "mal", password: "wrong" }));
    const page = await open(t, broker, "#/security?search=mal");
    await button(row(page, markup), "Block").click();
    await confirm(page, "Block");
    await assert.rejects(broker.connect(markup, { username: "mal", password: "right" }), /Banned/);
    await assert.rejects(broker.connect("cut-".repeat(70), { username: "mal", password: "wrong" }));
    await page.reload();
    await button(row(page, "cut-"), "Block").click();
    assert.equal(await field(page, "Block by").inputValue(), "username");
    await confirm(page, "Cancel");
    await button(page, "Clear").click();
    await confirm(page, "Clear");
    await see(page, "No attempt matches");

    await tab(page, "Blocked clients");
    await button(row(page, markup), "Lift").click();
    await confirm(page, "Lift");
    await see(page, "Nobody is blocked");
    await broker.connect(markup, { username: "mal", password: "right" });
    await button(page, "Add a block").click();
    await field(page, "Block by").selectOption("Address");
    await field(page, "Value").fill("nowhere");
    await button(page, "Block").click();
    await page.locator(".field-error").waitFor();
    await field(page, "Value").fill("203.0.113.0/24");
    await confirm(page, "Block");
    await see(row(page, "203.0.113.0/24"), "never");

    await tab(page, "Audit log");
    await see(row(page, `client_id ${markup}`).filter({ hasText: "blocked add" }), "root");
    assert.equal(await page.locator("main img, main b").count(), 0);
  });

  test("the policy tester says whether, and by which line", async (t) => {
    await broker.api("PUT /credentials/entry", { username: "ann", password: "pw" });
    await broker.connect("anns-phone", { username: "ann", password: "pw" });
    const page = await open(t, broker, "#/security/policies?client_id=anns-phone");
    await field(page, "Topic").fill("users/ann/note");
    await button(page, "Test").click();
    await see(page, "Denied");
    await see(row(page, "Stops at line 5"), "startswith(");
    await button(page, "Fill in from its session").click();
    await see(page, "Filled in");
    await button(page, "Test").click();
    await see(page, "Allowed");
    await field(page, "Retained").check();
    await button(page, "Test").click();
    await see(page.getByRole("status"), /nothing may be retained/i);
    await page.reload();
    await see(page.getByRole("status"), /nothing may be retained/i);
  });

  test("a form that follows the URL keeps what is typed the moment it appears", async (t) => {
    const page = await open(t, broker, "#/cluster");
    const forms = { "#/trace": "sensors/#", "#/security/policies": "devices/pump-7/flow" };
    for (const [view, placeholder] of Object.entries(forms)) {
      await page.evaluate(
        ([view, placeholder]) => {
          const watcher = new MutationObserver(() => {
            const input = document.querySelector<HTMLInputElement>(`[placeholder="${placeholder}"]`);
            if (!input) return;
            watcher.disconnect();
            input.value = "early";
            input.dispatchEvent(new Event("input"));
          });
          watcher.observe(document.body, { childList: true, subtree: true });
          location.hash = view;
        },
        [view, placeholder] as const,
      );
      await page.getByPlaceholder(placeholder).press("End");
      await page.keyboard.type("/late");
      assert.equal(await page.getByPlaceholder(placeholder).inputValue(), "early/late", view);
    }
  });

  test("a token is shown once and revoked; a read-only one is offered no change", async (t) => {
    await broker.api("PUT /credentials/entry", { username: "seen", password: "pw" });
    await broker.api("POST /blocked", { kind: "client_id", value: "seen" });
    await assert.rejects(broker.connect("stranger", { username: "seen", password: "wrong" }));
    const page = await open(t, broker, "#/security/tokens");
    await button(page, "Create a token").click();
    await field(page, "Name").fill("seen");
    await button(page, "Create").click();
    const token = await page
      .getByRole("dialog")
      .getByText(/^weir_/)
      .innerText();
    await confirm(page, "Done");

    const reader = await open(t, broker, "#/security", { token });
    for (const name of ["Unauthorized attempts", "Blocked clients", "Credentials", "API tokens"]) {
      await tab(reader, name);
      await see(reader.getByRole("table", { name }), "seen");
      const buttons = reader.getByRole("main").getByRole("button");
      assert.equal(await buttons.count(), await buttons.and(button(reader, "Details")).count(), name);
    }

    await button(row(page, "seen"), "Revoke").click();
    await confirm(page, "Revoke");
    await assert.rejects(broker.api("GET /whoami", undefined, token), /401/);
  });
});
