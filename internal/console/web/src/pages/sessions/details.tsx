import { useQuery, type Schemas } from "../../api";
import { bytes, duration, rate, words } from "../../lib/format";
import { href } from "../../lib/router";
import { Button, Card, Facts, MessagePayload, Name, Table, Time } from "../../ui";
import { dropColumns, dropKey } from "../drops/columns";
import type { SessionDetail } from "./session";

const name = (text?: string) => text && <Name wrap text={text} />;
const names = (texts?: string[] | null) => (texts?.length ? texts.map((text) => <div>{name(text)}</div>) : undefined);
const time = (at?: string) => at && <Time exact at={at} />;

export function Details({ session }: { session: SessionDetail }) {
  const drops = useQuery("GET /drops", { query: { client_id: session.client_id } }, { every: 5000 }).data?.items ?? [];
  return (
    <>
      {drops.length > 0 && (
        <Card flush title="Drops in the last day">
          <Table label="Drops" items={drops} columns={dropColumns(drops, { withClient: false })} rowKey={dropKey} />
        </Card>
      )}
      <div class="columns">
        <div class="stack">
          <Connection session={session} />
          <Lifetime session={session} />
          {session.certificate && <Certificate certificate={session.certificate} />}
        </div>
        <div class="stack">
          <Access session={session} />
          {session.will && <Will will={session.will} />}
        </div>
      </div>
    </>
  );
}

function Connection({ session }: { session: SessionDetail }) {
  const { connected, connection } = session;
  return (
    <Card title={connected ? "Connection" : "Last connection"}>
      <Facts
        facts={[
          [connected ? "Connected" : "Ended", time(session.since)],
          ["Address", name(session.address)],
          ["Listener", session.listener],
          ["Node", session.node],
          ["Protocol", session.protocol && `MQTT ${session.protocol}`],
          ["Keep-alive", connection && (connection.keep_alive_seconds ? duration(connection.keep_alive_seconds) : "None")],
          ["TLS server name", name(session.server_name)],
        ]}
      />
    </Card>
  );
}

function Lifetime({ session }: { session: SessionDetail }) {
  const { persistent, expiry_seconds, backlog } = session;
  const lasts = !persistent
    ? "Until it disconnects"
    : expiry_seconds === undefined
      ? "For good"
      : `${duration(expiry_seconds)} after it disconnects`;
  return (
    <Card title="Session">
      <Facts
        facts={[
          ["Type", `${words(session.type)}, ${persistent ? "persistent" : "clean"}`],
          ["Lasts", lasts],
          ["Expires", time(session.expires)],
          ["Kept for a rewind", session.type === "application" && backlog && bytes(backlog.delivered_bytes)],
          [session.connection?.rewinding ? "Rewinding to" : "Last rewound to", time(session.rewound_to)],
        ]}
      />
    </Card>
  );
}

function Access({ session }: { session: SessionDetail }) {
  const { client_id, username, identity, grant } = session;
  const allowed = (rules?: Schemas["TopicRules"]) =>
    rules ? (names(rules.allow) ?? "Nothing") : <span class="muted">Whatever the policies allow</span>;
  const limit = (messages?: number, size?: number) =>
    [messages && `${rate(messages)} messages/s`, size && `${bytes(size)}/s`].filter(Boolean).join(", ");
  return (
    <Card
      title="Access"
      actions={
        <Button small href={href(["security", "policies"], { client_id, username })}>
          Test the policies
        </Button>
      }
    >
      <Facts
        facts={[
          ["User name", name(username) ?? <span class="muted">None</span>],
          ["Identity", identity !== username && name(identity)],
          ["May publish to", allowed(grant.publish)],
          ["But not to", names(grant.publish?.deny)],
          ["May subscribe to", allowed(grant.subscribe)],
          ["But not to", names(grant.subscribe?.deny)],
          ["Rate limit in", limit(grant.messages_per_second, grant.bytes_per_second)],
          ["Rate limit out", limit(grant.messages_out_per_second, grant.bytes_out_per_second)],
          ["Credentials end", time(grant.expires)],
          ["Attributes", names(Object.entries(grant.attributes ?? {}).map((pair) => pair.join(": ")))],
          ["Claims", grant.claims !== undefined && name(JSON.stringify(grant.claims))],
        ]}
      />
    </Card>
  );
}

function Certificate({ certificate }: { certificate: Schemas["ClientCertificate"] }) {
  return (
    <Card title="Certificate">
      <Facts
        facts={[
          ["Common name", name(certificate.common_name)],
          ["Other names", names(certificate.names)],
          ["Issued by", names(certificate.issuers)],
          ["SHA-256", name(certificate.fingerprint)],
        ]}
      />
    </Card>
  );
}

function Will({ will }: { will: Schemas["SessionWill"] }) {
  return (
    <Card title="Will">
      <Facts
        facts={[
          ["Topic", name(will.topic)],
          ["Delivery", `QoS ${will.qos}${will.retain ? ", retained" : ""}`],
          ["Delay", will.delay_seconds > 0 && duration(will.delay_seconds)],
          ["Due", time(will.due)],
        ]}
      />
      <MessagePayload message={will} />
    </Card>
  );
}
