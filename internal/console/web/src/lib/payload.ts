// Payloads as text, JSON and hex. Each function's work is bounded by what it shows.
import { visible } from "./format";

/** A message may have hundreds of thousands. So many are shown. */
export const mostUserProperties = 100;

/** A payload as the API gives it. */
export interface Encoded {
  payload?: string;
  payload_base64?: string;
}

export function bytesOf({ payload = "", payload_base64 }: Encoded): Uint8Array {
  if (payload_base64 === undefined) return new TextEncoder().encode(payload);
  const binary = atob(payload_base64);
  const data = new Uint8Array(binary.length);
  for (let i = 0; i < data.length; i++) data[i] = binary.charCodeAt(i);
  return data;
}

/** Returns the start of the data as text, or undefined if it is not UTF-8 or has control characters. */
export function textOf(data: Uint8Array, most: number): string | undefined {
  try {
    const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
    const text = decoder.decode(data.subarray(0, most), { stream: data.length > most });
    return /[^\P{Cc}\t\r\n]/u.test(text) ? undefined : text;
  } catch {
    return undefined;
  }
}

const hex = (data: Uint8Array) => Array.from(data, (byte) => byte.toString(16).padStart(2, "0")).join(" ");

/** One short line for a list. */
export function preview(data: Uint8Array, most = 200): string {
  const text = textOf(data, most);
  if (text === undefined) return hex(data.subarray(0, 32)) + (data.length > 32 ? " …" : "");
  return visible(text.replace(/\s+/g, " "), most) + (data.length > most ? "…" : "");
}

export function hexDump(data: Uint8Array, width = 16): string {
  const lines = [];
  for (let at = 0; at < data.length; at += width) {
    const row = data.subarray(at, at + width);
    const letters = Array.from(row, (byte) => (byte >= 32 && byte < 127 ? String.fromCharCode(byte) : "·")).join("");
    lines.push(`${at.toString(16).padStart(4, "0")}  ${hex(row).padEnd(width * 3)} ${letters}`);
  }
  return lines.join("\n");
}

export interface JsonToken {
  kind: "key" | "string" | "literal" | "plain";
  text: string;
}

const deepestIndent = 20;

/** Lays JSON out from its own tokens: parsing and printing would round long numbers and drop repeated keys. */
export function jsonTokens(text: string): JsonToken[] | undefined {
  try {
    JSON.parse(text);
  } catch {
    return undefined;
  }
  const parts = text.match(/"(?:[^"\\]|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|[^\s{}[\],:]+/g) ?? [];
  let depth = 0;
  const line = (change: number) => `\n${"  ".repeat(Math.min((depth += change), deepestIndent))}`;
  return parts.map((part, i): JsonToken => {
    if (part.startsWith('"')) return { kind: parts[i + 1] === ":" ? "key" : "string", text: part };
    if (part === "{" || part === "[") return { kind: "plain", text: part + line(1) };
    if (part === "}" || part === "]") return { kind: "plain", text: line(-1) + part };
    if (part === ",") return { kind: "plain", text: part + line(0) };
    if (part === ":") return { kind: "plain", text: ": " };
    return { kind: /^[{[]/.test(part) ? "plain" : "literal", text: part.replace(/\s/g, "") };
  });
}
