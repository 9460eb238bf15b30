// The page's one log of messages, and when it is painted.

import { Store } from "../../../lib/store";
import { MessageLog } from "./messages";

/** Rows that change more often cannot be read, and would only cost frames. */
const paintInterval = 100;

export const log = new MessageLog();

/** Changes when the log is to be shown again. */
export const painted = new Store(0);

let due = false;
let lastPaint = -Infinity;

export function paint() {
  due = false;
  lastPaint = performance.now();
  log.trim();
  painted.set(painted.value + 1);
}

export function paintSoon() {
  if (due) return;
  due = true;
  setTimeout(() => requestAnimationFrame(paint), lastPaint + paintInterval - performance.now());
}
