import type { ComponentChildren } from "preact";
import { useEffect, useId } from "preact/hooks";
import { visible } from "../lib/format";
import { classes } from "./button";
import { Icon } from "./icon";
import type { Tone } from "./text";

interface PageProps {
  title: string;
  /** One line under the title. */
  about?: ComponentChildren;
  /** Goes beside the title. */
  status?: ComponentChildren;
  /** The list that this page is an item of. */
  parent?: { label: string; href: string };
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

export function Page({ title, about, status, parent, actions, children }: PageProps) {
  const shown = visible(title, 160);
  useEffect(() => {
    document.title = `${shown} · Weir`;
  }, [shown]);
  return (
    <div class="page">
      <header class="page-header">
        <div class="page-heading">
          {parent && (
            <a class="page-parent" href={parent.href}>
              <Icon name="left" />
              {parent.label}
            </a>
          )}
          <div class="row">
            <h1 title={shown.length > 40 ? shown : undefined}>{shown}</h1>
            {status}
          </div>
          {about && <p class="muted">{about}</p>}
        </div>
        {actions && <div class="row">{actions}</div>}
      </header>
      {children}
    </div>
  );
}

interface CardProps {
  title?: string;
  about?: ComponentChildren;
  actions?: ComponentChildren;
  /** No padding, for a table. */
  flush?: boolean;
  class?: string;
  children?: ComponentChildren;
}

export function Card({ title, about, actions, flush, class: extra, children }: CardProps) {
  const id = useId();
  return (
    <section class={classes("card", extra)} aria-labelledby={title && id}>
      {title && (
        <header class="card-header">
          <div>
            <h2 id={id}>{title}</h2>
            {about && <p class="muted">{about}</p>}
          </div>
          {actions && <div class="row">{actions}</div>}
        </header>
      )}
      {flush ? children : <div class="card-body">{children}</div>}
    </section>
  );
}

/** A list's filters and actions, at the top of a flush card. */
export function Toolbar({ children }: { children: ComponentChildren }) {
  return <div class="toolbar">{children}</div>;
}

export interface Tab {
  label: string;
  href: string;
  current: boolean;
  count?: string;
}

export function Tabs({ tabs }: { tabs: Tab[] }) {
  return (
    <nav class="tabs" aria-label="Views">
      {tabs.map(({ label, href, current, count }) => (
        <a key={label} href={href} aria-current={current ? "page" : undefined}>
          {label}
          {count && <span class="tab-count">{count}</span>}
        </a>
      ))}
    </nav>
  );
}

/** Names and values. A row is left out if its value is undefined, false or "". */
export function Facts({ facts }: { facts: [label: string, value: ComponentChildren][] }) {
  return (
    <dl class="facts">
      {facts
        .filter(([, value]) => value != null && value !== false && value !== "")
        .map(([label, value], i) => (
          <div key={i}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

export function Stats({ children }: { children: ComponentChildren }) {
  return <div class="stats">{children}</div>;
}

interface StatProps {
  label: string;
  value: ComponentChildren;
  unit?: string;
  note?: ComponentChildren;
  tone?: Tone;
  href?: string;
}

export function Stat({ label, value, unit, note, tone, href }: StatProps) {
  const parts = [
    <span class="stat-label">{label}</span>,
    <span class={classes("stat-value", tone && `tone-${tone}`)}>
      {value}
      {unit && <small>{unit}</small>}
    </span>,
    note && <span class="stat-note">{note}</span>,
  ];
  return href ? (
    <a class="stat" href={href}>
      {parts}
    </a>
  ) : (
    <div class="stat" role="group" aria-label={label}>
      {parts}
    </div>
  );
}
