import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, request as forward } from "node:http";
import type { AddressInfo } from "node:net";
import { describe, test } from "node:test";
import type { Page } from "playwright-core";
import { button, gone, open, see, useBroker } from "./rig";

const heading = (page: Page, name: string) => page.getByRole("heading", { name, level: 1 }).waitFor();

describe("logging in", () => {
  const broker = useBroker();

  test("the start-up link works once, and leaves the address bar", async (t) => {
    const link = /#\/login\/\S+/.exec(broker.banner)![0];
    const page = await open(t, broker, link, { token: null });
    await heading(page, "Overview");
    assert.equal(page.url(), `${broker.url}/#/`);
    await page.reload();
    await heading(page, "Overview");

    const { secret } = JSON.parse(await page.evaluate(() => localStorage.getItem("weir.login")!)) as { secret: string };
    await Promise.all([page.waitForEvent("load"), button(page, "Log out").click()]);
    await heading(page, "Log in to Weir");
    await assert.rejects(broker.api("GET /whoami", undefined, secret), /401/);
    await page.goto(`${broker.url}/${link}`);
    await see(page, "That link has been used");
  });

  test("it works behind a proxy, under a path", async (t) => {
    const proxy = createServer((request, response) => {
      const path = /^\/weir(\/.*)/.exec(request.url!)?.[1] ?? "/outside/the/prefix";
      const { method, headers } = request;
      request.pipe(
        forward(broker.url + path, { method, headers }, (answer) => answer.pipe(response.writeHead(answer.statusCode!, answer.headers))),
      );
    }).listen(0, "127.0.0.1");
    await once(proxy, "listening");
    const url = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}/weir`;
    const page = await open(t, { url, api: broker.api.bind(broker) }, "#/security/tokens");
    t.after(() => proxy.close().closeAllConnections());
    await heading(page, "Security");
    await page.getByRole("link", { name: "Sessions" }).click();
    await see(page, "No sessions yet");
  });

  test("a token logs in without being kept; a lost broker and a revoked token say so, and recover", async (t) => {
    const token = await broker.newToken("ops", "admin");
    const page = await open(t, broker, "#/sessions?state=offline", { token: null });
    const logIn = async (text: string) => {
      await page.getByLabel("Token").fill(text);
      await page.keyboard.press("Enter");
    };
    await logIn("nonsense");
    await see(page, "The token is wrong.");
    await logIn(` ${token} `);
    await heading(page, "Sessions");
    assert.ok(!(await page.evaluate(() => JSON.stringify([localStorage, sessionStorage, document.cookie]))).includes(token));

    await broker.stop();
    await see(page, "Connection lost.");
    await broker.start();
    await gone(page.getByText("Connection lost."));

    await broker.api("DELETE /tokens/ops");
    await see(page, "Your login has ended.");
    await logIn(broker.token);
    await heading(page, "Sessions");
    assert.equal(page.url(), `${broker.url}/#/sessions?state=offline`);
  });
});
