// Numbers, sizes and times as the console writes them.

const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const threeDigits = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
const short = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

const brief = (value: number) => (value >= 100 ? whole : threeDigits).format(value);

/** 1,234,567 */
export const count = (value: number) => whole.format(value);

/** 1.23M */
export const compact = (value: number) => short.format(value);

/** 0.25, 12.5 or 1,234 */
export const rate = (value: number) => (value > 0 && value < 0.01 ? "<0.01" : brief(value < 1 ? Math.round(value * 100) / 100 : value));

/** 1 message, or 1,200 messages */
export const plural = (value: number, one: string, many = `${one}s`) => `${count(value)} ${value === 1 ? one : many}`;

/** 12.3 MiB */
export function bytes(value: number): string {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(value, 1)) / 10), units.length - 1);
  return `${power === 0 ? count(value) : brief(value / 1024 ** power)} ${units[power]}`;
}

/** 250 µs, 1.5 ms, 42 s, 5 min, 2 h 10 min or 3 d 4 h */
export function duration(seconds: number): string {
  if (seconds === 0) return "0 s";
  if (seconds < 0.001) return `${brief(seconds * 1e6)} µs`;
  if (seconds < 1) return `${brief(seconds * 1e3)} ms`;
  if (seconds < 60) return `${brief(seconds)} s`;
  const two = (size: number, unit: string, part: number, partUnit: string) => {
    const rest = Math.floor((seconds % size) / part);
    return `${count(Math.floor(seconds / size))} ${unit}${rest ? ` ${rest} ${partUnit}` : ""}`;
  };
  if (seconds < 3600) return two(60, "min", 1, "s");
  return seconds < 86400 ? two(3600, "h", 60, "min") : two(86400, "d", 3600, "h");
}

type Moment = string | number | Date;

/** just now, 5 min ago, or in 2 h */
export function ago(time: Moment, now = Date.now()): string {
  const past = (now - new Date(time).getTime()) / 1000;
  const distance = Math.abs(past);
  if (distance < 5) return "just now";
  const unit = [86400, 3600, 60].find((size) => distance >= size) ?? 1;
  // What was just set for 7 days ends in 7, and not in 6.
  const text = duration((past > 0 ? Math.floor : Math.round)(distance / unit) * unit);
  return past > 0 ? `${text} ago` : `in ${text}`;
}

const pad = (value: number, width = 2) => String(value).padStart(width, "0");

/** 14:05:09, in the browser's time zone */
export function clock(time: Moment, { milliseconds = false } = {}): string {
  const at = new Date(time);
  return `${pad(at.getHours())}:${pad(at.getMinutes())}:${pad(at.getSeconds())}${milliseconds ? `.${pad(at.getMilliseconds(), 3)}` : ""}`;
}

/** 2030-01-31 14:05:09, in the browser's time zone */
export function dateTime(time: Moment): string {
  const at = new Date(time);
  return `${at.getFullYear()}-${pad(at.getMonth() + 1)}-${pad(at.getDate())} ${clock(at)}`;
}

/** Turns a name of the API, such as not_authorized, into "Not authorized". */
export const words = (name: string) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");

/** a, b and c */
export const list = (names: string[]) => new Intl.ListFormat("en-GB").format(names);

/** Shortens a text, and spells out the characters that would hide or reorder what is around them. */
export function visible(text: string, most = 300): string {
  const shown = text.length > most ? `${text.slice(0, most).replace(/[\ud800-\udbff]$/, "")}…` : text;
  return shown.replace(
    /[\p{Cc}\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
