import { useQuery, type Schemas } from "../../api";
import { bytes, count } from "../../lib/format";
import { href, oneOf } from "../../lib/router";
import { Admin, Badge, Button, Card, Empty, Loaded, Page, Stat, Stats, Tabs } from "../../ui";
import { SessionSubscriptions } from "../subscriptions/list";
import { TraceView } from "../trace/view";
import { Actions } from "./actions";
import { Details } from "./details";
import { SessionState } from "./list";
import { Queue } from "./queue";

export type SessionDetail = Schemas["SessionDetail"];

const waitingFor = ({ backlog, connection }: SessionDetail) => (backlog?.messages ?? 0) + (connection?.queued ?? 0);

export function Session({ id, tab: asked }: { id: string; tab?: string }) {
  const query = useQuery("GET /sessions/{client_id}", { path: { client_id: id } }, { every: 2000 });
  const session = query.data;
  const tab = oneOf(asked, ["subscriptions", "queue", "trace"]);
  const tabFor = (name: typeof tab, label: string, total?: number) => ({
    label,
    href: href(["sessions", id, ...(name ? [name] : [])]),
    current: name === tab,
    count: total ? count(total) : undefined,
  });
  const tabs = [
    tabFor(undefined, "Details"),
    tabFor("subscriptions", "Subscriptions", session?.subscription_count),
    tabFor("queue", "Queue", session && waitingFor(session) + session.in_flight),
    tabFor("trace", "Trace"),
  ];
  const status = session && [<SessionState session={session} />, session.type === "application" && <Badge tone="info">Application</Badge>];
  return (
    <Page
      title={id}
      parent={{ label: "Sessions", href: "#/sessions" }}
      status={status}
      actions={<Admin>{session && <Actions session={session} />}</Admin>}
    >
      <Tabs tabs={tabs} />
      {tab === "trace" ? (
        <TraceView clientId={id} />
      ) : query.error?.status === 404 ? (
        <Absent id={id} />
      ) : (
        <Loaded query={query}>
          {(session) =>
            tab === "subscriptions" ? (
              <SessionSubscriptions id={id} />
            ) : tab === "queue" ? (
              <Queue id={id} />
            ) : (
              [<Counters session={session} />, <Details session={session} />]
            )
          }
        </Loaded>
      )}
    </Page>
  );
}

function Counters({ session }: { session: SessionDetail }) {
  const { connection, backlog, client_id, persistent } = session;
  const counter = (label: string, messages?: number, size = 0) => (
    <Stat label={label} value={messages === undefined ? "–" : count(messages)} note={connection ? bytes(size) : "not connected"} />
  );
  const known = backlog ?? !persistent;
  return (
    <Stats>
      {counter("Published", connection?.messages_in, connection?.bytes_in)}
      {counter("Received", connection?.messages_out, connection?.bytes_out)}
      <Stat label="In flight" value={count(session.in_flight)} note="not yet acknowledged" />
      <Stat
        label="Waiting"
        value={known ? count(waitingFor(session)) : "–"}
        note={known ? bytes((backlog?.bytes ?? 0) + (connection?.queued_bytes ?? 0)) : "storage does not answer"}
        href={href(["sessions", client_id, "queue"])}
      />
      <Stat
        label="Dropped"
        value={connection ? count(connection.dropped) : "–"}
        tone={connection?.dropped ? "warning" : undefined}
        note={connection ? "since connecting" : "not connected"}
        href={href(["drops"], { client_id })}
      />
    </Stats>
  );
}

function Absent({ id }: { id: string }) {
  const actions = [
    <Button href={href(["sessions", id, "trace"])}>Trace its next attempt</Button>,
    <Button href={href(["security", "unauthorized"], { client_id: id })}>See whether it was refused</Button>,
  ];
  return (
    <Card flush>
      <Empty icon="sessions" title="This client has no session" action={actions}>
        It has never connected, or its session has ended. It appears here as soon as it connects.
      </Empty>
    </Card>
  );
}
