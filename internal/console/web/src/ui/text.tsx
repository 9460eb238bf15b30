import type { ComponentChildren } from "preact";
import { ago, dateTime, visible } from "../lib/format";
import { href } from "../lib/router";
import { Store, useStore } from "../lib/store";
import { classes, CopyButton } from "./button";

export type Tone = "good" | "warning" | "bad" | "info" | "neutral";

export function Badge({ tone = "neutral", title, children }: { tone?: Tone; title?: string; children: ComponentChildren }) {
  return (
    <span class={`badge tone-${tone}`} title={title}>
      {children}
    </span>
  );
}

/** A state, as a dot and a word. */
export function Status({ tone, children }: { tone: Tone; children: ComponentChildren }) {
  return <span class={`status tone-${tone}`}>{children}</span>;
}

/** A reason or a summary in a table's cell, on up to three lines. */
export function Remark({ text, muted }: { text: string; muted?: boolean }) {
  return (
    <span class={classes("remark", muted && "muted")} title={visible(text, 1000)}>
      {visible(text)}
    </span>
  );
}

/** A text that a client chose, such as an ID or a topic. It is cut to one line unless it may wrap. */
export function Name({ text, href, wrap }: { text: string; href?: string; wrap?: boolean }) {
  const common = {
    class: classes("name", wrap && "wrap"),
    title: wrap ? undefined : visible(text, 1000),
    children: visible(text, wrap ? 2000 : 300),
  };
  return href ? <a href={href} {...common} /> : <span {...common} />;
}

export function ClientLink({ id }: { id: string }) {
  return <Name text={id} href={href(["sessions", id])} />;
}

/** Stands for a value that is absent. */
export function None() {
  return <span class="faint">–</span>;
}

const now = new Store(Date.now());
setInterval(() => document.hidden || now.set(Date.now()), 5000);

/** How long ago, with the exact time as its tooltip, or beside it. */
export function Time({ at, exact }: { at?: string; exact?: boolean }) {
  useStore(now);
  if (!at) return <None />;
  return (
    <time dateTime={at} title={dateTime(at)}>
      {exact ? [dateTime(at), " ", <span class="muted">· {ago(at)}</span>] : ago(at)}
    </time>
  );
}

/** A command or a secret to copy. */
export function Command({ text }: { text: string }) {
  return (
    <div class="command">
      <code>{text}</code>
      <CopyButton text={text} />
    </div>
  );
}
