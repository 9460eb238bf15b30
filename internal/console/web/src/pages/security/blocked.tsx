import { call, useIsAdmin, usePages, type Schemas } from "../../api";
import { plural } from "../../lib/format";
import { setParams, useRoute } from "../../lib/router";
import {
  Button,
  Card,
  confirm,
  Empty,
  FormDialog,
  Name,
  openDialog,
  PagedTable,
  Remark,
  SearchField,
  SelectField,
  TextField,
  Time,
  Toolbar,
  useFields,
  type Choices,
} from "../../ui";
import { blockSpans } from "../../ui/block";

type Kind = Schemas["Block"]["kind"];

const blockKinds: Choices<Kind> = [
  ["client_id", "Client ID"],
  ["username", "User name"],
  ["address", "Address"],
  ["client_id_pattern", "Client ID pattern"],
  ["username_pattern", "User name pattern"],
];

const hints: Record<Kind, string> = {
  client_id: "The exact ID. A client chooses its own, so it can come back under another.",
  username: "It also matches the identity that an authenticator gives a client.",
  address: "An IP address, or a range such as 203.0.113.0/24.",
  client_id_pattern: "* stands for any characters, as in test-*.",
  username_pattern: "* stands for any characters, as in guest-*.",
};

const labelOf = (kind: string) => blockKinds.find(([name]) => name === kind)?.[1];

export function Blocked() {
  const { params } = useRoute();
  const { search = "" } = params;
  const kind = blockKinds.find(([name]) => name === params.kind)?.[0];
  const pages = usePages("GET /blocked", { query: { search, kind } }, { every: 10_000 });
  const isAdmin = useIsAdmin();
  return (
    <Card flush>
      <Toolbar>
        <SearchField
          label="Search the blocks"
          placeholder="Value or reason"
          value={search}
          onChange={(text) => setParams({ search: text })}
        />
        <SelectField
          bare
          label="Kind"
          choices={[["", "Every kind"], ...blockKinds]}
          value={kind ?? ""}
          onChange={(chosen) => setParams({ kind: chosen })}
        />
        <span class="spacer" />
        {isAdmin && (
          <Button kind="primary" icon="plus" onClick={() => openDialog((close) => <Add onClose={close} />)}>
            Add a block
          </Button>
        )}
      </Toolbar>
      <PagedTable
        label="Blocked clients"
        pages={pages}
        rowKey={(b) => `${b.kind} ${b.value}`}
        columns={[
          { header: "Blocked", grow: true, cell: (b) => <Name text={b.value} /> },
          { header: "Kind", cell: (b) => labelOf(b.kind) },
          { header: "Reason", grow: true, minor: true, cell: (b) => b.reason && <Remark text={b.reason} /> },
          { header: "By", minor: true, cell: (b) => b.by },
          { header: "Made", minor: true, cell: (b) => <Time at={b.created} /> },
          { header: "Ends", minor: true, cell: (b) => (b.expires ? <Time at={b.expires} /> : <span class="muted">never</span>) },
          isAdmin && {
            cell: (b) => (
              <Button small onClick={() => lift(b)}>
                Lift
              </Button>
            ),
          },
        ]}
        empty={
          search || kind ? (
            <Empty icon="search" title="No block matches" />
          ) : (
            <Empty icon="block" title="Nobody is blocked">
              A block disconnects clients by their ID, user name or address, and keeps them out of every node.
            </Empty>
          )
        }
      />
    </Card>
  );
}

function Add({ onClose }: { onClose: () => void }) {
  const [body, field] = useFields<Required<Schemas["BlockRequest"]>>({ kind: "client_id", value: "", for: "", reason: "" });
  const submit = async () =>
    `The block is in force, and has closed ${plural((await call("POST /blocked", { body })).disconnected, "connection")}.`;
  return (
    <FormDialog title="Add a block" action="Block" danger onSubmit={submit} onClose={onClose}>
      <p class="dialog-text">Every client that matches is disconnected at once, and refused on every node.</p>
      <SelectField label="Block by" choices={blockKinds} {...field("kind")} />
      <TextField label="Value" mono required autofocus hint={hints[body.kind]} {...field("value")} />
      <SelectField label="For" choices={blockSpans} {...field("for")} />
      <TextField label="Reason" hint="For other operators. The client is not told." {...field("reason")} />
    </FormDialog>
  );
}

function lift({ kind, value }: Schemas["Block"]) {
  const body = (
    <>
      Clients that match <Name wrap text={value} /> may connect again.
    </>
  );
  confirm({
    title: "Lift the block?",
    body,
    action: "Lift",
    run: () => call("POST /blocked/remove", { body: { kind, value } }),
    done: "The block is lifted.",
  });
}
