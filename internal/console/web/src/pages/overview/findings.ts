// What an operator should know first.
import { sentence, type Schemas } from "../../api";
import { causeOf } from "../../lib/causes";
import { bytes, duration, list, plural, visible } from "../../lib/format";
import { href } from "../../lib/router";

export interface Finding {
  tone: "bad" | "warning";
  title: string;
  detail: string;
  href: string;
}

/** Drops and refusals count for so many milliseconds. */
const recent = 10 * 60_000;

const isRecent = (time: string, now: string) => Date.parse(now) - Date.parse(time) < recent;

const finding = (tone: Finding["tone"], title: string, detail: string, href: string): Finding => ({ tone, title, detail, href });

export function ofNodes({ nodes, missing, total }: Schemas["Stats"]): Finding[] {
  const found = [
    ...(missing ?? []).map((node) => finding("bad", `Node ${node} does not answer`, "The figures here lack its share.", "#/cluster")),
    ...nodes.flatMap(({ node, problem }) => (problem ? finding("bad", `Node ${node} is not ready`, sentence(problem), "#/cluster") : [])),
  ];
  const spent = total.backlog_bytes / (total.backlog_budget_bytes || Infinity);
  if (spent >= 0.8) {
    const title = `Backlogs hold ${Math.round(spent * 100)}% of their budget`;
    const detail = `Beyond ${bytes(total.backlog_budget_bytes)}, the largest loses its oldest messages.`;
    found.push(finding("warning", title, detail, href(["sessions"], { state: "offline" })));
  }
  if (total.dispatch_lag_seconds >= 2) {
    const title = `Dispatch is ${duration(total.dispatch_lag_seconds)} behind`;
    found.push(finding("warning", title, "Messages are stored faster than they are routed, so publishers may be slowed.", "#/cluster"));
  }
  return found;
}

/** Names the first of some clients, and counts the others. */
function whom(names: string[]): string {
  const [first = "", ...others] = new Set(names);
  return visible(first, 40) + (others.length > 0 ? ` and ${plural(others.length, "other")}` : "");
}

export function ofDrops(drops: Schemas["Drop"][], now: string): Finding[] {
  const lately = drops.filter((drop) => isRecent(drop.last, now));
  return [...new Set(lately.map((drop) => drop.cause))].sort().flatMap((cause) => {
    const { tone, label, advice = "" } = causeOf(cause);
    if (tone !== "bad" && tone !== "warning") return [];
    const own = lately.filter((drop) => drop.cause === cause);
    const total = own.reduce((sum, drop) => sum + drop.count, 0);
    const title = `${label}: ${plural(total, "message")} dropped`;
    return finding(
      tone,
      title,
      `For ${whom(own.map((drop) => drop.client_id || "a publisher").sort())}. ${advice}`,
      href(["drops"], { cause }),
    );
  });
}

export function ofRefusals(refusals: Schemas["Unauthorized"][], now: string): Finding[] {
  const lately = refusals.filter((refusal) => isRecent(refusal.last, now));
  if (lately.length === 0) return [];
  const total = lately.reduce((sum, refusal) => sum + refusal.count, 0);
  const causes = [...new Set(lately.map((refusal) => causeOf(refusal.cause).label.toLowerCase()))].sort();
  const detail = `From ${whom(lately.map((refusal) => refusal.client_id ?? refusal.address).sort())}: ${list(causes)}.`;
  return [finding("warning", `${plural(total, "connection")} refused`, detail, "#/security/unauthorized")];
}

export function ofGroups(groups: Schemas["SharedGroup"][]): Finding[] {
  const stalled = groups.filter(({ connected, waiting }) => connected === 0 && waiting);
  const total = stalled.reduce((sum, group) => sum + (group.waiting ?? 0), 0);
  if (stalled.length === 0) return [];
  const title = `${plural(stalled.length, "shared group has", "shared groups have")} nobody connected`;
  return [
    finding(
      "warning",
      title,
      `${plural(total, "message waits", "messages wait")} for ${whom(stalled.map(({ name }) => name))}.`,
      "#/subscriptions/groups",
    ),
  ];
}

export function ofIntegrations(integrations: Schemas["Integration"][]): Finding[] {
  return integrations.flatMap(({ name, state, lag, lag_seconds, dead_letters, last_error }) => {
    const page = href(["extensions", "integrations", name]);
    const waiting = lag > 0 ? `${plural(lag, "message waits", "messages wait")}, the oldest for ${duration(Math.ceil(lag_seconds))}.` : "";
    const found = [];
    if (state === "retrying")
      found.push(finding("bad", `Integration ${name} is failing`, `${waiting} ${last_error ? sentence(visible(last_error)) : ""}`, page));
    else if (state !== "running") found.push(finding("warning", `Integration ${name} is ${state}`, waiting, page));
    else if (lag_seconds >= 60) found.push(finding("warning", `Integration ${name} is behind`, waiting, page));
    if (dead_letters > 0) {
      found.push(
        finding(
          "warning",
          `Integration ${name} has ${plural(dead_letters, "dead letter")}`,
          "They are kept until you retry or delete them.",
          page,
        ),
      );
    }
    return found;
  });
}

/** An integration is an extension too, and is spoken of once. */
export function ofExtensions(extensions: Schemas["Extension"][], integrations: Schemas["Integration"][]): Finding[] {
  const failing = new Set(integrations.filter(({ state }) => state === "retrying").map(({ name }) => name));
  const problems = new Map(extensions.flatMap(({ name, problem }) => (problem && !failing.has(name) ? [[name, problem]] : [])));
  return [...problems].map(([name, problem]) =>
    finding("bad", `Extension ${name} has a problem`, sentence(visible(problem)), "#/extensions"),
  );
}
