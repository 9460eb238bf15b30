// Drives the console in one Chromium that all tests share.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, before, type TestContext } from "node:test";
import { setTimeout } from "node:timers/promises";
import { chromium, type Browser, type Locator, type Page } from "playwright-core";
import { Broker, type BrokerOptions } from "./broker";
import { lag } from "./lag";

/** A name that does harm unless it is shown as text. */
export const markup = `<img src=x onerror="alert(1)"><b>bold</b>&amp;`;

const patience = 30_000;

function findChromium(): string {
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const folders = (process.env.PATH ?? "").split(delimiter);
  const found = process.env.WEIR_TEST_CHROMIUM ?? names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
  if (!found) throw new Error("no chromium is on PATH; install it, or name it in WEIR_TEST_CHROMIUM");
  return found;
}

let browser: Promise<Browser> | undefined;
after(async () => (await browser)?.close());

/** Gives the tests of the enclosing describe a broker. */
export function useBroker(options?: BrokerOptions): Broker {
  const broker = new Broker(options);
  before(() => broker.start());
  after(() => broker.remove());
  return broker;
}

/** A new window costs Chromium more than most tests do, so windows are used again. */
const idle: Page[] = [];

async function newWindow(): Promise<Page> {
  const unneeded = "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,PaintHolding,Translate,MediaRouter,OptimizationHints";
  browser ??= chromium.launch({ executablePath: findChromium(), args: ["--disable-gpu", "--disable-quic", unneeded] });
  const page = await (await browser).newPage({ reducedMotion: "reduce" });
  page.setDefaultTimeout(patience);
  if (process.env.WEIR_TEST_LAG) await lag(page, Number(process.env.WEIR_TEST_LAG));
  return page;
}

interface OpenOptions {
  /** The token to be logged in with: by default root, and with null none. */
  token?: string | null;
  viewport?: { width: number; height: number };
  colorScheme?: "light" | "dark";
}

/** Opens a view such as "#/sessions". The test fails if the page throws, breaks its security policy or loads from elsewhere. */
export async function open(t: TestContext, broker: Pick<Broker, "url" | "api">, view: string, options: OpenOptions = {}): Promise<Page> {
  const { token, viewport = { width: 1280, height: 800 }, colorScheme = "light" } = options;
  const page = idle.pop() ?? (await newWindow());
  await page.setViewportSize(viewport);
  await page.emulateMedia({ colorScheme });
  await page.goto(`${broker.url}/healthz`);
  const login = token === null ? null : await broker.api("POST /login", undefined, token);
  await page.evaluate((saved) => {
    localStorage.clear();
    sessionStorage.clear();
    localStorage.setItem("weir.login", saved);
  }, JSON.stringify(login));

  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.stack ?? error.message));
  page.on("console", (message) => {
    const failedRequest = /^(Failed to load resource|WebSocket connection)/.test(message.text());
    if (message.type() === "error" && !failedRequest) faults.push(message.text());
  });
  page.on("request", (request) => request.url().includes(broker.url) || faults.push(`it loads ${request.url()}`));
  t.after(async () => {
    page.removeAllListeners("pageerror").removeAllListeners("console").removeAllListeners("request");
    if (!page.isClosed()) {
      await page.unrouteAll({ behavior: "ignoreErrors" });
      await page.goto("about:blank");
      idle.push(page);
    }
    assert.deepEqual(faults, []);
  });
  await page.goto(`${broker.url}/${view}`);
  return page;
}

/** Matches a text in its own case. Given a string, Playwright would find the status "Live" in a sentence about tracing live. */
const literal = (text: string) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/\s+/g, "\\s+");

/** As literal, and in whole words: "1 message" is not in "21 messages". */
const phrase = (text: string) => new RegExp(`${/^\w/.test(text) ? "\\b" : ""}${literal(text)}${/\w$/.test(text) ? "\\b" : ""}`);

/** Waits until a text is on show. */
export const see = (within: Page | Locator, text: string | RegExp) =>
  within
    .getByText(typeof text === "string" ? phrase(text) : text)
    .filter({ visible: true })
    .first()
    .waitFor();

export const button = (within: Page | Locator, name: string | RegExp) => within.getByRole("button", { name, exact: true });

/** The table rows that have a text. */
export const row = (within: Page | Locator, text: string | RegExp) =>
  within.locator("tbody tr").filter({ hasText: typeof text === "string" ? new RegExp(literal(text)) : text });

export const gone = (locator: Locator) => locator.filter({ visible: true }).first().waitFor({ state: "hidden" });

/** Presses a button of the open dialog, and waits until the dialog has closed. */
export async function confirm(page: Page, action: string) {
  await button(page.getByRole("dialog"), action).click();
  await gone(page.getByRole("dialog"));
}

/** Waits for a promise, but not for ever. */
export const soon = <T>(promise: Promise<T>): Promise<T> =>
  Promise.race([promise, setTimeout(patience, undefined, { ref: false }).then(() => assert.fail("it did not happen in time"))]);

/** Repeats a check until it no longer throws. */
export async function eventually(check: () => unknown) {
  for (const deadline = Date.now() + patience; ;) {
    try {
      return void (await check());
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await setTimeout(50);
    }
  }
}
