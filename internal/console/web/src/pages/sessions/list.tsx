import { usePages, useQuery, type Schemas } from "../../api";
import { count } from "../../lib/format";
import { href, oneOf, setParams, useRoute } from "../../lib/router";
import {
  Badge,
  Button,
  Card,
  ClientLink,
  Empty,
  Name,
  Page,
  PagedTable,
  Segmented,
  SelectField,
  Status,
  Time,
  Toolbar,
  useSearch,
  type Choices,
} from "../../ui";

const fields = {
  contains: ["Client ID contains", "Search sessions"],
  prefix: ["Client ID starts with", "sensor-"],
  username: ["User name is", "The whole name"],
  address: ["Address is in", "10.0.0.7 or 10.0.0.0/8"],
} as const;

const states: Choices<string> = [
  ["", "All"],
  ["connected", "Connected"],
  ["offline", "Offline"],
];
const types: Choices<string> = [
  ["", "Any type"],
  ["device", "Devices"],
  ["application", "Applications"],
];

const anyOf = (label: string, names: string[]): Choices<string> => [["", label], ...names.map((name) => [name, name] as const)];

export function SessionState({ session }: { session: { connected: boolean } }) {
  return session.connected ? <Status tone="good">Connected</Status> : <Status tone="neutral">Offline</Status>;
}

function Kind({ session }: { session: Schemas["SessionSummary"] }) {
  if (session.type === "application") return <Badge tone="info">Application</Badge>;
  return <span class="muted">{session.persistent ? "Persistent" : "Clean"}</span>;
}

export function SessionList() {
  const { params } = useRoute();
  const { node = "", listener = "" } = params;
  const { by, text: q, controls } = useSearch("Search sessions", fields);
  const state = oneOf(params.state, ["connected", "offline"]);
  const type = oneOf(params.type, ["device", "application"]);
  const pages = usePages("GET /sessions", { query: { [by]: q, state, type, node, listener } }, { every: 5000 });
  const stats = useQuery("GET /stats", {}, { every: 5000 }).data;
  const nodes = stats?.nodes.map(({ node }) => node) ?? [];
  const listeners = useQuery("GET /listeners").data?.items.map(({ name }) => name) ?? [];

  const empty =
    q || state || type || node || listener ? (
      <Empty icon="search" title="No session matches" action={<Button href="#/sessions">Show all sessions</Button>}>
        {q && "Capitals count. A clean session is gone once its client disconnects."}
      </Empty>
    ) : (
      <Empty icon="sessions" title="No sessions yet" action={<Button href="#/client">Open the MQTT client</Button>}>
        A client appears here when it connects, and stays while offline if its session is persistent.
      </Empty>
    );
  const about = stats
    ? `${count(stats.total.connections)} connected, ${count(Math.max(stats.total.sessions - stats.total.connections, 0))} offline`
    : "\u00a0";
  return (
    <Page title="Sessions" about={about}>
      <Card flush>
        <Toolbar>
          {controls}
          <span class="spacer" />
          <Segmented label="State" choices={states} value={state ?? ""} onChange={(state) => setParams({ state })} />
          <SelectField bare label="Type" choices={types} value={type ?? ""} onChange={(type) => setParams({ type })} />
          <SelectField
            bare
            label="Listener"
            choices={anyOf("Any listener", listeners)}
            value={listener}
            onChange={(listener) => setParams({ listener })}
          />
          {nodes.length > 1 && (
            <SelectField bare label="Node" choices={anyOf("Any node", nodes)} value={node} onChange={(node) => setParams({ node })} />
          )}
        </Toolbar>
        <PagedTable
          label="Sessions"
          pages={pages}
          empty={empty}
          rowKey={(session) => session.client_id}
          rowHref={(session) => href(["sessions", session.client_id])}
          columns={[
            { header: "Client ID", grow: true, cell: (session) => <ClientLink id={session.client_id} /> },
            { header: "State", cell: (session) => <SessionState session={session} /> },
            { header: "Session", minor: true, cell: (session) => <Kind session={session} /> },
            { header: "User name", minor: true, cell: ({ username }) => username && <Name text={username} /> },
            { header: "Address", minor: true, cell: ({ address }) => address && <Name text={address} /> },
            { header: "MQTT", minor: true, cell: (session) => session.protocol },
            nodes.length > 1 && { header: "Node", minor: true, cell: (session) => session.node },
            { header: "Since", number: true, minor: true, cell: (session) => <Time at={session.since} /> },
          ]}
        />
      </Card>
    </Page>
  );
}
