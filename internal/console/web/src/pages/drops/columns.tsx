import type { Schemas } from "../../api";
import { causeOf } from "../../lib/causes";
import { count } from "../../lib/format";
import { href } from "../../lib/router";
import { Badge, Name, Remark, Time, type Column } from "../../ui";

type Drop = Schemas["Drop"];

export const dropKey = (drop: Drop) => JSON.stringify([drop.client_id, drop.cause, drop.node]);

/** Besides a client, a shared group or an integration may have been due the messages. */
function pageOf(name: string): string {
  if (name.startsWith("$integration/")) return href(["extensions", "integrations", name.slice("$integration/".length)]);
  return href(name.startsWith("$share/") ? ["subscriptions", "groups", name] : ["sessions", name]);
}

/** Each node counts its own drops, so in a cluster a client may have a row for each. */
export function dropColumns(drops: Drop[], { withClient }: { withClient: boolean }): (Column<Drop> | false)[] {
  return [
    withClient && {
      header: "Client",
      grow: true,
      cell: (drop) => drop.client_id && <Name text={drop.client_id} href={pageOf(drop.client_id)} />,
    },
    { header: "Cause", cell: (drop) => <CauseBadge name={drop.cause} /> },
    { header: "Latest topic", grow: true, minor: true, cell: (drop) => drop.topic && <Name text={drop.topic} /> },
    {
      header: "Detail",
      grow: true,
      minor: true,
      cell: ({ cause, detail = causeOf(cause).advice }) => detail && <Remark muted text={detail} />,
    },
    new Set(drops.map(({ node }) => node)).size > 1 && { header: "Node", minor: true, cell: (drop) => drop.node },
    { header: "Messages", number: true, cell: (drop) => count(drop.count) },
    { header: "Latest", number: true, minor: withClient, cell: (drop) => <Time at={drop.last} /> },
  ];
}

function CauseBadge({ name }: { name: string }) {
  const { tone, label, advice } = causeOf(name);
  return (
    <Badge tone={tone} title={advice}>
      {label}
    </Badge>
  );
}
