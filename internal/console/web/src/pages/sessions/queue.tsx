import { usePages, type Schemas } from "../../api";
import { bytes } from "../../lib/format";
import {
  Badge,
  Button,
  Card,
  ClientLink,
  Dialog,
  Empty,
  Facts,
  MessagePayload,
  Name,
  openDialog,
  PagedTable,
  PayloadPreview,
  Time,
} from "../../ui";

type Waiting = Schemas["WaitingMessage"];

const show = (message: Waiting) =>
  openDialog((close) => (
    <Dialog wide title={message.in_flight ? "Message in flight" : "Waiting message"} onClose={close}>
      <Facts
        facts={[
          ["Topic", <Name wrap text={message.topic} />],
          ["Published", <Time exact at={message.time} />],
          ["By", message.publisher && <ClientLink id={message.publisher} />],
          ["Delivery", `QoS ${message.qos}${message.retain ? ", retained" : ""}`],
          ["Expires", message.expires && <Time exact at={message.expires} />],
        ]}
      />
      <MessagePayload message={message} />
    </Dialog>
  ));

export function Queue({ id }: { id: string }) {
  const pages = usePages("GET /sessions/{client_id}/backlog", { path: { client_id: id } }, { every: 3000 });
  return (
    <Card flush>
      <PagedTable
        label="Queue, oldest first"
        pages={pages}
        rowKey={(_, index) => String(index)}
        onRowClick={show}
        empty={
          <Empty icon="ok" title="Nothing waits for this client">
            Messages appear here while it is offline or slow. Looking does not take them.
          </Empty>
        }
        columns={[
          { header: "Topic", grow: true, cell: (message) => <Name text={message.topic} /> },
          { header: "Payload", grow: true, minor: true, cell: (message) => <PayloadPreview message={message} /> },
          {
            header: "State",
            minor: true,
            cell: (message) => (message.in_flight ? <Badge tone="info">In flight</Badge> : <span class="muted">Waiting</span>),
          },
          { header: "QoS", number: true, minor: true, cell: (message) => message.qos },
          { header: "Size", number: true, minor: true, cell: (message) => bytes(message.size) },
          { header: "Published", number: true, cell: (message) => <Time at={message.time} /> },
          { cell: (message) => <Button kind="quiet" small icon="right" label="Show the message" onClick={() => show(message)} /> },
        ]}
      />
    </Card>
  );
}
