import { call, refresh, useIsAdmin, usePages, type Schemas } from "../../api";
import { login } from "../../api/state";
import { href } from "../../lib/router";
import {
  Badge,
  Button,
  Card,
  Command,
  confirm,
  Dialog,
  Empty,
  Form,
  insist,
  Name,
  Notice,
  openDialog,
  PagedTable,
  SelectField,
  TextField,
  Time,
  useFields,
  type Choices,
} from "../../ui";

type Role = Schemas["Token"]["role"];

const roles: Choices<Role> = [
  ["read-only", "Read-only"],
  ["admin", "Admin"],
];

const rights: Record<Role, string> = {
  "read-only": "It sees everything, payloads included, and changes nothing.",
  admin: "It may change everything, and make more tokens.",
};

export function Tokens() {
  const pages = usePages("GET /tokens");
  const isAdmin = useIsAdmin();
  const create = (
    <Button kind="primary" icon="plus" onClick={() => openDialog((close) => <Create onClose={close} />)}>
      Create a token
    </Button>
  );
  return (
    <Card
      flush
      title="Named tokens"
      about="For this console, weir ctl and the REST API. Each node's own root token is not listed."
      actions={isAdmin && create}
    >
      <PagedTable
        label="API tokens"
        pages={pages}
        rowKey={({ name }) => name}
        columns={[
          { header: "Name", grow: true, cell: (t) => <Name text={t.name} /> },
          { header: "Role", cell: (t) => <Badge tone={t.role === "admin" ? "info" : "neutral"}>{t.role}</Badge> },
          { header: "Made", minor: true, cell: (t) => <Time at={t.created} /> },
          { header: "Audit log", minor: true, cell: (t) => <a href={href(["security", "audit"], { by: t.name })}>Its changes</a> },
          isAdmin && {
            cell: (t) => (
              <Button small onClick={() => revoke(t.name)}>
                Revoke
              </Button>
            ),
          },
        ]}
        empty={
          <Empty icon="key" title="No named tokens">
            Give each person and each script one, and the audit log says who has changed what.
          </Empty>
        }
      />
    </Card>
  );
}

function Create({ onClose }: { onClose: () => void }) {
  const [body, field] = useFields<{ name: string; role: Role }>({ name: "", role: "read-only" });
  const submit = async () => {
    insist({
      name:
        !/^[A-Za-z0-9][\w.@-]{0,63}$/.test(body.name) && "Use up to 64 letters, digits and . _ @ -, and start with a letter or a digit.",
    });
    const made = await call("POST /tokens", { body });
    openDialog((close) => <Secret made={made} onClose={close} />);
    refresh();
  };
  const buttons = (busy: boolean) => (
    <>
      <Button onClick={onClose}>Cancel</Button>
      <Button submit kind="primary" busy={busy}>
        Create
      </Button>
    </>
  );
  return (
    <Dialog title="Create a token" onClose={onClose}>
      <Form onSubmit={submit} buttons={buttons}>
        <TextField label="Name" mono required autofocus placeholder="grafana" {...field("name")} />
        <SelectField label="Role" choices={roles} hint={rights[body.role]} {...field("role")} />
      </Form>
    </Dialog>
  );
}

function Secret({ made, onClose }: { made: Schemas["CreatedToken"]; onClose: () => void }) {
  return (
    <Dialog title={`The token ${made.name}`} onClose={onClose}>
      <Notice tone="warning" title="Copy it now.">
        It is shown only this once.
      </Notice>
      <Command text={made.token} />
      <div class="form-buttons">
        <Button kind="primary" onClick={onClose}>
          Done
        </Button>
      </div>
    </Dialog>
  );
}

function revoke(name: string) {
  const body = (
    <>
      <Name wrap text={name} /> stops working at once, on every node.{" "}
      {login.value?.name === name && <strong>You are logged in with it.</strong>}
    </>
  );
  confirm({
    title: "Revoke the token?",
    body,
    action: "Revoke",
    run: () => call("DELETE /tokens/{name}", { path: { name } }),
    done: "The token is revoked.",
  });
}
