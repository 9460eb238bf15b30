import { useIsAdmin, type List, type Query, type Schemas } from "../../api";
import { count, duration } from "../../lib/format";
import { href } from "../../lib/router";
import { Badge, Card, Command, Empty, Loaded, Name, Remark, Table } from "../../ui";
import { Health, Hooks, IntegrationState, PauseButton, roleOf } from "./parts";

type Extension = Schemas["Extension"];

const exampleSink = 'integrations:\n  hook: {use: http, topics: ["sensors/#"], config: {url: "https://example.com/in"}}';

export function IntegrationList({ query }: { query: Query<List<Schemas["Integration"]>> }) {
  const isAdmin = useIsAdmin();
  const place = ({ name }: { name: string }) => href(["extensions", "integrations", name]);
  return (
    <Card flush title="Integrations" about="Sinks take messages to other systems, and sources bring them in.">
      <Loaded query={query}>
        {({ items }) => (
          <Table
            label="Integrations"
            items={items}
            rowKey={({ name }) => name}
            rowHref={place}
            columns={[
              { header: "Name", cell: (i) => <Name text={i.name} href={place(i)} /> },
              { header: "Kind", minor: true, cell: roleOf },
              { header: "State", cell: (i) => <IntegrationState integration={i} /> },
              { header: "Waiting", number: true, cell: (i) => (i.sink ? count(i.lag) : undefined) },
              { header: "Oldest", number: true, minor: true, cell: (i) => (i.lag > 0 ? duration(i.lag_seconds) : undefined) },
              { header: "Delivered", number: true, minor: true, cell: (i) => (i.sink ? count(i.delivered) : undefined) },
              {
                header: "Dead letters",
                number: true,
                minor: true,
                cell: (i) => (i.sink ? <Alarming value={i.dead_letters} /> : undefined),
              },
              {
                header: "Last error",
                grow: true,
                minor: true,
                cell: (i) => i.last_error && <Remark text={i.last_error} muted={i.state !== "retrying"} />,
              },
              isAdmin && { minor: true, cell: (i) => <PauseButton small integration={i} /> },
            ]}
            empty={
              <Empty icon="out" title="No integrations" action={<Command text={exampleSink} />}>
                Weir comes with HTTP, Kafka and an MQTT bridge. One that you add to the configuration file starts without a restart.
              </Empty>
            }
          />
        )}
      </Loaded>
    </Card>
  );
}

/** One row for each extension, from its row for each node. */
function overNodes(shares: Extension[]): Extension[] {
  const byName = new Map<string, Extension>();
  for (const share of shares) {
    const { calls = 0, failures = 0, problem = share.problem } = byName.get(share.name) ?? {};
    byName.set(share.name, { ...share, calls: calls + share.calls, failures: failures + share.failures, problem });
  }
  return [...byName.values()];
}

export function ExtensionList({ query }: { query: Query<List<Extension>> }) {
  const place = ({ name }: Extension) => href(["extensions", "loaded", name]);
  return (
    <Card flush title="Extensions" about="All that is loaded: authenticators, policies, interceptors, and the integrations' own code.">
      <Loaded query={query}>
        {({ items }) => (
          <Table
            label="Extensions"
            items={overNodes(items)}
            rowKey={({ name }) => name}
            rowHref={place}
            columns={[
              { header: "Name", cell: (e) => <Name text={e.name} href={place(e)} /> },
              { header: "Health", cell: (e) => <Health problem={e.problem} /> },
              { header: "Hooks", minor: true, cell: (e) => <Hooks names={e.hooks} /> },
              { header: "Calls", number: true, minor: true, cell: (e) => count(e.calls) },
              { header: "Failures", number: true, cell: (e) => <Alarming value={e.failures} /> },
              { header: "Problem", grow: true, minor: true, cell: (e) => e.problem && <Remark text={e.problem} /> },
            ]}
            empty={
              <Empty icon="extensions" title="No extensions" action={<Command text="weir plugin new --help" />}>
                Five authenticators and a policy engine are bundled, and you can write your own.
              </Empty>
            }
          />
        )}
      </Loaded>
    </Card>
  );
}

function Alarming({ value }: { value: number }) {
  return value > 0 ? <Badge tone="warning">{count(value)}</Badge> : <span class="faint">0</span>;
}
