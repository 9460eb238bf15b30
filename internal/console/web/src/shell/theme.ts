import { savedStore, Store } from "../lib/store";

export type Theme = "system" | "light" | "dark";

export const theme = savedStore<Theme>("theme", "system");

/** For what is drawn on a canvas, where the style sheet has no say. */
export const isDark = new Store(false);

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

function apply() {
  document.documentElement.dataset.theme = theme.value;
  isDark.set(theme.value === "system" ? systemIsDark.matches : theme.value === "dark");
}

apply();
theme.subscribe(apply);
systemIsDark.addEventListener("change", apply);
