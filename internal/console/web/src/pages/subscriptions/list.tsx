import type { ComponentChildren } from "preact";
import { useIsAdmin, usePages, type Pages, type Schemas } from "../../api";
import { href } from "../../lib/router";
import { Admin, Badge, Button, Card, ClientLink, Empty, Name, PagedTable, Toolbar, useSearch } from "../../ui";
import { SessionState } from "../sessions/list";
import { AddButton, RemoveButton } from "./changes";

type Subscription = Schemas["Subscription"];

const fields = {
  contains: ["Filter contains", "Search subscriptions"],
  topic: ["Gets the topic", "plant/3/temperature"],
  client_id: ["Client ID is", "The whole ID"],
} as const;

export function AllSubscriptions() {
  const { by, text: q, controls } = useSearch("Search subscriptions", fields);
  const pages = usePages("GET /subscriptions", { query: { [by]: q } }, { every: 10_000 });
  const empty = q ? (
    <Empty
      icon="search"
      title={by === "topic" ? "Nobody gets this topic" : "No subscription matches"}
      action={<Button href="#/subscriptions">Show all subscriptions</Button>}
    />
  ) : (
    <Empty icon="subscriptions" title="No subscriptions yet" action={<Button href="#/client">Open the MQTT client</Button>}>
      They appear here as clients subscribe.
    </Empty>
  );
  return (
    <Card flush>
      <Toolbar>{controls}</Toolbar>
      <SubscriptionTable pages={pages} withClient empty={empty} />
    </Card>
  );
}

export function SessionSubscriptions({ id }: { id: string }) {
  const pages = usePages("GET /subscriptions", { query: { client_id: id } }, { every: 5000 });
  return (
    <Card
      flush
      title="Subscriptions"
      actions={
        <Admin>
          <AddButton clientId={id} />
        </Admin>
      }
    >
      <SubscriptionTable pages={pages} empty={<Empty icon="subscriptions" title="This client has no subscriptions" />} />
    </Card>
  );
}

function SubscriptionTable({
  pages,
  withClient = false,
  empty,
}: {
  pages: Pages<Subscription>;
  withClient?: boolean;
  empty: ComponentChildren;
}) {
  const isAdmin = useIsAdmin();
  const groupPage = (filter: string) => (filter.startsWith("$share/") ? href(["subscriptions", "groups", filter]) : undefined);
  return (
    <PagedTable
      label="Subscriptions"
      pages={pages}
      empty={empty}
      rowKey={({ client_id, filter }) => `${client_id}\0${filter}`}
      columns={[
        withClient && { header: "Client ID", grow: true, cell: ({ client_id }) => <ClientLink id={client_id} /> },
        { header: "Topic filter", grow: true, cell: ({ filter }) => <Name text={filter} href={groupPage(filter)} /> },
        { header: "QoS", minor: withClient, cell: ({ qos }) => qos },
        { header: "Options", minor: true, cell: optionsOf },
        withClient && { header: "Client", minor: true, cell: ({ node }) => <SessionState session={{ connected: node !== undefined }} /> },
        isAdmin && { cell: ({ client_id, filter }) => <RemoveButton clientId={client_id} filter={filter} /> },
      ]}
    />
  );
}

function optionsOf({ no_local, retain_as_published, identifier, narrowed }: Subscription) {
  const badges = [
    narrowed && (
      <Badge tone="warning" title="Its permissions keep some matching topics from it.">
        Narrowed
      </Badge>
    ),
    no_local && <Badge title="It does not get its own messages.">No local</Badge>,
    retain_as_published && <Badge>Retain as published</Badge>,
    identifier && <Badge title="Its Subscription Identifier.">ID {identifier}</Badge>,
  ].filter(Boolean);
  return badges.length > 0 ? badges.map((badge) => [badge, " "]) : undefined;
}
