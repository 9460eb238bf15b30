import { useQuery, type Schemas } from "../../api";
import { list } from "../../lib/format";
import { Icon } from "../../ui";
import { ofDrops, ofExtensions, ofGroups, ofIntegrations, ofNodes, ofRefusals } from "./findings";

const often = { every: 5000 };

export function Health({ stats }: { stats: Schemas["Stats"] }) {
  const sources = {
    drops: useQuery("GET /drops", { query: { limit: 1000 } }, often),
    refusals: useQuery("GET /unauthorized", { query: { action: "connect", limit: 1000 } }, often),
    integrations: useQuery("GET /integrations", {}, often),
    groups: useQuery("GET /groups", {}, { every: 15_000 }),
    extensions: useQuery("GET /extensions", {}, often),
  };
  const integrations = sources.integrations.data?.items ?? [];
  const findings = [
    ...ofNodes(stats),
    ...ofExtensions(sources.extensions.data?.items ?? [], integrations),
    ...ofIntegrations(integrations),
    ...ofDrops(sources.drops.data?.items ?? [], stats.time),
    ...ofGroups(sources.groups.data?.items ?? []),
    ...ofRefusals(sources.refusals.data?.items ?? [], stats.time),
  ].sort((a, b) => Number(b.tone === "bad") - Number(a.tone === "bad"));
  const unread = Object.entries(sources).flatMap(([name, query]) => (query.error ? name : []));
  const checking = Object.values(sources).some((query) => query.loading);

  return (
    <section class="card health" aria-label="Health">
      {findings.map(({ tone, title, detail, href }) => (
        <a class={`finding tone-${tone}`} href={href}>
          <Icon name={tone === "bad" ? "error" : "warning"} />
          <strong>{title}</strong>
          <span title={detail}>{detail}</span>
          <Icon name="right" />
        </a>
      ))}
      {unread.length > 0 ? (
        <div class="finding tone-neutral">
          <Icon name="info" />
          <strong>Not everything could be checked</strong>
          <span>There is no answer about {list(unread)}.</span>
        </div>
      ) : (
        findings.length === 0 && (
          <div class={`finding tone-${checking ? "neutral" : "good"}`}>
            <Icon name="ok" />
            <strong>{checking ? "Checking…" : "All is well"}</strong>
            {!checking && <span>Nothing is failing, and nothing was lost or refused in the last 10 minutes.</span>}
          </div>
        )
      )}
    </section>
  );
}
