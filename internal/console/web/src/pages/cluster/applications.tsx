import { usePages, useQuery } from "../../api";
import { plural } from "../../lib/format";
import { href } from "../../lib/router";
import { Card, ClientLink, Empty, None, PagedTable } from "../../ui";
import { SessionState } from "../sessions/list";

export function Applications() {
  // Each row takes a request of its own, so pages are short.
  const pages = usePages("GET /sessions", { query: { type: "application" } }, { size: 10, local: true, every: 15_000 });
  return (
    <Card flush title="Applications and their lag" about="Each persistent APPLICATION client reads a Kafka topic of its own.">
      <PagedTable
        label="Applications"
        pages={pages}
        rowKey={(s) => s.client_id}
        columns={[
          { header: "Client ID", grow: true, cell: (s) => <ClientLink id={s.client_id} /> },
          { header: "State", cell: (s) => <SessionState session={s} /> },
          { header: "Node", minor: true, cell: (s) => s.node },
          { header: "Lag", number: true, cell: (s) => <Lag id={s.client_id} /> },
        ]}
        empty={<Empty icon="sessions" title="No APPLICATION clients" />}
      />
    </Card>
  );
}

function Lag({ id }: { id: string }) {
  const backlog = useQuery("GET /sessions/{client_id}", { path: { client_id: id } }, { every: 5000 }).data?.backlog;
  return backlog ? <a href={href(["sessions", id, "queue"])}>{plural(backlog.messages, "message")}</a> : <None />;
}
