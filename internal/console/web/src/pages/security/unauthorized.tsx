import { call, sentence, useIsAdmin, usePages, type Schemas } from "../../api";
import { count, plural, visible, words } from "../../lib/format";
import { href, oneOf, setParams, useRoute } from "../../lib/router";
import {
  Admin,
  Badge,
  Button,
  Card,
  confirm,
  Dialog,
  Empty,
  Facts,
  Name,
  openBlockDialog,
  openDialog,
  PagedTable,
  SearchField,
  Segmented,
  Time,
  Toolbar,
  type Choices,
} from "../../ui";

type Attempt = Schemas["Unauthorized"];

const actions: Choices<string> = [
  ["", "All"],
  ["connect", "Connect"],
  ["publish", "Publish"],
  ["subscribe", "Subscribe"],
];

export function Unauthorized() {
  const { params } = useRoute();
  const { search = "", client_id } = params;
  const action = oneOf(params.action, ["connect", "publish", "subscribe"]);
  const filter = { search: search || undefined, client_id, action };
  const filtered = Object.values(filter).some(Boolean);
  const pages = usePages("GET /unauthorized", { query: filter }, { every: 5000 });
  const isAdmin = useIsAdmin();
  const clear = () =>
    confirm({
      title: filtered ? "Clear the attempts that match?" : "Clear all attempts?",
      body: "They leave this list for good. Nobody is blocked or let in by that.",
      action: "Clear",
      run: async () =>
        `Cleared ${plural((await call("POST /unauthorized/clear", { body: filtered ? filter : { all: true } })).count, "entry", "entries")}.`,
    });
  return (
    <Card flush>
      <Toolbar>
        <SearchField
          label="Search the attempts"
          placeholder="Client, user, address or topic"
          value={search}
          onChange={(text) => setParams({ search: text })}
        />
        <Segmented label="Action" choices={actions} value={action ?? ""} onChange={(chosen) => setParams({ action: chosen })} />
        {client_id && (
          <Button icon="close" onClick={() => setParams({ client_id: undefined })}>
            Client {visible(client_id, 24)}
          </Button>
        )}
        <span class="spacer" />
        <Admin>
          <Button icon="trash" disabled={!pages.data?.items.length} onClick={clear}>
            Clear
          </Button>
        </Admin>
      </Toolbar>
      <PagedTable
        label="Unauthorized attempts"
        pages={pages}
        rowKey={({ id }) => id}
        onRowClick={show}
        columns={[
          { header: "Client ID", grow: true, cell: (a) => a.client_id && <Name text={a.client_id} /> },
          { header: "User", minor: true, cell: (a) => a.username && <Name text={a.username} /> },
          { header: "Address", minor: true, cell: (a) => <Name text={a.address} /> },
          { header: "Tried to", minor: true, grow: true, cell: (a) => <Tried attempt={a} /> },
          { header: "Cause", cell: (a) => <Cause attempt={a} /> },
          { header: "Times", number: true, minor: true, cell: (a) => count(a.count) },
          { header: "Last", minor: true, cell: (a) => <Time at={a.last} /> },
          {
            cell: (a) => (
              <div class="row">
                {isAdmin && a.cause !== "blocked" && (
                  <Button small onClick={() => block(a)}>
                    Block
                  </Button>
                )}
                <Button small kind="quiet" icon="right" label="Details" onClick={() => show(a)} />
              </div>
            ),
          },
        ]}
        empty={
          filtered ? (
            <Empty icon="search" title="No attempt matches" />
          ) : (
            <Empty icon="security" title="Nobody has been refused">
              Refused connections, publishes and subscriptions are listed for a day, or until their node restarts.
            </Empty>
          )
        }
      />
    </Card>
  );
}

/** The broker cuts a refused name at a character within 256 bytes. A block of what is left would match nobody. */
const ifWhole = (name?: string) => (name && new Blob([name]).size > 252 ? undefined : name);

const block = ({ client_id, username, address }: Attempt) =>
  openBlockDialog({ client_id: ifWhole(client_id), username: ifWhole(username), address });

function Tried({ attempt: { action, topic }, wrap }: { attempt: Attempt; wrap?: boolean }) {
  return (
    <span title={wrap ? undefined : topic && visible(topic)}>
      {action} {topic && (wrap ? <Name wrap text={topic} /> : <span class="mono">{visible(topic)}</span>)}
    </span>
  );
}

function Cause({ attempt: { cause, detail } }: { attempt: Attempt }) {
  return (
    <Badge tone={cause === "blocked" ? "neutral" : "warning"} title={detail}>
      {words(cause)}
    </Badge>
  );
}

function show(a: Attempt) {
  const { client_id, username, address, listener, action, topic } = a;
  const question = href(["security", "policies"], { client_id, username, ip: address, listener, action, topic });
  openDialog((close) => (
    <Dialog title="Unauthorized attempt" onClose={close}>
      <Facts
        facts={[
          ["Client ID", client_id && <Name wrap text={client_id} />],
          ["User name", username && <Name wrap text={username} />],
          ["Address", <Name text={address} />],
          ["Tried to", <Tried wrap attempt={a} />],
          ["Cause", <Cause attempt={a} />],
          ["Why", a.detail && sentence(visible(a.detail, 2000))],
          ["Times", count(a.count)],
          ["First", <Time exact at={a.first} />],
          ["Last", a.count > 1 && <Time exact at={a.last} />],
          ["Where", `Listener ${listener} of node ${a.node}`],
        ]}
      />
      <div class="form-buttons">
        {topic && action !== "connect" && <Button href={question}>Ask the policy tester</Button>}
        {a.cause === "blocked" ? (
          <Button href={href(["security", "blocked"])}>See the blocks</Button>
        ) : (
          <Admin>
            <Button icon="block" onClick={() => block(a)}>
              Block
            </Button>
          </Admin>
        )}
      </div>
    </Dialog>
  ));
}
