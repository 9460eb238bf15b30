// What stands in a view's place while it loads, has nothing to show, or fails.
import type { ComponentChildren } from "preact";
import type { ApiError, Query } from "../api";
import { refresh } from "../api/state";
import { list } from "../lib/format";
import { Button } from "./button";
import { Icon, type IconName } from "./icon";
import type { Tone } from "./text";

export const toneIcons: Record<Tone, IconName> = { good: "ok", warning: "warning", bad: "error", info: "info", neutral: "info" };

interface NoticeProps {
  tone?: Tone;
  title?: string;
  action?: ComponentChildren;
  children?: ComponentChildren;
}

export function Notice({ tone = "info", title, action, children }: NoticeProps) {
  return (
    <div class={`notice tone-${tone}`} role={tone === "bad" ? "alert" : "status"}>
      <Icon name={toneIcons[tone]} />
      <div>
        {title && <strong>{title} </strong>}
        {children}
      </div>
      {action}
    </div>
  );
}

/** Says that an answer lacks some nodes' parts, if it does. */
export function Missing({ nodes }: { nodes?: string[] | null }) {
  if (!nodes?.length) return null;
  return (
    <Notice tone="warning" title="This may be incomplete.">
      {nodes.length === 1 ? "Node" : "Nodes"} {list(nodes)} did not answer.
    </Notice>
  );
}

interface EmptyProps {
  icon?: IconName;
  title: string;
  action?: ComponentChildren;
  children?: ComponentChildren;
}

export function Empty({ icon = "inbox", title, action, children }: EmptyProps) {
  return (
    <div class="empty">
      <Icon name={icon} />
      <h3>{title}</h3>
      {children && <p>{children}</p>}
      {action && <div class="row">{action}</div>}
    </div>
  );
}

export function Loading() {
  return (
    <div class="loading" role="status" aria-label="Loading">
      <span />
      <span />
      <span />
    </div>
  );
}

export function Failure({ error }: { error: ApiError }) {
  const retry = (
    <Button icon="refresh" onClick={refresh}>
      Try again
    </Button>
  );
  return (
    <div role="alert">
      <Empty icon="error" title="This could not be loaded" action={error.status !== 422 && retry}>
        {error.message}
      </Empty>
    </div>
  );
}

/** Shows a query's answer, with a word on what it lacks, or else why there is none. */
export function Loaded<T extends object>({ query, children }: { query: Query<T>; children: (data: T) => ComponentChildren }) {
  const { data, error } = query;
  if (!data) return error ? <Failure error={error} /> : <Loading />;
  return (
    <>
      {/* The shell speaks of a lost connection, once for all. */}
      {error && error.status !== 0 && (
        <Notice tone="warning" title="This may be out of date.">
          {error.message}
        </Notice>
      )}
      <Missing nodes={(data as { missing?: string[] }).missing} />
      {children(data)}
    </>
  );
}
