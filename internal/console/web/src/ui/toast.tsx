import { asApiError, refresh } from "../api";
import { Store, useStore } from "../lib/store";
import { Button } from "./button";
import { Icon } from "./icon";
import { toneIcons } from "./states";
import type { Tone } from "./text";

interface Toast {
  text: string;
  tone: Tone;
}

const mostToasts = 4;
const toasts = new Store<Toast[]>([]);
const dismiss = (gone: Toast) => toasts.set(toasts.value.filter((shown) => shown !== gone));

export function toast(text: string, tone: Tone = "good") {
  const added = { text, tone };
  toasts.set([...toasts.value, added].slice(-mostToasts));
  setTimeout(() => dismiss(added), tone === "bad" ? 12_000 : 5000);
}

/** Makes a change that needs no question, says how it went, and reads the page again. */
export async function perform(run: () => Promise<unknown>, done: string) {
  try {
    await run();
    toast(done);
  } catch (error) {
    toast(asApiError(error).message, "bad");
  }
  refresh();
}

export function Toasts() {
  return (
    <div class="toasts" aria-live="polite">
      {useStore(toasts).map((shown) => (
        <div key={shown} class={`toast tone-${shown.tone}`}>
          <Icon name={toneIcons[shown.tone]} />
          <span>{shown.text}</span>
          <Button kind="quiet" small icon="close" label="Dismiss" onClick={() => dismiss(shown)} />
        </div>
      ))}
    </div>
  );
}
