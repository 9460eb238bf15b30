import { Card, Command } from "../../ui";

const section = `cluster:
  node_id: a
  kafka: {brokers: ["kafka:9092"]}
  redis: {addresses: ["redis:6379"]}`;

export function Alone() {
  return (
    <Card title="This node runs alone">
      <div class="columns">
        <div class="stack muted">
          <p>
            It stores everything in its own data folder, so there are no Kafka topics or consumer groups. What it has acknowledged outlasts
            a crash.
          </p>
          <p>
            For more clients, or to go on while a machine is down, give two or more nodes the same Kafka and Redis, each with its own{" "}
            <code>node_id</code>. A cluster starts empty: it does not take over this node's data. To try one on this machine, run{" "}
            <code>make cluster</code>.
          </p>
        </div>
        <Command text={section} />
      </div>
    </Card>
  );
}
