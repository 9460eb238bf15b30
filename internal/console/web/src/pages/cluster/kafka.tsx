import { usePages, type List, type Query, type Schemas } from "../../api";
import { bytes, count, plural, words } from "../../lib/format";
import { href } from "../../lib/router";
import { Card, Empty, Loaded, Name, PagedTable, Status, Table } from "../../ui";

type Group = Schemas["KafkaGroup"];

/** Kafka does not tell every figure to every user. */
const known = (value: number | undefined, format: (value: number) => string) => (value === undefined ? undefined : format(value));

const contents: [RegExp, string][] = [
  [/\.table\.[^.]+$/, "Shared state"],
  [/\.messages$/, "Accepted messages"],
  [/\.inbox-[^.]+$/, "Deliveries for one node"],
  [/\.stream-[^.]+$/, "An application's or a sink's backlog"],
];

const contentsOf = (topic: string) => contents.find(([pattern]) => pattern.test(topic))?.[1];

export function Topics() {
  const pages = usePages("GET /kafka/topics", {}, { every: 10_000 });
  return (
    <Card flush title="Topics" about="Records are counted from the first offset to the last, so a compacted topic holds fewer.">
      <PagedTable
        label="Kafka topics"
        pages={pages}
        rowKey={({ name }) => name}
        columns={[
          { header: "Topic", grow: true, cell: (t) => <Name text={t.name} /> },
          { header: "Holds", minor: true, cell: (t) => <span class="muted">{contentsOf(t.name)}</span> },
          { header: "Partitions", number: true, minor: true, cell: (t) => count(t.partitions) },
          { header: "Replicas", number: true, minor: true, cell: (t) => count(t.replicas) },
          { header: "Replication", cell: (t) => <Replication behind={t.under_replicated} /> },
          { header: "Records", number: true, minor: true, cell: (t) => known(t.records, count) },
          { header: "Size", number: true, cell: (t) => known(t.bytes, bytes) },
        ]}
        empty={<Empty title="The cluster has no topics yet" />}
      />
    </Card>
  );
}

function Replication({ behind }: { behind: number }) {
  return behind > 0 ? <Status tone="bad">{plural(behind, "partition")} behind</Status> : <Status tone="good">In sync</Status>;
}

export function Brokers({ query }: { query: Query<List<Schemas["KafkaBroker"]>> }) {
  return (
    <Card flush title="Kafka brokers" about="Those that are up.">
      <Loaded query={query}>
        {({ items }) => (
          <Table
            label="Kafka brokers"
            items={items}
            rowKey={({ id }) => String(id)}
            columns={[
              { header: "ID", cell: (b) => b.id },
              { header: "Address", grow: true, cell: (b) => <Name text={b.address} /> },
              { header: "Rack", minor: true, cell: (b) => b.rack },
              { header: "Used", number: true, minor: true, cell: (b) => known(b.bytes, bytes) },
              { header: "Free", number: true, cell: (b) => known(b.free_bytes, bytes) },
            ]}
            empty={<Empty icon="error" title="No Kafka broker is up" />}
          />
        )}
      </Loaded>
    </Card>
  );
}

const kinds: Record<Group["kind"], { label: string; one: string; many: string }> = {
  weir: { label: "Weir's dispatch", one: "batch", many: "batches" },
  sink: { label: "Sink", one: "item", many: "items" },
  kafka: { label: "Consumer group", one: "record", many: "records" },
};

export function Groups() {
  const pages = usePages("GET /kafka/groups", {}, { every: 5000 });
  return (
    <Card
      flush
      title="Readers and their lag"
      about="Weir's own readers come first. They keep their own cursors, so Kafka's tools do not list them."
    >
      <PagedTable
        label="Consumer groups"
        pages={pages}
        rowKey={(g) => `${g.kind} ${g.name}`}
        columns={[
          {
            header: "Name",
            cell: (g) => <Name text={g.name} href={g.kind === "sink" ? href(["extensions", "integrations", g.name]) : undefined} />,
          },
          { header: "Kind", minor: true, cell: (g) => kinds[g.kind].label },
          { header: "State", minor: true, cell: (g) => g.state && words(g.state) },
          { header: "Members", number: true, minor: true, cell: (g) => (g.kind === "kafka" ? count(g.members ?? 0) : undefined) },
          { header: "Topics", grow: true, minor: true, cell: (g) => (g.topics?.length ? <Name text={g.topics.join(", ")} /> : undefined) },
          { header: "Lag", number: true, cell: (g) => known(g.lag, (lag) => plural(lag, kinds[g.kind].one, kinds[g.kind].many)) },
        ]}
      />
    </Card>
  );
}
