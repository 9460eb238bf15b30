import { useState } from "preact/hooks";
import { call, listenerUrl, sentence, useIsAdmin, useQuery, type Schemas } from "../../api";
import { bytes, count, duration, plural, rate } from "../../lib/format";
import { href } from "../../lib/router";
import {
  Button,
  Card,
  CopyButton,
  FormDialog,
  insist,
  Loaded,
  Name,
  Notice,
  openDialog,
  perform,
  Status,
  Table,
  TextField,
  Time,
  wholeNumberProblem,
} from "../../ui";

type Node = Schemas["Node"];

export function Nodes() {
  const query = useQuery("GET /nodes", {}, { every: 2000 });
  const isAdmin = useIsAdmin();
  const nodes = query.data?.items ?? [];
  return (
    <>
      {nodes.map((node) => (
        <Trouble key={node.name} node={node} />
      ))}
      <Card flush>
        <Loaded query={query}>
          {({ items }) => (
            <Table
              label="Nodes"
              items={items}
              rowKey={({ name }) => name}
              columns={[
                { header: "Node", cell: (n) => <Name text={n.name} /> },
                { header: "State", cell: (n) => <State node={n} /> },
                { header: "Clients", number: true, cell: (n) => <a href={href(["sessions"], { node: n.name })}>{count(n.connections)}</a> },
                {
                  header: "Partitions",
                  number: true,
                  minor: true,
                  cell: (n) => <span title={n.partitions.join(", ")}>{n.partitions.length}</span>,
                },
                { header: "Busy cores", number: true, minor: true, cell: (n) => `${rate(n.busy_cores)} of ${n.cores}` },
                { header: "Memory", number: true, minor: true, cell: (n) => bytes(n.memory_bytes) },
                { header: "Started", minor: true, cell: (n) => <Time at={n.started} /> },
                { header: "Version", minor: true, cell: (n) => <Name text={n.version} /> },
                isAdmin && { cell: (n) => <DrainButton node={n} isLast={!items.some((other) => other !== n && other.ready)} /> },
              ]}
            />
          )}
        </Loaded>
      </Card>
    </>
  );
}

function State({ node: { draining, connections, ready } }: { node: Node }) {
  if (draining) return <Status tone="warning">{connections > 0 ? "Draining" : "Drained"}</Status>;
  return ready ? <Status tone="good">Ready</Status> : <Status tone="bad">Not ready</Status>;
}

function Trouble({ node: { name, drain, connections, problem } }: { node: Node }) {
  if (!drain)
    return problem ? (
      <Notice tone="bad" title={`Node ${name} is not ready.`}>
        {sentence(problem)}
      </Notice>
    ) : null;
  return (
    <Notice tone="warning" title={`Node ${name} is ${connections > 0 ? "draining" : "drained"}.`}>
      It has disconnected {plural(drain.disconnected, "client")}, and refuses new ones.{" "}
      {connections > 0
        ? `The other ${count(connections)} take about ${duration(Math.ceil(connections / drain.rate))}.`
        : "It can be stopped now."}
    </Notice>
  );
}

function DrainButton({ node, isLast }: { node: Node; isLast: boolean }) {
  const resume = () => perform(() => call("DELETE /nodes/{name}/drain", { path: { name: node.name } }), "The node takes clients again.");
  const drain = () => openDialog((close) => <Drain node={node} isLast={isLast} onClose={close} />);
  return (
    <Button small onClick={node.draining ? resume : drain}>
      {node.draining ? "Resume" : "Drain"}
    </Button>
  );
}

function Drain({ node: { name, connections }, isLast, onClose }: { node: Node; isLast: boolean; onClose: () => void }) {
  const [pace, setPace] = useState("100");
  const problem = wholeNumberProblem(pace, 1, 100_000);
  const submit = async () => {
    insist({ rate: problem });
    await call("POST /nodes/{name}/drain", { path: { name }, body: { rate: Number(pace) } });
  };
  return (
    <FormDialog title="Drain the node?" action="Drain" danger onSubmit={submit} onClose={onClose}>
      <p class="dialog-text">
        <Name wrap text={name} /> turns unready, refuses new clients, and disconnects its {plural(connections, "client")} at a steady rate.
        Their wills are published. It lasts until you resume or restart the node.
      </p>
      {isLast && (
        <Notice tone="warning" title="No other node is ready.">
          The clients will have nowhere to go.
        </Notice>
      )}
      <TextField
        label="Clients a second"
        name="rate"
        hint={!problem && connections > 0 && `That takes about ${duration(Math.ceil(connections / Number(pace)))}.`}
        value={pace}
        onChange={setPace}
      />
    </FormDialog>
  );
}

const transports = { tcp: "TCP", tls: "TLS", ws: "WebSocket", wss: "WebSocket over TLS" };

export function Listeners() {
  const query = useQuery("GET /listeners");
  return (
    <Card flush title="Listeners" about="Those of the node that serves this page.">
      <Loaded query={query}>
        {({ items }) => (
          <Table
            label="Listeners"
            items={items}
            rowKey={({ name }) => name}
            columns={[
              { header: "Name", cell: (l) => <Name text={l.name} /> },
              { header: "Transport", minor: true, cell: (l) => transports[l.type] },
              { header: "URL", grow: true, cell: (l) => <Name text={listenerUrl(l)} /> },
              { cell: (l) => <CopyButton label="Copy the URL" text={listenerUrl(l)} /> },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}
