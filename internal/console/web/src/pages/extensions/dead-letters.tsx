import { call, useIsAdmin, usePages, type Schemas } from "../../api";
import { plural, visible } from "../../lib/format";
import {
  Admin,
  Badge,
  Button,
  Card,
  confirm,
  Dialog,
  Empty,
  Facts,
  MessagePayload,
  Name,
  openDialog,
  PagedTable,
  PayloadPreview,
  perform,
  Remark,
  Time,
} from "../../ui";

type Letter = Schemas["DeadLetter"];

export function DeadLetters({ name, total }: { name: string; total: number }) {
  const path = { name };
  // Payloads come whole, so pages are short.
  const pages = usePages("GET /integrations/{name}/dead-letters", { path }, { size: 20, every: 3000 });
  const isAdmin = useIsAdmin();
  const retry = (body: Schemas["DeadLetterSelection"]) => call("POST /integrations/{name}/dead-letters/retry", { path, body });
  const retryOne = ({ id }: Letter) => perform(() => retry({ ids: [id] }), "The sink tries it again.");
  const retryAll = () =>
    confirm({
      title: "Retry all dead letters?",
      body: `The sink gets ${plural(total, "item")} again, beside the live traffic and so out of order. One that it rejects again stays here.`,
      action: "Retry all",
      run: async () => `The sink tries ${plural((await retry({ all: true })).count, "dead letter")} again.`,
    });
  const remove = (body: Schemas["DeadLetterSelection"]) =>
    confirm({
      title: body.all ? "Delete all dead letters?" : "Delete the dead letter?",
      body: `The sink never gets ${body.all ? "them" : "it"}. This cannot be undone.`,
      action: "Delete",
      run: async () =>
        `Deleted ${plural((await call("POST /integrations/{name}/dead-letters/delete", { path, body })).count, "dead letter")}.`,
    });
  const show = (letter: Letter) =>
    openDialog((close) => (
      <Dialog wide title="Dead letter" onClose={close}>
        <LetterDetails letter={letter} />
        <Admin>
          <div class="form-buttons">
            <Button icon="trash" onClick={() => remove({ ids: [letter.id] })}>
              Delete
            </Button>
            <Button icon="refresh" onClick={() => retryOne(letter).then(close)}>
              Retry
            </Button>
          </div>
        </Admin>
      </Dialog>
    ));
  const actions = isAdmin && Boolean(pages.data?.items.length) && (
    <>
      <Button icon="refresh" onClick={retryAll}>
        Retry all
      </Button>
      <Button icon="trash" onClick={() => remove({ all: true })}>
        Delete all
      </Button>
    </>
  );
  return (
    <Card flush title="Dead letters" about="What the sink has rejected, oldest first." actions={actions}>
      <PagedTable
        label="Dead letters"
        pages={pages}
        rowKey={({ id }) => id}
        onRowClick={show}
        columns={[
          { header: "Topic", cell: (l) => (l.event ? <Badge>{l.event}</Badge> : <Name text={l.topic ?? ""} />) },
          { header: "Payload", minor: true, cell: (l) => <PayloadPreview message={l} /> },
          { header: "Reason", grow: true, minor: true, cell: (l) => <Remark text={l.reason} /> },
          { header: "Rejected", minor: true, cell: (l) => (l.retrying ? <Badge tone="info">retrying</Badge> : <Time at={l.rejected} />) },
          {
            cell: (l) => (
              <div class="row">
                {isAdmin && <Button small kind="quiet" icon="refresh" label="Retry" disabled={l.retrying} onClick={() => retryOne(l)} />}
                {isAdmin && <Button small kind="quiet" icon="trash" label="Delete" onClick={() => remove({ ids: [l.id] })} />}
                <Button small kind="quiet" icon="right" label="Details" onClick={() => show(l)} />
              </div>
            ),
          },
        ]}
        empty={<Empty icon="ok" title="No dead letters" />}
      />
    </Card>
  );
}

function LetterDetails({ letter: l }: { letter: Letter }) {
  const text = (value?: string) => value && <Name wrap text={value} />;
  return (
    <>
      <Facts
        facts={[
          ["Reason", visible(l.reason, 1024)],
          ["Rejected", <Time exact at={l.rejected} />],
          ["Event", l.event],
          ["Topic", text(l.topic)],
          [l.event ? "Happened" : "Published", <Time exact at={l.time} />],
          ["Delivery", !l.event && `QoS ${l.qos}${l.retain ? ", retained" : ""}`],
          ["Client ID", text(l.client_id)],
          ["User name", text(l.username)],
          ["ID", text(l.id)],
        ]}
      />
      {!l.event && <MessagePayload message={l} />}
    </>
  );
}
