import { useIsAdmin, usePages } from "../../api";
import { setParams, useRoute } from "../../lib/router";
import { Badge, Button, Card, Command, Empty, Loaded, Name, Notice, PagedTable, Remark, SearchField, Toolbar } from "../../ui";
import { askToDelete, openEditor, openImport } from "./credential-dialogs";
import { editsCredentials, keepsCredentials, ProviderChoice, useProviders, type Extension } from "./providers";

export function Credentials() {
  const { query, names, chosen } = useProviders(keepsCredentials);
  return (
    <Card flush>
      <Loaded query={query}>{() => (chosen ? <List key={chosen.name} keeper={chosen} names={names} /> : <NoKeeper />)}</Loaded>
    </Card>
  );
}

function NoKeeper() {
  return (
    <Empty
      icon="key"
      title="No extension keeps credentials"
      action={<Command text={"auth: {chain: [devices]}\nextensions:\n  devices: {use: basic}"} />}
    >
      To have clients log in with passwords that you manage here, add this to the configuration file.
    </Empty>
  );
}

/** {"publish": {"allow": ["a/#"]}, "type": "application"} reads "publish allow a/#; type application". */
function inWords(value: unknown): string {
  if (Array.isArray(value)) return value.map(inWords).join(", ") || "nothing";
  if (typeof value !== "object" || value === null) return String(value);
  return Object.entries(value)
    .map(([name, inner]) => `${name} ${inWords(inner)}`)
    .join("; ");
}

function List({ keeper, names }: { keeper: Extension; names: string[] }) {
  const { prefix = "" } = useRoute().params;
  const extension = keeper.name;
  const pages = usePages("GET /credentials", { query: { extension, prefix } });
  const mayEdit = useIsAdmin() && editsCredentials(keeper);
  return (
    <>
      {!editsCredentials(keeper) && (
        <Notice>
          {extension} reads its credentials from a file. Change them with <code>weir passwd</code>.
        </Notice>
      )}
      <Toolbar>
        <SearchField
          label="Search the credentials"
          placeholder="User name starts with"
          value={prefix}
          onChange={(text) => setParams({ prefix: text })}
        />
        <ProviderChoice names={names} chosen={extension} />
        <span class="spacer" />
        {mayEdit && (
          <div class="row">
            <Button icon="upload" onClick={() => openImport(extension)}>
              Import CSV
            </Button>
            <Button kind="primary" icon="plus" onClick={() => openEditor(extension)}>
              Add a credential
            </Button>
          </div>
        )}
      </Toolbar>
      <PagedTable
        label="Credentials"
        pages={pages}
        rowKey={(c) => JSON.stringify([c.username, c.client_id])}
        columns={[
          { header: "User name", cell: (c) => (c.username ? <Name text={c.username} /> : <span class="faint">any</span>) },
          { header: "Client ID", cell: (c) => (c.client_id ? <Name text={c.client_id} /> : <span class="faint">any</span>) },
          {
            header: "Grant",
            grow: true,
            minor: true,
            cell: (c) => (Object.keys(c.grant ?? {}).length > 0 ? <Remark text={inWords(c.grant)} /> : undefined),
          },
          { header: "Hash", minor: true, cell: (c) => <Badge>{c.scheme}</Badge> },
          mayEdit && {
            cell: (c) => (
              <div class="row">
                <Button small kind="quiet" icon="edit" label="Edit" onClick={() => openEditor(extension, c)} />
                <Button small kind="quiet" icon="trash" label="Delete" onClick={() => askToDelete(extension, c)} />
              </div>
            ),
          },
        ]}
        empty={
          prefix ? (
            <Empty icon="search" title="No user name starts with that" />
          ) : (
            <Empty icon="key" title="No credentials yet">
              A credential is a password for a user name, a client ID or both, and may limit its topics.
            </Empty>
          )
        }
      />
    </>
  );
}
