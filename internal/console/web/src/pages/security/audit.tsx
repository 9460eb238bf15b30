import { usePages, type Schemas } from "../../api";
import { dateTime, visible } from "../../lib/format";
import { setParams, useRoute } from "../../lib/router";
import { Button, Card, Dialog, Empty, Facts, Name, openDialog, PagedTable, SearchField, Status, Time, Toolbar } from "../../ui";

type Change = Schemas["Change"];

export function Audit() {
  const { by = "" } = useRoute().params;
  const pages = usePages("GET /audit", { query: { by } }, { every: 10_000 });
  return (
    <Card flush>
      <Toolbar>
        <SearchField label="By token" placeholder="A token's whole name" value={by} onChange={(text) => setParams({ by: text })} />
        <span class="spacer" />
        <span class="muted">The last 10,000 changes, and attempts at one</span>
      </Toolbar>
      <PagedTable
        label="Audit log"
        pages={pages}
        rowKey={(c, i) => `${c.time} ${i}`}
        onRowClick={show}
        columns={[
          {
            header: "Time",
            minor: true,
            cell: (c) => (
              <time class="audit-time" dateTime={c.time}>
                {dateTime(c.time)}
              </time>
            ),
          },
          { header: "Token", cell: (c) => <Name text={c.token} /> },
          { header: "Action", cell: actionOf },
          { header: "On", grow: true, minor: true, cell: (c) => subjectOf(c) && <Name text={subjectOf(c)} /> },
          { header: "Address", minor: true, cell: (c) => <Name text={c.address} /> },
          { header: "Result", cell: (c) => <Result status={c.status} /> },
          { cell: (c) => <Button small kind="quiet" icon="right" label="Details" onClick={() => show(c)} /> },
        ]}
        empty={by ? <Empty icon="search" title="No change by a token of that name" /> : <Empty title="Nothing has been changed yet" />}
      />
    </Card>
  );
}

/** As `weir ctl` calls it. */
const actionOf = ({ operation }: Change) => operation.replaceAll(".", " ");

/** A path names its subject right after the collection: /api/v1/sessions/ID/disconnect. */
function subjectOf({ path, detail }: Change): string {
  const [, name = ""] = /^\/api\/v1\/(?:sessions|tokens|integrations|extensions|nodes)\/([^/]+)/.exec(path) ?? [];
  try {
    return [decodeURIComponent(name), detail].filter(Boolean).join(": ");
  } catch {
    return name; // the log has cut it in the middle of a character
  }
}

function Result({ status }: { status: number }) {
  if (status < 400) return <Status tone="good">Done</Status>;
  if (status >= 500) return <Status tone="warning">Unknown</Status>;
  return status === 403 ? <Status tone="bad">Denied</Status> : <Status tone="neutral">Refused</Status>;
}

function show(c: Change) {
  openDialog((close) => (
    <Dialog title={actionOf(c)} onClose={close}>
      <Facts
        facts={[
          ["Time", <Time exact at={c.time} />],
          ["Token", <Name wrap text={c.token} />],
          ["Address", <Name wrap text={c.address} />],
          ["Path", <Name wrap text={c.path} />],
          ["Detail", c.detail && visible(c.detail, 500)],
          ["Result", <Result status={c.status} />],
          ["HTTP status", `${c.status}${c.status >= 500 ? ": the change may or may not have been made" : ""}`],
        ]}
      />
    </Dialog>
  ));
}
