import { useQuery } from "../../api";
import { bytes, count } from "../../lib/format";
import { Button, Card, Loaded, Name, Status, Table, Time } from "../../ui";

export function Nodes() {
  const nodes = useQuery("GET /nodes", {}, { every: 5000 });
  return (
    <Card
      flush
      title="Nodes"
      actions={
        <Button small href="#/cluster">
          Details
        </Button>
      }
    >
      <Loaded query={nodes}>
        {({ items }) => (
          <Table
            label="Nodes"
            items={items}
            rowKey={(node) => node.name}
            columns={[
              { header: "Node", cell: (node) => <Name text={node.name} /> },
              {
                header: "State",
                cell: ({ ready, draining }) =>
                  draining ? (
                    <Status tone="warning">Draining</Status>
                  ) : (
                    <Status tone={ready ? "good" : "bad"}>{ready ? "Ready" : "Not ready"}</Status>
                  ),
              },
              { header: "Version", minor: true, cell: (node) => node.version },
              { header: "Started", minor: true, cell: (node) => <Time at={node.started} /> },
              { header: "Connections", number: true, cell: (node) => count(node.connections) },
              { header: "CPU", number: true, minor: true, cell: (node) => `${Math.round((100 * node.busy_cores) / node.cores)}%` },
              { header: "Memory", number: true, minor: true, cell: (node) => bytes(node.memory_bytes) },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}
