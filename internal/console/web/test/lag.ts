// Makes a page as slow and uneven as it is on a busy machine, so that a test which does not wait for something fails.
import type { Page } from "playwright-core";

/** Holds each request, its answer, each setTimeout and each WebSocket frame that the page sends, for up to so many milliseconds. */
export async function lag(page: Page, longest: number) {
  await page.addInitScript((longest) => {
    const [plainFetch, plainTimeout] = [window.fetch.bind(window), window.setTimeout.bind(window)];
    // Half are not held at all, as it is the uneven delay that changes an order.
    const delay = () => (Math.random() < 0.5 ? 0 : Math.random() * longest);
    const pause = () => new Promise((resolve) => plainTimeout(resolve, delay()));

    window.fetch = async (...request) => {
      await pause();
      return plainFetch(...request).finally(pause);
    };
    Object.assign(window, { setTimeout: (run: () => void, time = 0) => plainTimeout(run, time + delay()) });
    window.WebSocket = class extends WebSocket {
      private sent: Promise<unknown> = Promise.resolve();

      override send(...frame: Parameters<WebSocket["send"]>) {
        this.sent = Promise.all([this.sent, pause()]).then(() => this.readyState === this.OPEN && super.send(...frame));
      }

      override close(...reason: Parameters<WebSocket["close"]>) {
        this.sent = this.sent.then(() => super.close(...reason));
      }
    };
  }, longest);
}
